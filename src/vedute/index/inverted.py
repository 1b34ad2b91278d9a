"""An inverted file of sparse histograms, which gives exactly what a scan of the dense ones would."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vedute.index.inverted_lists import Lists
from vedute.index.simd import inner, kernel, prefetch

HISTOGRAM = np.dtype([("bin", "<u4"), ("share", "<f4")])  # the bins that are not empty
POSTING = np.dtype([("row", "<u2"), ("share", "<f4")])
RUN = 8  # postings to a prefetch
AHEAD = 1024  # postings; lists are too short for the processor's own prefetching to get going


@dataclass(frozen=True, eq=False)
class HistogramFile(Lists):
    lengths: np.ndarray  # (n,) float32: each histogram's Euclidean length

    @classmethod
    def build(cls, vectors: Sequence[np.ndarray]) -> Self:
        return cls(*cls.invert(vectors, POSTING), np.array([_length(vector) for vector in vectors], np.float32))

    @staticmethod
    def centre(vectors: Sequence[np.ndarray]) -> np.ndarray:
        """The mean histogram."""
        entries = np.concatenate(vectors)
        bins, slots = np.unique(entries["bin"], return_inverse=True)
        mean = np.empty(len(bins), HISTOGRAM)
        mean["bin"], mean["share"] = bins, np.bincount(slots, entries["share"]) / len(vectors)
        return mean

    def similarities(self, vector: np.ndarray) -> np.ndarray:
        """The histogram intersection, Σ min(q_j, f_j), with each row: (n,)."""
        return self._summed(vector, multiply=False)

    def cosines(self, vector: np.ndarray) -> np.ndarray:
        return self._summed(vector, multiply=True) / np.maximum(self.lengths * _length(vector), 1e-30)

    def _summed(self, vector: np.ndarray, multiply: bool) -> np.ndarray:
        sums = np.zeros(len(self.lengths), np.float32)
        for first, starts, stops in self.spans(vector["bin"], len(sums)):
            _add(self.postings.view(POSTING), starts, stops, vector["share"].copy(), multiply, sums[first:])
        return sums


def _length(histogram: np.ndarray) -> np.float32:
    return np.linalg.norm(histogram["share"])


@kernel
def _add(
    postings: np.ndarray, starts: np.ndarray, stops: np.ndarray, shares: np.ndarray, multiply: bool, sums: np.ndarray
) -> None:
    """To each row's sum, add the smaller of its share and the query's in each bin, or else their product."""
    for key in range(len(shares)):
        share, start, stop = shares[key], starts[key], stops[key]
        gap = starts[min(key + 1, len(shares) - 1)] - stop
        whole = stop - (stop - start) % RUN
        for run in range(start, whole, RUN):
            prefetch(postings, run + AHEAD + (gap if run + AHEAD >= stop else 0))
            for step in range(RUN):
                _add_one(postings, run + step, share, multiply, sums)
        for at in range(whole, stop):
            _add_one(postings, at, share, multiply, sums)


@inner
def _add_one(postings: np.ndarray, at: int, share: float, multiply: bool, sums: np.ndarray) -> None:
    posting = postings[np.uint64(at)]  # unsigned, to spare the test for index < 0
    other = posting.share
    sums[posting.row] += other * share if multiply else other if other < share else share
