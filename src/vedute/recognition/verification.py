"""Geometric verification: whether two photos' patches match, and lie alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vedute.features.neural import GRID
from vedute.recognition.results import Region

TOLERANCE = 1.5  # patches between where a match lies and where the transform puts it
HYPOTHESES = 48
MOST_ZOOM = 4
FEWEST = 4  # matches that a transform needs, since any three fit one

_CENTRES = (np.indices((GRID, GRID))[::-1].reshape(2, -1).T + 0.5).astype(np.float32)  # x, y of each patch
_ADJACENT = np.abs(_CENTRES[:, None] - _CENTRES).max(axis=-1)
# Drawn once, so that results repeat. Squaring favours the strong matches, which come first.
_DRAWS = np.random.default_rng(0).random((2, HYPOTHESES)) ** 2


@dataclass(frozen=True)
class Verification:
    """`strengths` are the cosines of all mutual nearest patches, highest first. `inliers` marks those that one affine
    transform explains, and `support` counts each one's neighbours that match a neighbour of its partner."""

    strengths: np.ndarray
    inliers: np.ndarray
    support: np.ndarray
    patches: np.ndarray  # (n, 2): each match's patch in the photo and in the reference

    @cached_property
    def summary(self) -> np.ndarray:
        """How much matches at all; how coherently; and the inliers, counted and in two ways weighted by strength."""
        squares, strong = self.strengths**2, self.strengths[self.inliers] ** 2
        sums = [self.strengths.clip(0).sum(), squares @ self.support, len(strong), strong.sum(), (strong**3).sum()]
        return np.sqrt(sums)

    @property
    def matches(self) -> np.ndarray:
        """The inliers (n, 4): x, y in the photo and x, y in the reference, as fractions of each."""
        matches: np.ndarray = _CENTRES[self.patches[self.inliers]].reshape(-1, 4) / GRID
        return matches

    @cached_property
    def region(self) -> Region | None:
        """The part of the photo that holds the inliers. Lone ones are left out: sky matches sky anywhere."""
        points = _CENTRES[self.patches[self.inliers & (self.support > 0), 0]]
        if len(points) < FEWEST:
            return None
        left, top, right, bottom = np.concatenate([points.min(axis=0) - 0.5, points.max(axis=0) + 0.5]) / GRID
        return float(left), float(top), float(right), float(bottom)


def verify(photo: np.ndarray, reference: np.ndarray) -> Verification:
    """Compare two sets of unit patch vectors (GRID², d)."""
    cosines = photo @ reference.T
    partners = cosines.argmax(axis=1)
    best = cosines[np.arange(len(photo)), partners]
    here = np.flatnonzero(best >= cosines.max(axis=0)[partners])
    here = here[np.argsort(-best[here], kind="stable")]
    there, strengths = partners[here], best[here]
    support = ((_ADJACENT[here][:, here] <= 1) & (_ADJACENT[there][:, there] <= 2)).sum(axis=1) - 1
    inliers = _inliers(_CENTRES[here], _CENTRES[there], strengths)
    return Verification(strengths, inliers, support, np.stack([here, there], axis=1))


def _inliers(source: np.ndarray, target: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """RANSAC over a zoom and a shift, which two matches fix and upright photos mostly need, then affine refits."""
    first, second = (_DRAWS * len(source)).astype(int)
    a, b = source @ np.complex64([1, 1j]), target @ np.complex64([1, 1j])
    zoom = (np.abs(b[first] - b[second]) + 1e-3) / (np.abs(a[first] - a[second]) + 1e-3)
    zoom = zoom.clip(1 / MOST_ZOOM, MOST_ZOOM)[:, None]
    errors = (a - a[first, None]) * zoom - (b - b[first, None])
    explained = errors.real**2 + errors.imag**2 < TOLERANCE**2
    inliers: np.ndarray = explained[(explained @ strengths).argmax()]
    source = np.column_stack([source, np.ones(len(source))])
    for _ in range(2):
        if inliers.sum() < FEWEST:
            break
        chosen = source[inliers]
        # The ridge keeps matches along one line from making the system singular.
        transform = np.linalg.solve(chosen.T @ chosen + 1e-3 * np.eye(3), chosen.T @ target[inliers])
        inliers = ((source @ transform - target) ** 2).sum(axis=1) < TOLERANCE**2
    return inliers
