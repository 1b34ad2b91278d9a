"""The evaluation photos' labels, and what the models make of each photo, kept on disk between runs."""

import argparse
import csv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image
from rich.progress import track

from vedute.features.neural import whitening
from vedute.models import embed_image, run_dino, unit
from vedute.parallel import ordered_map
from vedute.photos import read_photo
from vedute.recognition import Look

SHAPES = {"semantic": (768,), "visual": (384,), "values": (256, 384)}


@dataclass
class Described:
    """`data` is the folder that holds `landmarks/`. Arrays have a row for each of `photos`, in float16."""

    data: Path
    work: Path

    @staticmethod
    def parser(description: str | None) -> argparse.ArgumentParser:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path, help="the evaluation data: the folder that holds landmarks/")
        parser.add_argument("--work", type=Path, default=Path("build/described"), help="where descriptors are kept")
        return parser

    @cached_property
    def photos(self) -> list[Path]:
        return sorted(path for path in (self.data / "landmarks/photos").rglob("*") if path.is_file())

    def table(self, name: str) -> list[dict[str, str]]:
        with (self.data / "landmarks" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))

    def rows(self, records: list[dict[str, str]]) -> np.ndarray:
        """Where the photos of a table's records lie in the arrays."""
        return np.array([self.row(self.data / "landmarks" / record["file"]) for record in records], int)

    def row(self, photo: Path) -> int:
        return self._rows[photo.name]

    def for_fitting(self, name: str) -> list[dict[str, str]]:
        """A table without the Holidays photos, which score the search."""
        holidays = {record["file"] for record in self.table("holidays")}
        return [record for record in self.table(name) if record["file"] not in holidays]

    @cached_property
    def semantic(self) -> np.ndarray:
        return self._array("semantic")

    @cached_property
    def visual(self) -> np.ndarray:
        return self._array("visual")

    @cached_property
    def values(self) -> np.ndarray:
        return self._array("values")

    @cached_property
    def vectors(self) -> np.ndarray:
        """The global vectors as a gallery stores them."""
        return np.hstack([self.semantic, self.visual])

    def codes(self, row: int) -> np.ndarray:
        """A photo's patch codes as a gallery stores them."""
        return whitening().encode(self.values[row])

    def look(self, photo: Path) -> Look:
        """A photo ready to be judged, without its GPS."""
        row, known = self.row(photo), lambda: read_photo(photo).image
        with Image.open(photo) as image:
            return Look(known, image.size, None, self.semantic[row], self.visual[row], self.codes(row))

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {photo.name: row for row, photo in enumerate(self.photos)}

    def _array(self, name: str) -> np.ndarray:
        if not (self.work / "complete").exists():
            self._describe()
        return np.asarray(np.load(self.work / f"{name}.npy", mmap_mode="r"))

    def _describe(self) -> None:
        self.work.mkdir(parents=True, exist_ok=True)
        arrays = [
            np.lib.format.open_memmap(self.work / f"{name}.npy", "w+", np.float16, (len(self.photos), *shape))
            for name, shape in SHAPES.items()
        ]
        for row, outputs in enumerate(track(ordered_map(_outputs, self.photos), "Describing", len(self.photos))):
            for array, output in zip(arrays, outputs, strict=True):
                array[row] = output
        for array in arrays:
            array.flush()
        (self.work / "complete").touch()


def _outputs(photo: Path) -> tuple[np.ndarray, ...]:
    image = read_photo(photo).image
    dino = run_dino(image)
    return embed_image(image), unit(dino.vector), dino.values
