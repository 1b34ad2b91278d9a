"""The built-in landmarks, and their text embeddings."""

import csv
import zlib
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from vedute.atlas.landmark import Landmark, fold

TABLE = Path(__file__).with_name("landmarks.csv")
EMBEDDINGS = Path(__file__).with_name("embeddings.npz")


class Atlas:
    """`embeddings` (landmarks, 768) has a row for each of `landmarks`; `decoys` are prompts for all that is none."""

    def __init__(self, landmarks: Sequence[Landmark]) -> None:
        self.landmarks = landmarks
        self.rows = {landmark.id: row for row, landmark in enumerate(landmarks)}

    def get(self, id: str | None) -> Landmark | None:
        return self.landmarks[self.rows[id]] if id in self.rows else None

    def named(self, name: str) -> list[Landmark]:
        """The landmarks with this name or alias, whatever its case and accents."""
        return self._by_name.get(fold(name), [])

    def wholes(self, id: str) -> list[str]:
        """The ids of all that a landmark is part of, the smallest first."""
        landmark = self.get(id)
        return [landmark.part_of, *self.wholes(landmark.part_of)] if landmark and landmark.part_of else []

    def related(self, a: str, b: str) -> bool:
        """Whether two ids name the same landmark, or a part and its whole."""
        return a == b or a in self.wholes(b) or b in self.wholes(a)

    @cached_property
    def embeddings(self) -> np.ndarray:
        return _vectors("landmarks")

    @cached_property
    def decoys(self) -> np.ndarray:
        return _vectors("decoys")

    @cached_property
    def crowding(self) -> np.ndarray:
        """How alike each landmark's embedding is to its nearest others."""
        return _vectors("crowding")

    @cached_property
    def _by_name(self) -> dict[str, list[Landmark]]:
        found = defaultdict(list)
        for landmark in self.landmarks:
            for name in {fold(name) for name in (landmark.name, *landmark.aliases)}:
                found[name].append(landmark)
        return found


@cache
def load_atlas() -> Atlas:
    with TABLE.open(encoding="utf-8", newline="") as file:
        return Atlas([_landmark(row) for row in csv.DictReader(file)])


def table_checksum() -> int:
    """Stored with the embeddings, so that a test can tell when they are out of date."""
    return zlib.crc32(TABLE.read_text(encoding="utf-8").encode())


def _landmark(row: dict[str, str]) -> Landmark:
    aliases = tuple(filter(None, row["aliases"].split("|")))
    place = (row["city"] or None, row["country"], float(row["lat"]), float(row["lon"]))
    return Landmark(row["id"], row["name"], aliases, row["kind"], *place, row["part_of"] or None, int(row["fame"]))


def _vectors(name: str) -> np.ndarray:
    with np.load(EMBEDDINGS) as stored:
        vectors: np.ndarray = stored[name].astype(np.float32)
    return vectors
