"""Geometric verification: whether two photos' patches match, and lie alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vedute.features.neural import GRID, detail
from vedute.recognition.results import Region

TOLERANCE = 1.5  # patches between where a match lies and where the transform puts it
HYPOTHESES = 48
MOST_ZOOM = 4
LOCALISED = 6  # patches that give a region
STRAY = 0.04  # the share of them at each edge that it leaves out
FEWEST = 4  # matches that a transform needs, since any three fit one

_CENTRES = (np.indices((GRID, GRID))[::-1].reshape(2, -1).T + 0.5).astype(np.float32, "C")  # x, y of each patch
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
    detail: np.ndarray  # of each match's patch in the photo: sky matches sky anywhere
    patches: np.ndarray  # (n, 2): each match's patch in the photo and in the reference

    @cached_property
    def summary(self) -> np.ndarray:
        """How much matches at all; how coherently; the inliers, counted and in two ways weighted by strength; and how
        much detail matches, among the inliers and at all."""
        squares, inliers = self.strengths**2, self.inliers
        sums = [self.strengths.clip(0).sum(), squares @ self.support, inliers.sum(), squares @ inliers]
        return np.sqrt([*sums, squares**3 @ inliers, (squares * self.detail) @ inliers, squares @ self.detail])

    @cached_property
    def telling(self) -> np.ndarray:
        """The matches (n, 2) that show where the landmark is: inliers with some detail."""
        telling: np.ndarray = self.patches[self.inliers & (self.detail > 0.5)]
        return telling

    @property
    def matches(self) -> np.ndarray:
        """The same as (n, 4): x, y in the photo and x, y in the reference, as fractions of each."""
        matches: np.ndarray = _CENTRES[self.telling].reshape(-1, 4) / GRID
        return matches


def region(verifications: Iterable[Verification]) -> Region | None:
    """The part of the photo that matches some references, without the stray match at each edge."""
    patches = np.unique(np.concatenate([np.empty(0, int), *(each.telling[:, 0] for each in verifications)]))
    if len(patches) < LOCALISED:
        return None
    low, high = np.quantile(_CENTRES[patches], [STRAY, 1 - STRAY], axis=0)
    left, top, right, bottom = (np.concatenate([low - 1, high + 1]) / GRID).clip(0, 1).tolist()
    return left, top, right, bottom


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
    return Verification(strengths, inliers, support, detail(photo[here]), np.stack([here, there], axis=1))


def _inliers(source: np.ndarray, target: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """RANSAC over a zoom and a shift, which two matches fix and upright photos mostly need, then affine refits."""
    first, second = (_DRAWS * len(source)).astype(int)
    a, b = (points.view(np.complex64)[:, 0] for points in (source, target))  # x + iy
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
