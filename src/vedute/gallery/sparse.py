"""An inverted file that follows a store's changes."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vedute.errors import StoreError
from vedute.gallery.dense import DRIFT
from vedute.gallery.derived import Derived
from vedute.gallery.store import Revision, Store
from vedute.index.file import MappedFile, write
from vedute.index.inverted import HistogramFile
from vedute.index.inverted_lists import greatest
from vedute.index.inverted_signatures import SignatureFile

InvertedFile = HistogramFile | SignatureFile


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """A derived file's arrays, mapped and checked."""
    file = MappedFile(path)
    return {name: file.verify(array) for name, array in file.arrays.items()}


@dataclass(frozen=True)
class Part:
    """The photos, of some range of ids, that a store had at a revision."""

    revision: Revision
    ids: np.ndarray
    file: InvertedFile


class SparseIndex:
    """Exact search over a store's vectors: a saved file, and a small one in memory for the photos added since."""

    def __init__(self, store: Store, name: str, kind: type[InvertedFile], dtype: np.dtype) -> None:
        self._store, self._kind, self._dtype = store, kind, dtype
        self._derived = Derived(store, name)
        self._lock = threading.Lock()
        self._current: tuple[Part, Part, np.ndarray] | None = None

    def search(self, vector: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The similarities and photo ids of the k nearest, nearest first."""
        saved, recent, removed = self.update()
        similarities = np.concatenate([saved.file.similarities(vector), recent.file.similarities(vector)])
        similarities[removed] = -1
        rows = greatest(similarities, min(k, len(similarities) - len(removed)))
        return similarities[rows], np.concatenate([saved.ids, recent.ids])[rows]

    def update(self) -> tuple[Part, Part, np.ndarray]:
        """As of the store's latest revision: both parts, and the rows of the first whose photos are gone."""
        with self._lock:
            latest = self._store.latest()
            if self._current and self._current[1].revision == latest:
                return self._current
            saved = self._current[0] if self._current else self._load()
            if saved is None or self._drift(saved, latest) > DRIFT * len(saved.ids):
                saved = self._build(0, latest)
                arrays = {"ids": saved.ids, **vars(saved.file)}
                self._derived.keep(latest, lambda path: write(path, {}, arrays))
            removed = np.flatnonzero(np.isin(saved.ids, self._store.removed_between(saved.revision, latest)))
            self._current = saved, self._build(saved.revision.last_photo, latest), removed
            return self._current

    def _drift(self, saved: Part, latest: Revision) -> float:
        if self._store.revision(saved.revision.token) is None:  # A backup has taken the store's place.
            return np.inf
        return len(self._store.removed_between(saved.revision, latest)) + latest.last_photo - saved.revision.last_photo

    def _load(self) -> Part | None:
        with suppress(StoreError, OSError, KeyError, TypeError):
            if newest := self._derived.newest():
                arrays = read_arrays(newest[0])
                return Part(newest[1], arrays.pop("ids"), self._kind(**arrays))
        return None

    def _build(self, after: int, latest: Revision) -> Part:
        ids, vectors = [np.empty(0, np.int64)], []
        for chunk_ids, chunk in self._store.vectors(after, latest.last_photo):
            ids.append(chunk_ids)
            vectors += [np.frombuffer(vector, self._dtype) for vector in chunk]
        return Part(latest, np.concatenate(ids), self._kind.build(vectors))
