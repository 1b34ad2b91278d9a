"""The default method: both models' global vectors, whitened, in a Bag of Indexes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np

from vedute.errors import StoreError
from vedute.features import neural
from vedute.gallery.adding import SIDE
from vedute.gallery.dense import DenseIndex
from vedute.gallery.listing import Listing
from vedute.gallery.store import Store
from vedute.models import REVISIONS
from vedute.photos import read_photo

# Global vectors are stored raw, and hold for as long as the models do. Patch codes are stored projected: `local` names
# the projection of the photos after the id `local_after`, and the others' codes are made again from their pictures.
SETTINGS: dict[str, str | int] = {"method": "neural", "models": json.dumps(REVISIONS), "local": neural.LOCAL_VERSION}
REMADE_CODES = 1024  # kept in memory, at 8 KB each


class NeuralMethod:
    def __init__(self, store: Store) -> None:
        if store.get("models") != SETTINGS["models"]:
            raise StoreError(
                f"{store.folder} was described by a release with other models, so its descriptors cannot be compared "
                "with this one's: export it, and add that to a new gallery"
            )
        self.index = DenseIndex(store, f"neural-{neural.whitening().version}", neural.WIDTH, _project)
        self._store = store
        self._remade = lru_cache(REMADE_CODES)(self._remake)

    @contextmanager
    def adding(self, entries: Listing) -> Iterator[neural.NeuralDescriber]:
        if self._store.get("local") != SETTINGS["local"]:
            with self._store.writing():
                self._store.set("local", SETTINGS["local"])
                self._store.set("local_after", self._store.latest().last_photo)
        yield neural.NeuralDescriber()
        self.index.update()

    def codes(self, photo: int) -> bytes | None:
        """A reference's patch codes, under this release's projection. None if it has none, or is gone."""
        sql = """SELECT local, (SELECT value FROM meta WHERE key = 'local') = ?
            AND photo > coalesce((SELECT value FROM meta WHERE key = 'local_after'), 0) FROM details WHERE photo = ?"""
        for codes, is_current in self._store.query(sql, [SETTINGS["local"], int(photo)]):
            return (codes or None) if is_current else self._remade(int(photo))
        return None

    def _remake(self, photo: int) -> bytes | None:
        picture = self._store.picture(photo)
        return neural.visual_features(read_photo(picture, SIDE).image)[1].tobytes() if picture else None


def _project(stored: list[bytes]) -> np.ndarray:
    return neural.whitening().apply(neural.raw_vectors(stored))
