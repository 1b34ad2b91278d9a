"""An inverted file of binary signatures, scored by the aggregated selective match kernel (Tolias et al., 2013)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vedute.index.inverted_lists import Lists
from vedute.index.simd import kernel, ones

BITS = 64
SIGNATURES = np.dtype([("word", "<u4"), ("bits", "<i8")])  # one signature for each word that a photo has
POSTING = np.dtype([("row", "<u2"), ("bits", "<i8")])
# By the number of bits that differ: the similarity of two signatures, cubed where it is above 0.
SELECTIVITY = np.maximum(1 - 2 * np.arange(BITS + 1, dtype=np.float32) / BITS, 0) ** 3


def signs(vectors: np.ndarray) -> np.ndarray:
    """(n, BITS) values as (n,) signatures."""
    return np.packbits(vectors > 0, axis=1).view("<i8")[:, 0]


def unpacked(bits: np.ndarray) -> np.ndarray:
    """(n,) signatures as (n, BITS) values of ±1."""
    return np.unpackbits(bits[:, None].copy().view(np.uint8), axis=1).astype(np.float32) * 2 - 1


def signatures(words: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """The signs of `vectors` (W, BITS), each under its word."""
    records = np.empty(len(words), SIGNATURES)
    records["word"], records["bits"] = words, signs(vectors)
    return records


@dataclass(frozen=True, eq=False)
class SignatureFile(Lists):
    sizes: np.ndarray  # (n,) float32: each row's number of signatures

    @classmethod
    def build(cls, vectors: Sequence[np.ndarray]) -> Self:
        return cls(*cls.invert(vectors, POSTING), np.array([len(vector) for vector in vectors], np.float32))

    @staticmethod
    def centre(vectors: Sequence[np.ndarray]) -> np.ndarray:
        """For each word, the majority of each bit."""
        entries = np.concatenate(vectors)
        words, slots = np.unique(entries["word"], return_inverse=True)
        sums = np.zeros((len(words), BITS), np.float32)
        # A weight that rises a little from entry to entry breaks ties without favouring 0.
        np.add.at(
            sums, slots, unpacked(entries["bits"]) * np.linspace(1, 1.01, len(entries), dtype=np.float32)[:, None]
        )
        return signatures(words, sums)

    def similarities(self, vector: np.ndarray) -> np.ndarray:
        """The kernel with each row, scaled so that a vector's with itself is 1: (n,)."""
        sums = np.zeros(len(self.sizes), np.float32)
        for first, starts, stops in self.spans(vector["word"], len(sums)):
            _add(self.postings.view(POSTING), starts, stops, vector["bits"].copy(), sums[first:])
        return sums / np.sqrt(np.maximum(self.sizes * len(vector), 1))

    cosines = similarities


@kernel
def _add(postings: np.ndarray, starts: np.ndarray, stops: np.ndarray, bits: np.ndarray, sums: np.ndarray) -> None:
    for key in range(len(bits)):
        for posting in postings[starts[key] : stops[key]]:
            sums[posting.row] += SELECTIVITY[ones(posting.bits ^ bits[key])]
