"""The landmarks whose references lie nearest to a photo, and the clues to whether it shows each."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import exp, log1p
from pathlib import Path

import numpy as np

from vedute.features.neural import SEMANTIC, SEMANTIC_WIDTH, VISUAL, Whitening
from vedute.models import unit
from vedute.recognition.results import Region, apart
from vedute.recognition.verification import Verification, region

FITTED = Path(__file__).with_name("likeness.npz")
NEIGHBOURS = 64  # references that are searched for
MOST_REFERENCES = 15  # of one landmark that count: the calibration has seen no more
WEIGHED = 4  # landmarks at most whose clues are gathered
SOFTNESS = 0.04  # A landmark's score is a soft maximum of its references' similarities.
HOPELESS, OUTRUN = 0.18, 0.18  # A landmark that scores below the first, or so far below the best, is not verified.
CLEAR = 0.3  # With this lead one reference is verified, for the box; with less, three.
NO_RIVAL = 0.05
AS_WELL = 0.015  # Two photos whose cosines with a name differ by less fit it equally well.
SOLID = 10  # matches with which a region is trusted to set two landmarks apart

CLUES = {
    "likeness": ("score", "alone", "centre", "semantic centre", "raw semantic", "raw visual"),
    "rivals": ("first rival", "second rival", "rivals' likeness"),
    "commonness": ("like everyday scenes", "references like everyday scenes"),
    "names": ("same names", "name gap"),
    "patches": ("matched", "coherent", "inliers", "strong inliers", "very strong inliers", "detail in place", "detail"),
}


@dataclass
class Contender:
    """A landmark's references among the nearest, nearest first. `verified` is by photo, the best match first."""

    landmark: Hashable
    photos: list[int] = field(default_factory=list)
    similarities: list[float] = field(default_factory=list)
    score: float = 0
    verified: dict[int, Verification] = field(default_factory=dict)

    @cached_property
    def solid_region(self) -> Region | None:
        solid = [match for match in self.verified.values() if len(match.telling) >= SOLID]
        return region(solid) if solid else None


def contenders(neighbours: Iterable[tuple[float, int, Hashable]]) -> list[Contender]:
    """Group similarities, photos and landmarks, given nearest first. The best score comes first.

    Beyond the first NEIGHBOURS, a photo counts only as a new landmark's, so that a longer search changes no score.
    """
    found: dict[Hashable, Contender] = {}
    for rank, (similarity, photo, landmark) in enumerate(neighbours):
        contender = found.get(landmark) or found.setdefault(landmark, Contender(landmark))
        if len(contender.photos) < (MOST_REFERENCES if rank < NEIGHBOURS else 1):
            contender.photos.append(photo)
            contender.similarities.append(similarity)
    for contender in found.values():
        best, *others = contender.similarities
        contender.score = best + SOFTNESS * log1p(sum(exp((other - best) / SOFTNESS) for other in others))
    return sorted(found.values(), key=lambda contender: -contender.score)


def verify_leaders(ranked: Sequence[Contender], verify: Callable[[int], Verification | None]) -> list[Contender]:
    """Verify the references of those that have a chance, and return these; at least the first."""
    least = max(HOPELESS, ranked[0].score - OUTRUN)
    leaders = [contender for contender in ranked[:WEIGHED] if contender.score >= least]
    lead = ranked[0].score - max([HOPELESS, *(contender.score for contender in ranked[1:2])])
    for contender in leaders:
        found = [(photo, match) for photo in contender.photos[: 1 if lead > CLEAR else 3] if (match := verify(photo))]
        contender.verified = dict(sorted(found, key=lambda pair: -pair[1].summary[3]))
    return leaders or [ranked[0]]


@dataclass(frozen=True)
class Yardsticks:
    """What a likeness is measured against. `scenes` are whitened centres (n, WIDTH) of many photos without a
    landmark; `names` is the atlas's embeddings."""

    whitening: Whitening
    scenes: np.ndarray
    names: np.ndarray


