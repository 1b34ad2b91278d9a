"""The Bag of Indexes as on Magliani's poster: L hash tables vote with weights 1/2^H, and the best ε are re-ranked."""

import math
from itertools import combinations, islice

import numpy as np
from numpy.typing import ArrayLike

from vedute.errors import UsageError
from vedute.index.asking import ask
from vedute.index.hashing import Hashing, gaussian
from vedute.index.simd import kernel
from vedute.index.vectors import as_queries, as_rows, checked_count, checked_metric, chunks, distances, owned, points

FORMS = ("lsh", "multi-probe", "adaptive")
MOST_BITS = 20  # each table keeps an offset for each of its 2^δ buckets


def probes_by_table(form: str, tables: int, bits: int, flips: int, gap: int) -> np.ndarray:
    """How many buckets are probed in each table, nearest first."""
    within = sum(math.comb(bits, count) for count in range(flips + 1))
    if form != "adaptive":
        return np.full(tables, 1 if form == "lsh" else within)
    # The poster only names the sublinear reduction. This is its author's code: 68, 37, 8, 1 probes at δ = 8.
    ladder = np.minimum.accumulate([min(gap, within), 1 + bits + math.comb(bits, 2), bits, 1])
    table = np.arange(tables)
    steps = np.cumsum((2 * table >= tables) & (table % max(1, tables // 4) == 0))
    return ladder[np.minimum(steps, len(ladder) - 1)]


@kernel
def _vote(
    members: np.ndarray, starts: np.ndarray, own: np.ndarray, probes: np.ndarray, masks: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    bag = np.zeros(members.shape[1], np.float32)
    for table in range(len(members)):
        for probe in range(probes[table]):
            bucket, weight = own[table] ^ masks[probe], weights[probe]
            for row in members[table, starts[table, bucket] : starts[table, bucket + 1]]:
                bag[row] += weight
    return bag


class PublishedBagOfIndexes:
    """A fixed set of vectors, with ids 0 to n − 1. The defaults are the poster's for SIFT1M.

    `tables` is its L, `bits` δ, `flips` l, `gap` γ₀ and `shortlist` ε.
    """

    def __init__(
        self,
        vectors: ArrayLike,
        metric: str = "l2",
        *,
        form: str = "adaptive",
        tables: int = 50,
        bits: int = 8,
        flips: int = 3,
        gap: int = 68,
        shortlist: int = 500,
        projection: Hashing = gaussian,
        seed: int = 0,
    ) -> None:
        if form not in FORMS:
            raise UsageError(f"the form is one of {', '.join(FORMS)}, not {form!r}")
        for name, count in {"tables": tables, "flips": flips, "gap": gap, "shortlist": shortlist}.items():
            checked_count(name, count)
        if checked_count("bits", bits) > MOST_BITS:
            raise UsageError(f"bits is δ, which gives 2^δ buckets: at most {MOST_BITS}, not {bits}")
        self.metric, self._shortlist = checked_metric(metric), shortlist
        self._vectors = owned(as_rows(vectors), metric)
        count, self.dimensions = self._vectors.shape

        rng = np.random.default_rng(seed)
        sample = points(self._vectors[rng.permutation(count)[:10_000]], metric)
        planes, offsets = projection(sample if count else np.zeros((1, self.dimensions)), tables, bits, rng)
        self.planes, self.offsets = np.asarray(planes, np.float64), np.asarray(offsets, np.float64)
        if self.planes.shape != (tables, bits, self.dimensions) or self.offsets.shape != (tables, bits):
            raise UsageError("a projection gives planes (tables, bits, d) and offsets (tables, bits)")

        buckets = np.empty((tables, count), np.min_scalar_type(2**bits - 1))
        for part in chunks(count, max(self.dimensions, tables * bits)):
            buckets[:, part] = self._buckets(self._vectors[part]).T
        self._members = np.stack([np.argsort(table, kind="stable").astype(np.uint32) for table in buckets])
        sizes = np.stack([np.bincount(table, minlength=2**bits) for table in buckets])
        self._starts = np.pad(sizes, ((0, 0), (1, 0))).cumsum(axis=1)

        self._probes = probes_by_table(form, tables, bits, min(flips, bits), gap)
        nearest_first = (flipped for size in range(bits + 1) for flipped in combinations(range(bits), size))
        probed = list(islice(nearest_first, int(self._probes.max())))
        self._masks = np.array([sum(1 << bit for bit in flipped) for flipped in probed])
        self._weights = np.array([1 / 2 ** len(flipped) for flipped in probed], np.float32)

    def __len__(self) -> int:
        return len(self._vectors)

    def _buckets(self, rows: np.ndarray) -> np.ndarray:
        """(len(rows), tables)"""
        heights = points(rows, self.metric, np.float64) @ self.planes.reshape(-1, self.dimensions).T
        return (heights.reshape(-1, *self.offsets.shape) > self.offsets) @ (1 << np.arange(self.offsets.shape[1]))

    def scores(self, query: ArrayLike) -> np.ndarray:
        """The bag for one query: the sum of the weights that each vector got, (n,)."""
        (own,) = self._buckets(as_queries(np.reshape(query, (1, -1)), self.dimensions, self.metric))
        return _vote(self._members, self._starts, own, self._probes, self._masks, self._weights)

    def search(
        self, queries: ArrayLike, k: int = 10, effort: float = 1.0, threads: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `BagOfIndexes.search`. `effort` multiplies ε."""
        return ask(self._search, as_queries(queries, self.dimensions, self.metric), k, effort, threads)

    def _search(self, queries: np.ndarray, k: int, effort: float) -> tuple[np.ndarray, np.ndarray]:
        k = min(k, len(self))
        shortlist = min(len(self), max(k, round(self._shortlist * effort)))
        found, ids = np.empty((len(queries), k), np.float32), np.empty((len(queries), k), np.int64)
        for number, query in enumerate(queries if k else ()):
            bag = self.scores(query)
            rows = np.flatnonzero(bag >= np.partition(bag, -shortlist)[-shortlist])
            rows = rows[np.argsort(-bag[rows], kind="stable")[:shortlist]]
            exact = distances(query[None], self._vectors[rows], self.metric)
            best = np.lexsort((rows, exact))[:k]
            found[number], ids[number] = exact[best], rows[best]
        return found, ids
