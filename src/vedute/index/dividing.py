"""Building a divided segment, and measuring on its own vectors how much of it a query must look at."""

from dataclasses import replace

import numpy as np

from vedute.index import calibration, codebook, coding
from vedute.index.codebook import Projection
from vedute.index.divided import Divided
from vedute.index.simd import LANES
from vedute.index.vectors import chunks, squares

# The share of a vector's squared length outside the projection that counts against it. Near neighbours agree
# there in part, so all of it would be too much.
UNSEEN = 0.3
# The share of a cell's squared radius that counts against it: at the same distance, a tight cell holds more neighbours.
SPREAD = 0.3


def divide(metric: str, vectors: np.ndarray, ids: np.ndarray) -> Divided:
    """Index `vectors`, which are handed over: they are put in order of cell where they lie."""
    rng = np.random.default_rng(0)
    projection = Projection.fit(vectors, metric == "cosine", rng)
    centres, cells = _cells(vectors, projection, rng)
    order = np.argsort(cells, kind="stable")
    coding.permute(vectors.view(np.uint8), order)
    ids, cells, sizes = ids[order], cells[order], np.bincount(cells).astype(np.int32)
    decoded = codebook.decoded_centres(centres)[: len(sizes)]
    blocks, radii = _coded(vectors, projection, decoded, cells, sizes)
    codebook.shift_votes(centres, blocks, sizes, SPREAD * radii)
    segment = Divided(
        metric,
        projection.mean,
        projection.strips(),
        centres,
        blocks,
        sizes,
        vectors,
        ids,
        removed=np.empty(0, bool),
        needs=np.zeros(3, np.float32),
    )
    rows = rng.permutation(len(vectors))[: calibration.QUERIES]
    queries, points = vectors[rows].astype(np.float32), projection.points(vectors, rows)
    return replace(segment, needs=calibration.needs(segment, queries, points, decoded, SPREAD * radii))


def _cells(vectors: np.ndarray, projection: Projection, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The coded centres, none of them of an empty cell, and the cell of each vector."""
    count = codebook.cell_count(len(vectors))
    taken = min(count * codebook.SAMPLES_A_CELL, codebook.SAMPLE_VALUES // projection.dimensions)
    rows = np.sort(rng.permutation(len(vectors))[:taken])
    sample = np.empty((len(rows), projection.dimensions), np.float32)
    for part in chunks(len(rows), vectors.shape[1]):
        sample[part] = projection.points(vectors, rows[part])
    centres = codebook.k_means(sample, min(count, max(1, len(rows) // 8)), rng)
    blocks, everyone = codebook.code_centres(centres), np.arange(len(vectors))
    parts = (projection.points(vectors, everyone[part]) for part in chunks(*vectors.shape))
    used, cells = np.unique(
        np.concatenate([coding.nearest_centres(blocks, part) for part in parts]), return_inverse=True
    )
    return codebook.code_centres(centres[used]), cells


def _coded(
    vectors: np.ndarray, projection: Projection, centres: np.ndarray, cells: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The blocks, and each cell's squared radius: a geometric mean, which one far member cannot inflate."""
    padding = -sizes % LANES
    blocks = codebook.empty_blocks((len(vectors) + padding.sum()) // LANES, projection.dimensions // 8 + 2)
    shifts, logs = np.cumsum(padding) - padding, np.empty(len(vectors), np.float32)
    for part in chunks(len(vectors), 4 * vectors.shape[1]):
        rows = np.arange(part.start, part.stop)
        centred = projection.centred(vectors, rows)
        points = projection.project(centred)
        unseen = UNSEEN * (squares(centred) - squares(points))
        if projection.cosine:  # a zero vector is at right angles to all: as far as a squared distance of 2, not of 1
            unseen += (centred == -projection.mean).all(axis=1)
        codebook.code_residuals(blocks, rows + shifts[cells[part]], points, centres[cells[part]], unseen)
        logs[part] = np.log(np.maximum(squares(points - centres[cells[part]]) + unseen, 1e-37))
    return blocks, np.exp(np.bincount(cells, logs) / sizes).astype(np.float32)
