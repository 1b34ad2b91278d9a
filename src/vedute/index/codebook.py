"""What is learned from the vectors: a projection, the centres of the cells, and the codes about those centres."""

import math
from dataclasses import dataclass

import numpy as np

from vedute.index import coding
from vedute.index.layout import COARSE, FINE, LANES, raw, whole
from vedute.index.vectors import squares
from vedute.index.votes import levels

KEPT_VARIANCE = 0.8
FEWEST_DIMENSIONS = 64  # with fewer, the work around the votes outweighs them
WIDEST_PROJECTED = 1024  # beyond this, projecting a query costs more than it saves
STEP = 0.335  # between 16 even levels, in standard deviations: the least squared error for a Gaussian (Max, 1960)
ROUNDS = 6
SAMPLES_A_CELL = 40
SAMPLE_VALUES = 1 << 26  # 256 MB


@dataclass(frozen=True)
class Projection:
    """Onto the leading principal axes, then turned at random, so that all dimensions deserve the same bits."""

    cosine: bool
    mean: np.ndarray  # (d,), padded to whole lanes
    axes: np.ndarray | None  # (len(mean), dimensions); None leaves the points as they are

    @classmethod
    def fit(cls, vectors: np.ndarray, cosine: bool, rng: np.random.Generator) -> "Projection":
        width = whole(vectors.shape[1], LANES)
        rows = rng.permutation(len(vectors))[: min(16_384, SAMPLE_VALUES // width)]
        sample = cls(cosine, np.zeros(width, np.float32), None).centred(vectors, rows)
        # A few far outliers must not drag the mean out of the crowd.
        lengths = squares(sample - np.median(sample[:1024], axis=0))
        mean = sample[lengths <= 100 * np.median(lengths)].mean(axis=0, dtype=np.float64).astype(np.float32)
        if width > WIDEST_PROJECTED:
            return cls(cosine, mean, None)
        # Directions alone count, or they would claim all the variance too.
        sample -= mean
        sample /= np.maximum(np.sqrt(squares(sample)), 1e-18)[:, None]
        variances, axes = np.linalg.eigh((sample.T @ sample).astype(np.float64))
        needed = int(np.searchsorted(np.cumsum(variances[::-1]), KEPT_VARIANCE * variances.sum())) + 1
        kept = min(width, whole(max(needed, FEWEST_DIMENSIONS), 8))
        turn = np.linalg.qr(rng.standard_normal((kept, kept)))[0]
        # Rounded to what `strips` keeps: every query reads them all.
        return cls(cosine, mean, (axes[:, -kept:] @ turn).astype(np.float16).astype(np.float32))

    @property
    def dimensions(self) -> int:
        return len(self.mean) if self.axes is None else self.axes.shape[1]

    def centred(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return coding.centred(raw(vectors), vectors.itemsize, vectors.shape[1], rows, self.cosine, self.mean)

    def project(self, centred: np.ndarray) -> np.ndarray:
        return centred if self.axes is None else centred @ self.axes

    def points(self, vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return self.project(self.centred(vectors, rows))

    def strips(self) -> np.ndarray:
        """The axes as the search reads them, sixteen at a time: (strips, len(mean), 16) float16."""
        axes = np.empty((len(self.mean), 0), np.float32) if self.axes is None else self.axes
        axes = np.pad(axes, ((0, 0), (0, -axes.shape[1] % LANES)))
        return np.ascontiguousarray(axes.reshape(len(axes), -1, LANES).transpose(1, 0, 2), np.float16)


def empty_blocks(count: int, lines: int) -> np.ndarray:
    """Blocks whose points all lie at infinity, on cache-line boundaries."""
    buffer = np.zeros((count * lines + 1) * LANES, np.int32)
    skip = -buffer.ctypes.data % 64 // 4
    blocks = buffer[skip : skip + count * lines * LANES].reshape(count, lines, LANES)
    blocks[:, -1].view(np.float32)[:] = np.inf
    return blocks


def _place(blocks: np.ndarray, slots: np.ndarray, codes: np.ndarray, scales: np.ndarray, biases: np.ndarray) -> None:
    numbers = np.column_stack([scales, biases]).astype(np.float32).view(np.int32)
    blocks[slots // LANES, :, slots % LANES] = np.hstack([codes.view(np.int32), numbers])


def _quantised(points: np.ndarray, steps: np.ndarray, bits: int) -> np.ndarray:
    scaled = points / np.maximum(steps, np.float32(1e-30))[:, None]
    scaled += 2 ** (bits - 1)
    return np.clip(scaled, 0, 2**bits - 1, out=scaled).astype(np.uint8)


def code_centres(centres: np.ndarray) -> np.ndarray:
    """Blocks, an even number, whose vote is the squared distance less the query's squared length."""
    steps = np.abs(centres).max(axis=1) / np.float32(63.5)
    codes = _quantised(centres, steps, FINE)
    blocks = empty_blocks(whole(len(centres), 2 * LANES) // LANES, centres.shape[1] // 4 + 2)
    _place(blocks, np.arange(len(centres)), codes, steps, squares((codes - np.float32(63.5)) * steps[:, None]))
    return blocks


def decoded_centres(blocks: np.ndarray) -> np.ndarray:
    return levels(blocks, FINE) * blocks[:, -2].view(np.float32).reshape(-1, 1)


def code_residuals(
    blocks: np.ndarray, slots: np.ndarray, points: np.ndarray, centres: np.ndarray, unseen: np.ndarray
) -> None:
    """Code each point about its centre, so that its vote plus the centre's estimates its distance as a centre's does.

    With r the residual, |q − c − r|² = |q − c|² + |r|² + 2 c·r − 2 q·r. Coding r in both products leaves an error
    that grows with q − c alone. The scale makes the estimate unbiased, as in RaBitQ (Gao and Long, 2024).
    `unseen` is added to the bias.
    """
    residuals = points - centres
    lengths = squares(residuals)
    codes = _quantised(residuals, STEP * np.sqrt(lengths / points.shape[1]), COARSE)
    coded = codes - np.float32(7.5)
    scales = lengths / np.maximum(np.einsum("ij,ij->i", coded, residuals), 1e-30)
    biases = lengths + 2 * scales * np.einsum("ij,ij->i", coded, centres) + unseen
    words = codes.view(np.uint32)
    _place(blocks, slots, words[:, 0::2] | words[:, 1::2] << 4, scales, biases)


def shift_votes(centres: np.ndarray, blocks: np.ndarray, sizes: np.ndarray, penalties: np.ndarray) -> None:
    """Add a penalty to the vote of each centre, and take it off its members', so that their sum stays the same."""
    centres[:, -1].view(np.float32).flat[: len(sizes)] += penalties
    blocks[:, -1].view(np.float32)[:] -= np.repeat(penalties, -(-sizes // LANES))[:, None]


def cell_count(vectors: int) -> int:
    return max(1, min(round(8 * math.sqrt(vectors)), vectors // 64))


def k_means(points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's rounds, assigning by the same votes as a search. Cells that stay nearly empty move to crowded ones."""
    centres = points[rng.choice(len(points), count, replace=False)]
    for left in reversed(range(ROUNDS)):
        cells = coding.nearest_centres(code_centres(centres), points)
        sizes = np.bincount(cells, minlength=count)
        centres = (coding.sums_by_cell(points, cells, count) / np.maximum(sizes, 1)[:, None]).astype(np.float32)
        starved = np.flatnonzero(sizes < (len(points) / count / 5 if left > 1 else 1))
        donors = rng.choice(len(points), len(starved), p=sizes[cells] / sizes[cells].sum())
        centres[starved] = 0.9 * centres[cells[donors]] + 0.1 * points[donors]
    return centres
