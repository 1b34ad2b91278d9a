import numpy as np
import pytest
from scipy.spatial.distance import cdist

from benchmarks.index.datasets import read_vecs


@pytest.fixture(scope="session")
def sift(data):
    """10,000 real descriptors, uint8."""
    return np.array(read_vecs(data / "vectors" / "bigann10k_base.bvecs"))


@pytest.fixture(scope="session")
def blobs():
    """Makes seeded float32 vectors about 40 centres."""

    def make(count, width, seed=0):
        rng = np.random.default_rng(seed)
        centres = np.random.default_rng(width).normal(size=(40, width))
        return (centres[rng.integers(40, size=count)] + 0.5 * rng.normal(size=(count, width))).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def recall():
    """Checks a result against SciPy: distinct ids, their true distances, in order. Gives the share that belongs."""

    def check(result, queries, vectors, metric="l2", ids=None):
        found, named = result
        ids = np.arange(len(vectors)) if ids is None else np.asarray(ids)
        true = cdist(queries.astype(float), vectors.astype(float), "sqeuclidean" if metric == "l2" else "cosine")
        true = np.nan_to_num(true, nan=1.0)
        order = np.argsort(ids)
        rows = order[np.searchsorted(ids[order], named)]
        assert np.array_equal(ids[rows], named)
        assert all(len(set(row)) == len(row) for row in named.tolist())
        assert (np.diff(found, axis=1) >= 0).all()
        own, floor = np.take_along_axis(true, rows, 1), 1e-6 if metric == "cosine" else 0
        np.testing.assert_allclose(found, own, rtol=1e-5, atol=floor)
        return np.mean(own <= np.sort(true, axis=1)[:, [named.shape[1] - 1]] * (1 + 1e-6) + floor)

    return check
