"""The tuned Bag of Indexes: a few immutable segments, each searched on its own.

Small segments are exact, and large ones are divided into cells. New vectors join an exact segment at the end, which
is divided once it has grown, so `add` leaves what is already indexed alone until the index has doubled.
"""

import threading
from collections.abc import Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from vedute.errors import UsageError
from vedute.index import file
from vedute.index.asking import Found, ask
from vedute.index.exact import Exact
from vedute.index.vectors import as_ids, as_queries, as_rows, checked_count, checked_metric, chunks, owned

if TYPE_CHECKING:
    from vedute.index.published import PublishedBagOfIndexes

EXACT_UP_TO = 20_000
LONGEST_TAIL = 2_048  # added vectors that wait beside divided segments: scanning more would dominate a query


class Segment(Protocol):
    @property
    def vectors(self) -> np.ndarray: ...
    @property
    def ids(self) -> np.ndarray: ...
    def __len__(self) -> int: ...
    def live(self) -> np.ndarray:
        """Which rows have not been removed."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that must be saved, verified if it came from a file."""

    def without(self, rows: np.ndarray) -> "Segment": ...
    def search(self, queries: np.ndarray, k: int, effort: float) -> Found: ...


class BagOfIndexes:
    """Nearest neighbours by cheap votes from compact codes, then an exact re-rank. Make one with `build` or `load`.

    Any number of threads may search, also while another adds or removes: each call sees the index before the
    change or after it.
    """

    def __init__(self, metric: str, dimensions: int, exact_up_to: int = EXACT_UP_TO) -> None:
        self.metric = checked_metric(metric)
        self.dimensions = checked_count("dimensions", dimensions)
        self._exact_up_to = checked_count("exact_up_to", exact_up_to)
        self._segments: tuple[Segment, ...] = ()
        self._next_id = 0
        self._changing = threading.Lock()

    @classmethod
    def build(
        cls, vectors: ArrayLike, metric: str = "l2", ids: ArrayLike | None = None, *, exact_up_to: int = EXACT_UP_TO
    ) -> "BagOfIndexes":
        """Index a copy of `vectors` (n, d), which may be a memory map, under `ids` (by default 0 to n − 1)."""
        rows = as_rows(vectors)
        index = cls(metric, rows.shape[1], exact_up_to)
        index.add(rows, ids)
        return index

    @staticmethod
    def published(vectors: ArrayLike, metric: str = "l2", **settings: Any) -> "PublishedBagOfIndexes":
        """The index as on the poster, for comparison. `PublishedBagOfIndexes` lists the settings."""
        from vedute.index.published import PublishedBagOfIndexes

        return PublishedBagOfIndexes(vectors, metric, **settings)

    def __len__(self) -> int:
        return sum(map(len, self._segments))

    def __repr__(self) -> str:
        return f"<BagOfIndexes of {len(self):,} x {self.dimensions}, {self.metric}>"

    def search(self, queries: ArrayLike, k: int = 10, effort: float = 1.0, threads: int = 1) -> Found:
        """The nearest to each of `queries` (m, d), nearest first: float32 distances and int64 ids, (m, min(k, n)).

        A distance is the squared Euclidean one for "l2", and 1 − cosine for "cosine". More effort finds more of the
        true neighbours, in about proportionally more time.
        """
        return ask(
            partial(_search, self._segments), as_queries(queries, self.dimensions, self.metric), k, effort, threads
        )

    def add(self, vectors: ArrayLike, ids: ArrayLike | None = None) -> np.ndarray:
        """Index more vectors and return their ids, which by default continue after the highest ever used."""
        rows = owned(as_rows(vectors, self.dimensions), self.metric)
        with self._changing:
            new = self._new_ids(ids, len(rows))
            if len(new):
                self._segments = self._settled(self._segments, Exact(self.metric, rows, new.copy()))
                self._next_id = max(self._next_id, int(new.max()) + 1)
        return new

    def _new_ids(self, ids: ArrayLike | None, count: int) -> np.ndarray:
        if ids is None:
            if self._next_id + count >= 2**63:
                raise UsageError("no ids are left above the highest one used: pass ids")
            return np.arange(self._next_id, self._next_id + count, dtype=np.int64)
        new = as_ids(ids)
        if len(new) != count:
            raise UsageError(f"got {len(new)} ids for {count} vectors")
        ordered = np.sort(new)
        taken = [ordered[1:][ordered[1:] == ordered[:-1]]]
        if count and ordered[0] < self._next_id:
            taken += [segment.ids[_holding(segment, new)] for segment in self._segments]
        if len(repeated := np.concatenate(taken)):
            raise UsageError(f"the id {repeated[0]} would name two vectors")
        return new

    def remove(self, ids: ArrayLike) -> None:
        """Forget these vectors. If any of the ids is not in the index, nothing changes."""
        unwanted = as_ids(ids)
        with self._changing:
            held = [(segment, _holding(segment, unwanted)) for segment in self._segments]
            known = np.concatenate([unwanted[:0], *(segment.ids[rows] for segment, rows in held)])
            if len(unknown := np.setdiff1d(unwanted, known)):
                raise UsageError(f"the id {unknown[0]} is not in the index")
            self._segments = self._settled([part.without(rows) if rows.any() else part for part, rows in held])

    def _settled(self, segments: Sequence[Segment], new: Exact | None = None) -> tuple[Segment, ...]:
        """The same vectors as divided segments, then at most one exact one. Only `new` may be changed in place."""
        parts = [part for part in (*segments, new) if part]
        small = sum(map(len, parts)) <= self._exact_up_to
        kept = [part for part in parts if not (small or isinstance(part, Exact) or 2 * len(part) < len(part.ids))]
        loose = [part for part in parts if part not in kept]
        if not loose:
            return tuple(kept)
        if small or (kept and sum(map(len, loose)) <= LONGEST_TAIL):
            return *kept, loose[0] if len(loose) == 1 and isinstance(loose[0], Exact) else self._joined(loose)
        # Later segments shrink fourfold, so there are few of them, and no vector is indexed again often.
        while kept and sum(map(len, loose)) > len(kept[-1]) / (4 if len(kept) > 1 else 1):
            loose.insert(0, kept.pop())
        joined = new if new and loose == [new] else self._joined(loose)
        from vedute.index.dividing import divide

        return *kept, divide(self.metric, joined.vectors, joined.ids)

    def _joined(self, segments: Sequence[Segment]) -> Exact:
        """A copy of the live vectors of `segments`."""
        ids = np.concatenate([segment.ids[segment.live()] for segment in segments], dtype=np.int64)
        vectors = np.empty((len(ids), self.dimensions), np.result_type(*(part.vectors for part in segments)))
        filled = 0
        for segment in segments:
            stored, live = segment.arrays()["vectors"], segment.live()
            for part in chunks(*stored.shape):
                kept = stored[part][live[part]]
                vectors[filled : filled + len(kept)] = kept
                filled += len(kept)
        return Exact(self.metric, vectors, ids)

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file, which replaces any at `path` whole or not at all."""
        with self._changing:
            segments, next_id = self._segments, self._next_id
        settings = {"metric": self.metric, "dimensions": self.dimensions, "exact_up_to": self._exact_up_to}
        arrays = {f"{n}/{name}": array for n, part in enumerate(segments) for name, array in part.arrays().items()}
        file.write(Path(path), settings | {"next_id": next_id, "segments": len(segments)}, arrays)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "BagOfIndexes":
        """Map a saved index. Damage raises `StoreError`: here, or from the first call that uses the damaged part."""
        source = file.MappedFile(Path(path))
        try:
            settings = source.settings
            index = cls(settings["metric"], settings["dimensions"], settings["exact_up_to"])
            index._next_id = int(settings["next_id"])
            index._segments = tuple(index._read(source, f"{number}/") for number in range(settings["segments"]))
        except (LookupError, TypeError, ValueError, OverflowError) as error:
            raise source.damaged("its parts do not fit together") from error
        return index

    def _read(self, source: file.MappedFile, prefix: str) -> Segment:
        arrays = {name.removeprefix(prefix): part for name, part in source.arrays.items() if name.startswith(prefix)}
        if arrays["vectors"].shape[1:] != (self.dimensions,) or not len(arrays["vectors"]):
            raise ValueError("shapes")
        if "blocks" not in arrays:
            return Exact.from_arrays(self.metric, arrays, source)
        from vedute.index.divided import Divided

        return Divided.from_arrays(self.metric, arrays, source)


def _holding(segment: Segment, ids: np.ndarray) -> np.ndarray:
    """Which rows of `segment` are live under one of `ids`."""
    return np.isin(segment.ids, ids) & segment.live()


def _search(segments: Sequence[Segment], queries: np.ndarray, k: int, effort: float) -> Found:
    if len(segments) == 1:
        return segments[0].search(queries, min(k, len(segments[0])), effort)
    found = [segment.search(queries, min(k, len(segment)), effort) for segment in segments]
    distances = np.hstack([np.empty((len(queries), 0), np.float32), *(part[0] for part in found)])
    ids = np.hstack([np.empty((len(queries), 0), np.int64), *(part[1] for part in found)])
    best = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, best, 1), np.take_along_axis(ids, best, 1)
