"""A Bag of Indexes that follows a store's changes."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from vedute.errors import StoreError, UsageError
from vedute.gallery.derived import Derived
from vedute.gallery.store import Revision, Store
from vedute.index import BagOfIndexes

# The index is built and saved anew once this share of its photos has come or gone.
DRIFT = 0.1


class DenseIndex:
    """Cosine search over a store's vectors. `project` turns n stored vectors into the (n, `width`) that are searched.

    `name` names the derived file, and must change whenever `project` does.
    """

    def __init__(self, store: Store, name: str, width: int, project: Callable[[list[bytes]], np.ndarray]) -> None:
        self._store = store
        self._derived = Derived(store, name)
        self._width = width
        self._project = project
        self._lock = threading.Lock()
        self._current: tuple[BagOfIndexes, Revision] | None = None
        self._drift = 0

    def search(self, vector: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The similarities and photo ids of the k nearest, nearest first."""
        try:
            distances, ids = self.update().search(vector, k)
        except StoreError:  # The file's damage shows only when a search reaches it.
            with self._lock:
                self._current = self._build(self._store.latest())
            distances, ids = self.update().search(vector, k)
        return 1 - distances[0], ids[0]

    def update(self) -> BagOfIndexes:
        """The index as of the store's latest revision."""
        with self._lock:
            latest = self._store.latest()
            if self._current is None or self._current[1] != latest:
                self._current = self._follow(latest) or self._build(latest)
            return self._current[0]

    def _follow(self, latest: Revision) -> tuple[BagOfIndexes, Revision] | None:
        """Bring the index in memory, or else the saved one, up to date, if little has changed."""
        # UsageError: a photo was removed while the index was built, so that it never held it.
        with suppress(StoreError, UsageError, OSError):
            if self._current is None and (saved := self._derived.newest()):
                self._current, self._drift = (BagOfIndexes.load(saved[0]), saved[1]), 0
            if self._current is None or self._store.revision(self._current[1].token) is None:
                return None
            index, revision = self._current
            removed = self._store.removed_between(revision, latest)
            self._drift += len(removed) + latest.last_photo - revision.last_photo
            if self._drift > DRIFT * len(index):
                return None
            if removed:
                index.remove(removed)
            for ids, vectors in self._store.vectors(revision.last_photo, latest.last_photo):
                index.add(self._project(vectors).astype(np.float16), ids=ids)
            return index, latest
        return None

    def _build(self, latest: Revision) -> tuple[BagOfIndexes, Revision]:
        count = self._store.value("SELECT count(*) FROM photos WHERE id <= ?", [latest.last_photo])
        with tempfile.TemporaryFile() as scratch:  # A million vectors are a gigabyte.
            shape = (count, self._width)
            vectors = (
                np.memmap(scratch, np.float16, "w+", shape=shape) if count > 50_000 else np.empty(shape, np.float16)
            )
            ids, filled = np.empty(count, np.int64), 0
            for chunk_ids, chunk in self._store.vectors(last=latest.last_photo):
                rows = slice(filled, filled + len(chunk))
                ids[rows], vectors[rows], filled = chunk_ids, self._project(chunk), rows.stop
            index = BagOfIndexes.build(vectors[:filled], metric="cosine", ids=ids[:filled])
        self._derived.keep(latest, index.save)
        self._drift = 0
        return index, latest
