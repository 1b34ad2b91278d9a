"""The visual dictionary: D centres in descriptor space, found by k-means."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba import njit

from vedute.index.simd import kernel

STEPS = 10
SHORTLIST = 16  # words that a descriptor may choose from while the vocabulary is learned
SAMPLE_PER_WORD = 32
SMALLEST_SAMPLE, AMPLE_SAMPLE = 50_000, 2_000_000
FEWEST_PER_WORD = 8  # a word of one feature matches nothing else, and leaves no residual
PRODUCTS_AT_ONCE = 1 << 21  # 8 MB, which stays in the processor's cache between the product and the selection


def sample_size(words: int) -> int:
    """The most descriptors that a vocabulary of this size is learned from."""
    return max(SMALLEST_SAMPLE, min(SAMPLE_PER_WORD * words, AMPLE_SAMPLE), FEWEST_PER_WORD * words)


@dataclass(frozen=True)
class Vocabulary:
    centres: np.ndarray  # (D, d) float32

    @classmethod
    def learn(cls, descriptors: np.ndarray, words: int, seed: int = 0) -> "Vocabulary":
        """Lloyd's k-means on a bounded sample of `descriptors` (n, d). Too few of them give fewer words.

        Centres move little, so one pass over all words shortlists a few for each descriptor, and those serve for every
        step.
        """
        if not len(descriptors):
            return cls(np.zeros((1, descriptors.shape[1]), np.float32))
        chosen = np.random.default_rng(seed).permutation(len(descriptors))[: sample_size(words)]
        sample = descriptors[chosen].astype(np.float32)
        centres = sample[: max(1, min(words, len(sample) // FEWEST_PER_WORD))]
        shortlists = cls(centres).nearest(sample, SHORTLIST)
        for _ in range(STEPS):
            centres = _moved(sample, centres, shortlists)
        return cls(centres)

    def __len__(self) -> int:
        return len(self.centres)

    @cached_property
    def _halved_squares(self) -> np.ndarray:
        return np.square(self.centres).sum(axis=1) / 2

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.centres.T)

    def nearest(self, descriptors: np.ndarray, count: int = 1) -> np.ndarray:
        """The `count` words nearest to each descriptor by Euclidean distance, nearest first: (P, min(count, D))."""
        words = np.zeros((len(descriptors), min(count, len(self))), np.int64)
        step = max(32, PRODUCTS_AT_ONCE // len(self))
        for start in range(0, len(descriptors), step):
            # |d - c|² is least where d·c - |c|²/2 is greatest.
            products = descriptors[start : start + step].astype(np.float32, copy=False) @ self._columns
            _select(products, self._halved_squares, words[start : start + step])
        return words

    def residuals(self, descriptors: np.ndarray, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct `words` (P, count) in order, (W,), and for each the sum of descriptor - centre, (W, d)."""
        used, slots = np.unique(words, return_inverse=True)
        sums = np.zeros((len(used), self.centres.shape[1]), np.float32)
        _add_residuals(descriptors, self.centres[used], slots.reshape(words.shape), sums)
        return used, sums


@kernel
def _select(products: np.ndarray, offsets: np.ndarray, best: np.ndarray) -> None:
    """Fill each row of `best` with the columns where products - offsets is greatest."""
    last = best.shape[1] - 1
    values = np.empty(last + 1, np.float32)
    for row in range(len(products)):
        values[:] = -1e30
        for start in range(0, len(offsets), 64):
            run, run_offsets = products[row, start : start + 64], offsets[start : start + 64]
            # Counting compiles to vector instructions, and lets nearly every run be skipped.
            better, worst = 0, values[last]
            for column in range(len(run)):
                better += run[column] - run_offsets[column] > worst
            for column in range(len(run) if better else 0):
                value, place = run[column] - run_offsets[column], last
                if value > values[last]:
                    while place and values[place - 1] < value:
                        values[place], best[row, place] = values[place - 1], best[row, place - 1]
                        place -= 1
                    values[place], best[row, place] = value, start + column


@kernel
def _moved(sample: np.ndarray, centres: np.ndarray, shortlists: np.ndarray) -> np.ndarray:
    """One step of Lloyd's: each centre goes to the mean of the descriptors that choose it from their shortlists."""
    moved, counts = centres.copy(), np.zeros(len(centres), np.float32)
    for row in range(len(sample)):
        descriptor, nearest, least = sample[row], 0, np.inf
        for word in shortlists[row]:
            distance = _squared_distance(descriptor, centres[word])
            if distance < least:
                nearest, least = word, distance
        counts[nearest] += 1
        mean, weight = moved[nearest], 1 / counts[nearest]
        for axis in range(len(mean)):
            mean[axis] += np.float32(weight) * (descriptor[axis] - mean[axis])
    return moved


@njit(fastmath=True)  # which lets the sum be taken in lanes
def _squared_distance(one: np.ndarray, other: np.ndarray) -> float:
    total: Any = np.float32(0)
    for axis in range(len(one)):
        total += (one[axis] - other[axis]) ** 2
    return total


@kernel
def _add_residuals(descriptors: np.ndarray, centres: np.ndarray, slots: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(slots)):
        for slot in slots[row]:
            for axis in range(sums.shape[1]):
                sums[slot, axis] += descriptors[row, axis] - centres[slot, axis]
