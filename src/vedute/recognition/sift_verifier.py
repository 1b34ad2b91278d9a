"""Geometric verification of SIFT matches, by RANSAC with local optimisation.

One match fixes a shift, a scale and a turn, so every match is tried as a hypothesis (Philbin et al., 2007) and nothing
is left to chance. The best are then refined to affine maps.
"""

from dataclasses import dataclass

import numpy as np

from vedute.features.keypoints import Keypoints
from vedute.index.simd import kernel

NEAR = 6.0  # pixels that a match may miss by
DRIFT = 0.2  # and more, as a share of its distance from the one match that a hypothesis rests on
AFFINE_NEAR = 9.0  # pixels that it may miss an affine map by
FRAME_ERROR = 0.6  # how far a match's own scale and turn may be from the hypothesis's, as |log ratio|
REFINED = 3
ROUNDS = 3
MOST_STRETCH = 2.5  # of one direction against the other
CELL = 4  # pixels; matches that share a cell in either photo count once


@dataclass(frozen=True)
class Verification:
    """`support` counts the matches that loosely fit one hypothesis: it forgives depth, and so ranks best.

    `inliers` (n, 2) are those that fit one affine map, as indices into the query's and the reference's points.
    """

    support: int
    inliers: np.ndarray


def verify(query: Keypoints, reference: Keypoints) -> Verification:
    if not len(query.places) or not len(reference.places):
        return Verification(0, np.empty((0, 2), np.int64))
    pairs = _mutual(query.vectors @ reference.vectors.T)
    here, there = query.places[pairs[:, 0]], reference.places[pairs[:, 1]]
    agree = _agreement(here, there, query.frames[pairs[:, 0]] / reference.frames[pairs[:, 1]])
    best = np.argsort(-agree[1].sum(axis=1), kind="stable")[:REFINED]
    pairs = pairs[max((_refined(here, there, agree[0, one], agree[1, one]) for one in best), key=np.count_nonzero)]
    for side, keypoints in enumerate((query, reference)):
        pairs = pairs[np.sort(np.unique(np.round(keypoints.places[pairs[:, side]] / CELL), return_index=True)[1])]
    return Verification(int(agree[1, best[0]].sum()), pairs)


@kernel
def _refined(here: np.ndarray, there: np.ndarray, alike: np.ndarray, fitting: np.ndarray) -> np.ndarray:
    """Fit here = a·there + b·conj(there) + c, which is any affine map, and take the `alike` matches that fit it."""
    inliers = fitting.copy()
    for _ in range(ROUNDS):
        count, to, origin = 0, 0j, 0j
        for at in range(len(here)):
            if inliers[at]:
                count, to, origin = count + 1, to + here[at], origin + there[at]
        if count < 4:  # Any three fit.
            break
        to, origin = to / count, origin / count
        # The normal equations, about the centres: along = a·spread + b·conj(skew), across = a·skew + b·spread.
        spread, skew, along, across = 0.0, 0j, 0j, 0j
        for at in range(len(here)):
            if inliers[at]:
                h, t = here[at] - to, there[at] - origin
                spread, skew = spread + _square(t), skew + t * t
                along, across = along + h * t.conjugate(), across + h * t
        scale = 1 / max(spread**2 - _square(skew), 1e-9)
        a, b = (along * spread - across * skew.conjugate()) * scale, (across * spread - along * skew) * scale
        unlikely = abs(a) + abs(b) >= MOST_STRETCH * (abs(a) - abs(b))  # mirrored, or squashed to a line
        for at in range(len(here)):
            if unlikely:
                if inliers[at] and count > 3:
                    inliers[at], count = False, count - 1
            else:
                t = there[at] - origin
                inliers[at] = alike[at] and _square(a * t + b * t.conjugate() + to - here[at]) < AFFINE_NEAR**2
    return inliers


@kernel
def _mutual(similarities: np.ndarray) -> np.ndarray:
    """The (row, column) pairs of which each is the other's most similar."""
    rows, columns = similarities.shape
    greatest, row_of = similarities[0].copy(), np.zeros(columns, np.int32)
    for row in range(1, rows):
        values = similarities[row]
        for column in range(columns):
            value, so_far = values[column], greatest[column]
            row_of[column] = row if value > so_far else row_of[column]
            greatest[column] = value if value > so_far else so_far
    pairs, found, taken = np.empty((columns, 2), np.int64), 0, np.zeros(rows, np.bool_)
    for column in range(columns):
        values, value, greater = similarities[row_of[column]], greatest[column], 0
        for other in range(columns):
            greater += values[other] > value
        if not greater and not taken[row_of[column]]:
            pairs[found, 0], pairs[found, 1], taken[row_of[column]] = row_of[column], column, True
            found += 1
    return pairs[:found]


@kernel
def _agreement(here: np.ndarray, there: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """(2, m, m): for each match as the hypothesis, the matches that scale and turn alike, and those that also fit."""
    agree = np.zeros((2, len(turns), len(turns)), np.bool_)
    for one in range(len(turns)):
        for other in range(len(turns)):
            # Near 1, the difference of two numbers over their geometric mean is the logarithm of their ratio.
            if _square(turns[one] - turns[other]) ** 2 < FRAME_ERROR**4 * _square(turns[one] * turns[other]):
                expected = turns[one] * (there[other] - there[one])
                agree[0, one, other] = True
                agree[1, one, other] = _square(here[other] - here[one] - expected) < NEAR**2 + DRIFT**2 * _square(
                    expected
                )
    return agree


@kernel
def _square(number: complex) -> float:
    return number.real**2 + number.imag**2
