"""A segment that compares each query with every vector, in NumPy alone."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vedute.index.file import MappedFile
from vedute.index.vectors import KEPT_TYPES, chunks, distances, points, squares

ROUNDING = 1e-6  # a generous bound on the relative error of a float32 dot product, per root of its length


@dataclass(frozen=True, eq=False)
class Exact:
    metric: str
    vectors: np.ndarray  # (n, d)
    ids: np.ndarray  # (n,)
    source: MappedFile | None = None

    @classmethod
    def from_arrays(cls, metric: str, arrays: dict[str, np.ndarray], source: MappedFile) -> "Exact":
        vectors, ids = arrays["vectors"], source.verify(arrays["ids"]).astype(np.int64)
        if vectors.ndim != 2 or vectors.dtype not in KEPT_TYPES or ids.shape != vectors.shape[:1]:
            raise ValueError("shapes")
        return cls(metric, vectors, ids, source)

    def __len__(self) -> int:
        return len(self.ids)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"vectors": self.source.verify(self.vectors) if self.source else self.vectors, "ids": self.ids}

    def live(self) -> np.ndarray:
        return np.ones(len(self), bool)

    def without(self, rows: np.ndarray) -> "Exact":
        return Exact(self.metric, self.arrays()["vectors"][~rows], self.ids[~rows])

    @cached_property
    def _centred(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A centre, the points about it, and half their squared lengths. Centring keeps float32 from cancelling."""
        rows = points(self.arrays()["vectors"], self.metric)
        if self.metric == "cosine":
            return np.zeros(rows.shape[1], np.float32), rows, np.full(len(rows), 0.5, np.float32)
        centre = np.median(rows[:: 1 + len(rows) // 32], axis=0)
        rows -= centre
        return centre, rows, squares(rows) / 2

    def search(self, queries: np.ndarray, k: int, effort: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Distances and ids, each (len(queries), k), for k of at most len(self). Ties go to the earlier vector."""
        if self.source:
            self.source.check_length()
        found, ids = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
        for part in chunks(len(queries), len(self) // 4):
            asked, rows = self._shortlist(queries[part], k)
            exact = np.empty(len(rows))
            for pairs in chunks(len(rows), 16 * queries.shape[1]):
                exact[pairs] = distances(queries[part][asked[pairs]], self.vectors[rows[pairs]], self.metric)
            firsts = np.searchsorted(asked, np.arange(part.stop - part.start))
            best = np.lexsort((exact, asked))[firsts[:, None] + np.arange(k)]
            found[part], ids[part] = exact[best], self.ids[rows[best]]
        return found, ids

    def _shortlist(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of query and row that may be among the best k, given what float32 can have got wrong."""
        centre, rows, halves = self._centred
        asked = points(queries, self.metric) - centre
        scores = asked @ rows.T
        np.subtract(halves, scores, out=scores)
        kth = np.partition(scores, k - 1, axis=1)[:, k - 1]
        slack = ROUNDING * math.sqrt(len(centre)) * (2 * squares(asked) + np.abs(kth))
        return np.divmod(np.flatnonzero(~(scores > (kth + slack)[:, None])), len(rows))