@dataclass(frozen=True)
class Evidence:
    """A row for each leader: its `clues`, in the order of CLUES; which leaders are its `rivals`; and whether its
    references fit the atlas's best name for the photo, that of row `name`, about as well as the photo does."""

    clues: np.ndarray
    rivals: np.ndarray
    name: int
    share_name: np.ndarray


def gather(
    vector: np.ndarray,
    ranked: Sequence[Contender],
    leaders: Sequence[Contender],
    alone: Sequence[bool],
    stored: Callable[[list[int]], np.ndarray],
    related: Callable[[Hashable, Hashable], bool],
    yardsticks: Yardsticks,
) -> Evidence:
    """`vector` is the photo's and `stored` gives references', unwhitened. `alone` marks leaders with one reference."""
    front = ranked[: WEIGHED + 2]
    rivals = np.array([[_are_rivals(one, other, related) for other in front] for one in leaders])
    photos = [contender.photos[0] for contender in front] + [photo for one in leaders for photo in one.photos[1:5]]
    raw = np.vstack([stored(photos), vector], dtype=np.float32)
    white = yardsticks.whitening.apply(raw)

    weights, start = np.zeros((len(leaders), len(raw)), np.float32), len(front)
    for row, leader in enumerate(leaders):
        nearest = np.exp(np.array(leader.similarities[:5]) / 0.15)
        weights[row, [row, *range(start, start + len(nearest) - 1)]] = nearest / nearest.sum()
        start += len(nearest) - 1
    centres, raw_centres = unit(weights @ white), weights @ raw

    def cosines(some: np.ndarray, photo: np.ndarray, part: slice) -> np.ndarray:
        found: np.ndarray = unit(some[:, part]) @ unit(photo[part])
        return found

    scores = np.where(rivals, [contender.score for contender in front], NO_RIVAL)
    scores = -np.sort(-np.pad(scores, ((0, 0), (0, 1))).clip(NO_RIVAL), axis=1)
    names = yardsticks.names @ unit(np.vstack([raw_centres[:, SEMANTIC], raw[-1, SEMANTIC]])).T
    roots = unit(np.exp((names - names.max(axis=0)).T / 0.02))  # square roots of a softmax over the atlas
    name = int(names[:, -1].argmax())
    gaps = names[name, -1] - raw_centres[:, SEMANTIC] @ yardsticks.names[name]
    scenes = np.sort(np.vstack([centres, white[-1]]) @ yardsticks.scenes.T, axis=1)[:, -2:].mean(axis=1)
    columns = [
        [leader.score for leader in leaders],
        alone,
        centres @ white[-1],
        cosines(centres, white[-1], slice(SEMANTIC_WIDTH)),
        cosines(raw_centres, raw[-1], SEMANTIC),
        cosines(raw_centres, raw[-1], VISUAL),
        scores[:, 0],
        scores[:, 1],
        (centres @ white[: len(front)].T * rivals).max(axis=1).clip(0),
        np.full(len(leaders), scenes[-1]),
        scenes[:-1],
        roots[:-1] @ roots[-1],
        gaps,
        *np.transpose([_patch_clues(leader) for leader in leaders]),
    ]
    return Evidence(np.column_stack(columns), rivals[:, : len(leaders)], name, gaps <= AS_WELL)


def _are_rivals(a: Contender, b: Contender, related: Callable[[Hashable, Hashable], bool]) -> bool:
    return not (a is b or related(a.landmark, b.landmark) or apart(a.solid_region, b.solid_region))


def _patch_clues(contender: Contender) -> list[float]:
    """The mean over its references of how much matches at all, and the best of each other measure."""
    summaries = np.array([match.summary for match in contender.verified.values()] or [np.zeros(len(CLUES["patches"]))])
    return [summaries[:, 0].mean(), *summaries[:, 1:].max(axis=0)]
