"""Projections for the published Bag of Indexes. A vector's bit is 1 where vector · plane exceeds the plane's offset."""

from typing import Protocol

import numpy as np


class Hashing(Protocol):
    def __call__(
        self, sample: np.ndarray, tables: int, bits: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """From a `sample` (s, d) of the vectors: planes (tables, bits, d) and their offsets (tables, bits)."""


def gaussian(sample: np.ndarray, tables: int, bits: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The poster's LSH: random planes through the origin."""
    return rng.standard_normal((tables, bits, sample.shape[1])), np.zeros((tables, bits))


def itq(sample: np.ndarray, tables: int, bits: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Iterative quantisation (Gong and Lazebnik, 2011): turn the planes until the points lie far from them.

    Tables must differ to be worth having, so each starts from its own random subspace of the leading principal axes.
    """
    mean = sample.mean(axis=0, dtype=np.float64)
    centred = sample - mean
    axes = np.linalg.svd(centred, full_matrices=False)[2][: 8 * bits]
    leading = centred @ axes.T
    planes = np.empty((tables, bits, sample.shape[1]))
    for table in range(tables):
        subspace = _orthonormal(rng.standard_normal((len(axes), bits)))
        projected, turn = leading @ subspace, np.eye(bits)
        for _ in range(30):
            turn = _orthonormal(projected.T @ np.sign(projected @ turn))
        planes[table] = (subspace @ turn).T @ axes
    return planes, planes @ mean


def _orthonormal(matrix: np.ndarray) -> np.ndarray:
    """The nearest matrix with orthonormal columns (or rows, if it is wide)."""
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right
