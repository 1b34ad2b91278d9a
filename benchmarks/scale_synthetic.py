"""Synthetic references: stored vectors spread as a real gallery's are, with no pictures and no patch codes."""

import numpy as np

from vedute.features import neural
from vedute.features.description import Description
from vedute.gallery import Gallery, Label, landmarks
from vedute.models import unit

# The range of a real landmark's weight in a synthetic one's centre. With it, a synthetic photo is as like the real
# gallery as a real stranger is, so that look-alikes crowd round the queries.
KINSHIP = (0.35, 0.9)
SCATTER = 1.2  # A real centre holds some of its few photos' own scatter; this makes up for it.
ENOUGH = 4  # photos of a real landmark, for it to show how photos scatter
PHOTOS_A_LANDMARK = 10
CHUNK = 1000  # landmarks to a transaction
NO_CODES = np.empty(0, np.int8)


def stored(gallery: Gallery, after: int = 0, count: int = -1) -> tuple[np.ndarray, np.ndarray]:
    """The raw vectors (n, 1152) of the photos after an id, and their landmarks (n,), numbered from 0."""
    sql = "SELECT vector, landmark FROM vectors JOIN photos ON id = photo WHERE id > ? ORDER BY id LIMIT ?"
    vectors, rows = zip(*gallery.store.query(sql, [after, count]), strict=True)
    return neural.raw_vectors(list(vectors)), np.unique(rows, return_inverse=True)[1]


class Spread:
    """Centres scatter with the real covariance between landmarks, and photos with the one within them."""

    def __init__(self, raw: np.ndarray, labels: np.ndarray) -> None:
        sizes = np.bincount(labels)
        self._mean = raw.mean(axis=0)
        self._parents = np.array([raw[labels == label].mean(axis=0) for label in range(len(sizes))]) - self._mean
        residuals = (raw - self._mean - self._parents[labels]) * np.sqrt(sizes / np.maximum(sizes - 1, 1))[labels, None]
        residuals = residuals[sizes[labels] >= ENOUGH]
        within, lengths = np.cov(residuals.T), np.linalg.norm(residuals, axis=1)
        self._within, self._between = _root(within), _root(np.cov(raw.T) - within)
        self._lengths = (SCATTER * lengths / np.sqrt(np.mean(lengths**2))).astype(np.float32)

    def draw(self, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The stored vectors of landmarks with these numbers of photos, one landmark after the other."""
        kinship = rng.uniform(*KINSHIP, (len(sizes), 1)).astype(np.float32)
        centres = self._mean + kinship * rng.choice(self._parents, len(sizes))
        centres += (1 - kinship**2) ** 0.5 * _noise(len(sizes), self._between, rng)
        raw = _noise(sizes.sum(), self._within, rng) * rng.choice(self._lengths, (sizes.sum(), 1))
        raw += np.repeat(centres, sizes, axis=0)
        return np.hstack([unit(raw[:, neural.SEMANTIC]), unit(raw[:, neural.VISUAL])]).astype(np.float16)


def _root(covariance: np.ndarray) -> np.ndarray:
    values, axes = np.linalg.eigh(covariance)
    return (axes[:, values > 0] * np.sqrt(values[values > 0])).T.astype(np.float32)


def _noise(count: int, root: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.standard_normal((count, len(root)), np.float32) @ root


def grow(gallery: Gallery, spread: Spread, photos: int) -> None:
    """Fill a gallery up to this count. As in Google Landmarks, most landmarks have few photos and some have many."""
    rng, has, store = np.random.default_rng(photos), gallery.info(), gallery.store
    shares = rng.lognormal(0, 1, (photos - has.photos) // PHOTOS_A_LANDMARK)
    sizes = 1 + rng.multinomial(photos - has.photos - len(shares), shares / shares.sum())
    for first in range(0, len(sizes), CHUNK):
        vectors = iter(spread.draw(sizes[first : first + CHUNK], rng))
        with store.writing():
            for number, size in enumerate(sizes[first : first + CHUNK], has.landmarks + first):
                row = landmarks.enter(store, Label(f"Synthetic {number}"))
                for n in range(size):
                    description = Description(next(vectors), NO_CODES)
                    store.insert(rng.bytes(16), f"synthetic/{number}/{n}", description, None, rng.bytes(16), row)


def likeness(raw: np.ndarray, labels: np.ndarray, real: np.ndarray | None = None) -> dict[str, float]:
    """Cosines in the space that is searched, of a real sample, or of a synthetic one beside the `real`."""
    vectors = neural.whitening().apply(raw)
    cosines, same = vectors @ vectors.T, labels[:, None] == labels
    strangers = np.where(same, -1, cosines) if real is None else vectors @ neural.whitening().apply(real).T
    return {
        "same landmark": float(cosines[same & ~np.eye(len(raw), dtype=bool)].mean()),
        "others, mean": float(cosines[~same].mean()),
        "others, deviation": float(cosines[~same].std()),
        "nearest real other": float(strangers.max(axis=1).mean()),
    }
