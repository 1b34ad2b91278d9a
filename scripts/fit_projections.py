"""Fits the whitening of the neural descriptors, on the references and the background photos.

Galleries store patch codes, so a new patch projection needs a new LOCAL_VERSION, and a new calibration.
"""

import numpy as np
from scipy.stats import ortho_group
from sklearn.linear_model import LogisticRegression

from scripts.described import Described
from vedute.features import neural
from vedute.models import unit
from vedute.models.pretrained import pixels
from vedute.photos import read_photo

PATCHES_A_PHOTO = 48
FLAT = 2.5  # grey levels a pixel


def whitened(vectors: np.ndarray, width: int, power: float) -> np.ndarray:
    """PCA, with each axis divided by a power of its variance. The last row is the offset."""
    vectors = vectors.astype(np.float32)
    variances, axes = np.linalg.eigh(np.cov(vectors.T))
    matrix = axes[:, ::-1][:, :width] / variances[::-1][:width] ** power
    return np.vstack([matrix, -vectors.mean(axis=0) @ matrix]).astype(np.float32)


def global_projections(described: Described, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (
        whitened(described.semantic[rows], neural.SEMANTIC_WIDTH, 0.25),
        whitened(described.visual[rows], neural.WIDTH - neural.SEMANTIC_WIDTH, 0.25),
    )


def patch_projection(described: Described, rows: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(0)
    sample = np.concatenate([random.choice(described.values[row], PATCHES_A_PHOTO, replace=False) for row in rows])
    # The rotation gives all dimensions the same, nearly Gaussian spread, which two bits code best.
    rotation = ortho_group.rvs(neural.PATCH_WIDTH, random_state=0)
    return whitened(unit(sample.astype(np.float32)), neural.PATCH_WIDTH, 0.5) @ rotation


def detail_probe(described: Described, rows: np.ndarray, whitening: neural.Whitening) -> np.ndarray:
    """A linear function of a patch's code, offset last, that is positive where its pixels are not flat."""
    vectors, detailed = [], []
    for row in rows[::5]:
        grey = pixels(read_photo(described.photos[row]).image).mean(axis=2)
        slopes = np.hypot(*np.gradient(grey)).reshape(neural.GRID, -1, neural.GRID, len(grey) // neural.GRID)
        detailed.append(slopes.mean(axis=(1, 3)).ravel() > FLAT)
        vectors.append(neural.patch_vectors(whitening.encode(described.values[row])))
    probe = LogisticRegression().fit(np.concatenate(vectors), np.concatenate(detailed))
    return np.append(probe.coef_, probe.intercept_)


def main() -> None:
    described = Described(**vars(Described.parser(__doc__).parse_args()))
    references = described.rows(described.for_fitting("references-900"))
    rows = np.concatenate([references, described.rows(described.for_fitting("background"))])
    semantic, visual = global_projections(described, rows)
    matrices = {"semantic": semantic, "visual": visual, "patches": patch_projection(described, references)}
    matrices["detail"] = detail_probe(described, references, neural.Whitening(**matrices))
    np.savez(neural.PROJECTIONS, **{name: matrix.astype(np.float16) for name, matrix in matrices.items()})


if __name__ == "__main__":
    main()
