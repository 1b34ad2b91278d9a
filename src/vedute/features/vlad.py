"""VLAD (Jégou et al., 2010) of RootSIFT, normalised word by word and PCA-whitened."""

from collections.abc import Sequence

import numpy as np

from vedute.features.sift import Sift, whitened
from vedute.features.vocabulary import Vocabulary
from vedute.models import unit

WIDTH = 512
MOST_WORDS = 512  # The projection takes 64 KB a word.
POWER = 0.25  # Whitening divides each axis by this power of its variance; the full 0.5 magnifies noise.


def vlad(descriptors: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """For each word the sum of its descriptors' residuals, at unit length; all in one unit vector (D d,)."""
    used, residuals = vocabulary.residuals(descriptors, vocabulary.nearest(descriptors))
    blocks = np.zeros_like(vocabulary.centres)
    blocks[used] = unit(residuals)
    return unit(blocks.ravel())


def learn_projection(sample: Sequence[Sift], vocabulary: Vocabulary, seed: int = 0) -> np.ndarray:
    """The whitened principal axes of the photos' VLADs: (D d, at most WIDTH).

    Each photo's halves count as photos too, since n vectors span only n axes. Residuals are centred already.
    """
    from sklearn.utils.extmath import randomized_svd

    rows = []
    for features in sample:
        descriptors = whitened(features)
        left, top = (features.points < np.array(features.size) / 2).T
        rows += [vlad(descriptors[part], vocabulary) for part in (slice(None), left, ~left, top, ~top)]
    matrix = np.array(rows, np.float32).reshape(len(rows), vocabulary.centres.size)
    if not matrix.any():
        return np.zeros((matrix.shape[1], 1), np.float32)
    _, spreads, axes = randomized_svd(matrix, min(WIDTH, *matrix.shape), n_iter=2, random_state=seed)
    kept = spreads > 1e-3 * spreads[0]
    return axes[kept].T * (spreads[0] / spreads[kept]) ** (2 * POWER)


def projected_vlad(descriptors: np.ndarray, vocabulary: Vocabulary, projection: np.ndarray) -> np.ndarray:
    """(WIDTH,) float16, of unit length. It ends in zeros where the projection has fewer axes."""
    projected = unit(vlad(descriptors, vocabulary) @ projection).astype(np.float16)
    return np.pad(projected, (0, WIDTH - len(projected)))
