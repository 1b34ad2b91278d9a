"""The methods that need no model, bound to a store: its vocabulary, and an index of the vectors made with it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import numpy as np
from filelock import FileLock

from vedute.errors import StoreError, UsageError
from vedute.features import vlad
from vedute.features.classic import TRAITS, ClassicDescriber
from vedute.gallery.dense import DenseIndex
from vedute.gallery.learning import Recalling, learn_if_outgrown
from vedute.gallery.listing import Listing
from vedute.gallery.sparse import InvertedFile, SparseIndex
from vedute.gallery.store import Store
from vedute.index.inverted import HistogramFile
from vedute.index.inverted_signatures import SignatureFile

LOCK_FILE = ".adding.lock"


def settings(method: str, words: int | None) -> dict[str, str | int]:
    traits = TRAITS[method]
    if words is not None and not 1 <= words <= traits.most_words:
        raise UsageError(f"the method {method} takes from 1 to {traits.most_words:,} words, not {words:,}")
    return {"method": method, "words": words or traits.words}


@dataclass(frozen=True)
class Learned:
    """A vocabulary and its index. `token` is None before the first photo, when there is nothing to find."""

    token: str | None
    describer: ClassicDescriber
    index: DenseIndex | SparseIndex


class ClassicMethod:
    def __init__(self, store: Store) -> None:
        self.name: str = store.get("method")
        if self.name not in TRAITS:
            raise StoreError(f"{store.folder} uses the method '{self.name}', which this release lacks: upgrade Vedute")
        self.inverted_file: type[InvertedFile] | None = {"vlad": None, "asmk": SignatureFile}.get(
            self.name, HistogramFile
        )
        self._store = store
        self._lock = threading.Lock()
        self._learned: Learned | None = None

    @contextmanager
    def adding(self, entries: Listing) -> Iterator[Recalling]:
        # A second process must not change the vocabulary between the describing of a photo and its commit.
        lock = FileLock(self._store.folder / LOCK_FILE)
        try:
            lock.acquire()
        except OSError as error:
            raise StoreError(f"cannot write to {self._store.folder}: {error.strerror}") from error
        try:
            sampled = learn_if_outgrown(self._store, entries)
            learned = self.learned()
            yield Recalling(learned.describer, sampled)
            self._drop_other_indexes(learned)
            learned.index.update()
        finally:
            lock.release()

    def learned(self) -> Learned:
        """The store's present vocabulary. Whoever compares vectors asks again afterwards, in case it has changed."""
        with self._lock:
            if self._learned is None or self._learned.token != self._store.get("vocabulary_token"):
                self._learned = self._read()
            return self._learned

    def decode(self, stored: list[bytes]) -> list[np.ndarray]:
        return [np.frombuffer(vector, TRAITS[self.name].dtype) for vector in stored]

    def _read(self) -> Learned:
        meta = dict(self._store.query("SELECT key, value FROM meta WHERE key IN ('vocabulary', 'vocabulary_token')"))
        token = meta.get("vocabulary_token")
        describer = (
            ClassicDescriber.from_bytes(self.name, meta["vocabulary"]) if token else ClassicDescriber.blank(self.name)
        )
        name = f"words-{token}"
        if self.inverted_file:
            return Learned(
                token, describer, SparseIndex(self._store, name, self.inverted_file, TRAITS[self.name].dtype)
            )
        return Learned(
            token, describer, DenseIndex(self._store, name, vlad.WIDTH, lambda some: np.array(self.decode(some)))
        )

    def _drop_other_indexes(self, learned: Learned) -> None:
        for path in self._store.folder.glob("derived/words-*"):
            if path.stem != f"words-{learned.token}":
                with suppress(OSError):
                    path.unlink()
