"""The data, and a folder of finished work, from which an interrupted run goes on."""

import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image

from scripts.described import Described
from vedute.evaluation import Query, read_queries
from vedute.features.sift import SIDE, Sift, extract_sift
from vedute.files import replacing
from vedute.gallery import Gallery
from vedute.parallel import ordered_map
from vedute.photos import read_photo
from vedute.recognition import Look

SIZES = (45, 300, 600, 900)  # landmarks


@dataclass(frozen=True)
class Workspace:
    data: Path
    folder: Path

    def table(self, size: int) -> Path:
        return self.data / f"landmarks/references-{size}.csv"

    def references(self, size: int = 900) -> list[Query]:
        return read_queries(self.table(size))

    def queries(self, *suites: str) -> list[Query]:
        return [query for query in read_queries(self.data / "landmarks/queries.csv") if query.suite in suites]

    def result(self, name: str, compute: Callable[[], Any]) -> Any:
        """What `compute` returns, kept as JSON."""
        path = self._path(f"results/{name}.json")
        if not path.exists():
            print(f"Measuring {name}", file=sys.stderr, flush=True)
            text = json.dumps(compute())
            with replacing(path) as draft:
                draft.write_text(text)
        return json.loads(path.read_text())

    def arrays(self, name: str, compute: Callable[[], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        path = self._path(f"{name}.npz")
        if not path.exists():
            arrays = compute()
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez(file, **arrays)
        with np.load(path) as stored:
            return dict(stored)

    def sift(self, image: Image.Image, upright: bool = False) -> Sift:
        """`extract_sift`, done once for each photo."""
        key = hashlib.sha256(image.tobytes()).hexdigest()[:20]
        arrays = self.arrays(f"sift/{key}-{int(upright)}", lambda: vars(extract_sift(image, upright)))
        return Sift(**arrays | {"size": tuple(arrays["size"].tolist()), "upright": upright})

    def features(self, photos: list[Query], upright: bool = False) -> list[Sift]:
        return list(ordered_map(lambda row: self.sift(read_photo(row.photo, SIDE).image, upright), photos))

    def looker(self, gallery: Gallery) -> Callable[[Query], Look]:
        if gallery.store.get("method") != "neural":
            return lambda query: Look.at(read_photo(query.photo, SIDE))
        described = Described(self.data, self.folder / "described")
        described.look(described.photos[0])  # The models run now, before several threads ask.
        return lambda query: described.look(query.photo)

    @contextmanager
    def sharing_sift(self) -> Iterator[None]:
        """Within this, the package takes its SIFT features from the folder. No timing is made within it."""
        with mock.patch("vedute.features.classic.extract_sift", self.sift):
            yield

    def gallery(self, method: str, size: int = 900) -> Gallery:
        """Adding passes over the photos that a gallery has, so this also finishes a half-made one."""
        gallery = Gallery.open(self._path(f"galleries/{method}-{size}"), create=True, method=method)
        with self.sharing_sift():
            gallery.add(self.table(size))
        return gallery

    def _path(self, name: str) -> Path:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name
