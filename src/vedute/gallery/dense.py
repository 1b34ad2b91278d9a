"""A Bag of Indexes that follows a store's changes."""

import io
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import numpy as np

from vedute.errors import StoreError, UsageError
from vedute.gallery.derived import Derived
from vedute.gallery.store import Revision, Store
from vedute.index import BagOfIndexes

# Every process that opens a saved index replays the changes since. It is saved anew once they are this share of its
# photos, or this many, or take this many CPU seconds, as when they make the index divide a segment into cells.
DRIFT, MOST_UNSAVED, SLOW_REPLAY = 0.1, 2_000, 0.2
MOST_IN_MEMORY = 50_000  # vectors to hold beside the index's own copy: a million are a gigabyte


@dataclass(frozen=True)
class _State:
    index: BagOfIndexes
    revision: Revision
    unsaved: int = 0  # photos that have come or gone since it was loaded or built
    was_slow: bool = False  # whether following any of them was

    @property
    def is_worth_saving(self) -> bool:
        return self.was_slow or self.unsaved > min(MOST_UNSAVED, DRIFT * len(self.index))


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
        self._state: _State | None = None

    def search(self, vector: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The similarities and photo ids of the k nearest, nearest first."""
        # A server that follows a long addition leaves the saving to the process that adds.
        index = self._updated(may_save=self._state is None)
        try:
            distances, ids = index.search(vector, k)
        except StoreError:  # The file's damage shows only when a search reaches it.
            with self._lock:
                if self._state is None or self._state.index is index:  # No other thread has mended it yet.
                    self._state = None
                    self._state = self._built(self._store.latest())
                index = self._state.index
            distances, ids = index.search(vector, k)
        return 1 - distances[0], ids[0]

    def update(self) -> BagOfIndexes:
        """The index as of the store's latest revision."""
        return self._updated(may_save=True)

    def _updated(self, may_save: bool) -> BagOfIndexes:
        with self._lock:
            latest = self._store.latest()
            state, self._state = self._state, None  # An index that is interrupted half-way through a change is lost.
            if state is None or state.revision != latest:
                state = self._followed(state, latest)
            if state and may_save and state.is_worth_saving:
                self._derived.keep(latest, state.index.save)
                state = _State(state.index, latest)
            self._state = state or self._built(latest)
            return self._state.index

    def _followed(self, state: _State | None, latest: Revision) -> _State | None:
        """The index in memory, or else the saved one, brought up to date; None where building costs no more."""
        if state and self._store.revision(state.revision.token) is None:  # A backup has taken the store's place.
            state = None
        # UsageError: a photo was removed while the index was built, so that it never held it.
        with suppress(StoreError, UsageError, OSError):
            saved = self._derived.newest()
            if saved and (state.revision.number if state else 0) < saved[1].number <= latest.number:
                state = _State(BagOfIndexes.load(saved[0]), saved[1])
            if state is None:
                return None
            removed = self._store.removed_between(state.revision, latest)
            changes = len(removed) + latest.last_photo - state.revision.last_photo
            if changes > len(state.index) / 2:
                return None
            start = time.thread_time()
            if removed:
                state.index.remove(removed)
            if latest.last_photo > state.revision.last_photo:
                state.index.add(*self._vectors(state.revision.last_photo, latest))
            was_slow = state.was_slow or time.thread_time() - start > SLOW_REPLAY
            return _State(state.index, latest, state.unsaved + changes, was_slow)
        return None

    def _built(self, latest: Revision) -> _State:
        vectors, ids = self._vectors(0, latest)
        index = BagOfIndexes.build(vectors, metric="cosine", ids=ids)
        self._derived.keep(latest, index.save)
        return _State(index, latest)

    def _vectors(self, after: int, latest: Revision) -> tuple[np.ndarray, np.ndarray]:
        """The vectors (n, width) and ids (n,) of the photos since `after`."""
        if latest.last_photo - after > MOST_IN_MEMORY:
            # Written, not mapped and filled: on a full disk that would kill the process.
            with suppress(OSError), tempfile.TemporaryFile() as scratch:
                if len(ids := self._write(scratch, after, latest)):
                    scratch.flush()
                    return np.memmap(scratch, np.float16, "r", shape=(len(ids), self._width)), ids
        ids = self._write(memory := io.BytesIO(), after, latest)
        return np.frombuffer(memory.getbuffer(), np.float16).reshape(len(ids), self._width), ids

    def _write(self, file: IO[bytes], after: int, latest: Revision) -> np.ndarray:
        ids = [np.empty(0, np.int64)]
        for chunk_ids, chunk in self._store.vectors(after, latest.last_photo):
            ids.append(chunk_ids)
            file.write(self._project(chunk).astype(np.float16).tobytes())
        return np.concatenate(ids)
