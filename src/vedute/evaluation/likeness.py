"""Which labels disagree with their vectors.

A reference's likeness to a landmark is its mean cosine with the PEERS nearest references of it, itself left out: one
wrong label, or two that agree, then cannot vouch for another.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from vedute.index import BagOfIndexes

PEERS = 3
NEIGHBOURS = 12  # searched for each reference, to find the landmarks that it might show
SAMPLE = 256  # references of one landmark that are compared with, at most
CHUNK = 2048  # references to a search

ALIKE = 0.4  # the least likeness to another landmark that raises a doubt
MARGIN = 0.25  # by which that must exceed a reference's likeness to its own
ALONE = 0.75  # the least likeness to another of a landmark with one reference, which has no own to compare with
DOUBLE = 0.9  # two landmarks are one if their likeness reaches this share of their own
STRAY = 0.3  # a reference fits nothing below this share of the median own likeness in its landmark
STRAY_AMONG = 4  # references, at least, for that median to mean something


class Doubt(NamedTuple):
    row: int
    own: float
    other: int | None
    likeness: float | None


class Pair(NamedTuple):
    first: int
    second: int
    likeness: float


def find_faults(
    vectors: np.ndarray, labels: np.ndarray, related: Callable[[int, int], bool] = lambda a, b: False
) -> tuple[list[Doubt], list[Pair]]:
    """Unit `vectors` (n, d) have `labels` (n,) from 0 up, none unused. `related` labels may look alike."""
    if len(labels) < 2:
        return [], []
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    own = np.empty(len(labels))
    for landmark in members:
        own[landmark] = _likeness(vectors, landmark, landmark)
    rivals = defaultdict(list)
    for row, other in _rivals(vectors, labels):
        rivals[int(labels[row]), other].append(row)
    doubts = {int(row): Doubt(int(row), float(own[row]), None, None) for row in _strays(own, members)}
    pairs = {}
    for (label, other), rows in rivals.items():
        if related(label, other):
            continue
        first, second = sorted((label, other), key=lambda one: (len(members[one]), one))
        if likeness := _double(vectors, own, members[first], members[second]):
            pairs[first, second] = Pair(first, second, likeness)
            continue
        for row, likeness in zip(rows, _likeness(vectors, np.array(rows), members[other]).tolist(), strict=True):
            best = doubts[row].likeness or 0 if row in doubts else 0
            if likeness >= max(ALIKE, best) and likeness - own[row] >= MARGIN:
                doubts[row] = Doubt(row, float(own[row]), other, likeness)
    return (
        sorted(doubts.values(), key=lambda doubt: (doubt.other is None, doubt.own - (doubt.likeness or 0))),
        sorted(pairs.values(), key=lambda pair: -pair.likeness),
    )


def _sample(rows: np.ndarray) -> np.ndarray:
    return rows[:: -(-len(rows) // SAMPLE)]


def _likeness(vectors: np.ndarray, rows: np.ndarray, landmark: np.ndarray) -> np.ndarray:
    """Of each of `rows` to the references `landmark`, which has all of them or none. NaN where there is no other."""
    peers = _sample(landmark)
    count = min(PEERS, len(peers) - (rows[0] in landmark))
    if not count:
        return np.full(len(rows), np.nan)
    cosines = vectors[rows].astype(np.float32) @ vectors[peers].astype(np.float32).T
    cosines[rows[:, None] == peers] = -1
    likeness: np.ndarray = np.sort(cosines)[:, -count:].mean(axis=1)
    return likeness


def _rivals(vectors: np.ndarray, labels: np.ndarray) -> Iterator[tuple[int, int]]:
    """Each row with each other label that has a near reference."""
    index = BagOfIndexes.build(vectors, metric="cosine")
    for start in range(0, len(vectors), CHUNK):
        distances, ids = index.search(vectors[start : start + CHUNK], NEIGHBOURS + 1)
        rows, places = np.nonzero((1 - distances >= ALIKE) & (labels[ids] != labels[start : start + CHUNK, None]))
        yield from sorted(set(zip((rows + start).tolist(), labels[ids[rows, places]].tolist(), strict=True)))


def _strays(own: np.ndarray, members: list[np.ndarray]) -> Iterator[int]:
    for rows in members:
        if len(rows) >= STRAY_AMONG and (usual := np.median(own[rows])) >= ALIKE:
            yield from rows[own[rows] < STRAY * usual]


def _double(vectors: np.ndarray, own: np.ndarray, fewer: np.ndarray, more: np.ndarray) -> float | None:
    """The likeness of two landmarks, if they look like one. Medians, so that one misplaced reference is not enough."""
    rows = _sample(fewer)
    likeness = float(np.median(_likeness(vectors, rows, more)))
    return likeness if likeness >= (max(ALIKE, DOUBLE * np.median(own[rows])) if len(rows) > 1 else ALONE) else None
