"""The scores, as pure functions of outcomes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from vedute.evaluation.outcomes import Outcome, Prediction

OVERALL = "overall"
BINS = 10  # of equal width, for calibration


@dataclass(frozen=True)
class Scores:
    """A score is None where no photo bears on it.

    Each of the `queries` shows a `known` landmark, an `unknown` one, or `none`. `strangers` counts the unknown ones,
    and the known ones that were asked again with their landmark left out. `top1`, `map`, `answered_right`,
    `precision` and `second_wrong` are over the known; `precision_overall` also counts sightings on the other two.
    """

    queries: int
    known: int
    unknown: int
    none: int
    strangers: int
    unreadable: int
    coverage: float | None
    top1: float | None
    map: float | None
    gap: float | None
    answered_right: float | None
    precision: float | None
    precision_overall: float | None
    false_none: float | None
    false_strangers: float | None
    second_wrong: float | None
    calibration_error: float | None
    calibration_error_with_strangers: float | None


# Each score's heading, and what it means.
MEASURES = {
    "coverage": ("Coverage", "Of the photos of a landmark, those whose landmark is known at all."),
    "top1": ("Top-1", "Of the photos of a known landmark, those whose first candidate is right."),
    "map": ("MAP", "The mean of 1 / the rank of the right landmark."),
    "gap": ("GAP", "The precision so far at each right first candidate, by confidence, over all photos of a landmark."),
    "answered_right": ("Answered right", "Of the photos of a known landmark, those sighted under the right name."),
    "precision": ("Precision", "Of the photos of a known landmark that got a name, those that got the right one."),
    "precision_overall": ("Precision, all photos", "Of all photos that got a name, those that got the right one."),
    "second_wrong": ("Second wrong name", "Of the photos of a known landmark, those with several names, one wrong."),
    "false_none": ("False on none", "Of the photos of no landmark, those that got a name."),
    "false_strangers": ("False on strangers", "Of the photos whose landmark is unknown or left out, those named."),
    "calibration_error": ("Calibration error", "The mean gap between confidence and accuracy, over ten bins."),
}
COUNTS = {
    "queries": "Photos",
    "known": "of a known landmark",
    "unknown": "of an unknown one",
    "none": "of none",
    "strangers": "Strangers asked",
}


@dataclass(frozen=True)
class Bin:
    """The first candidates whose confidence is in [`low`, `low` + 1 / BINS): how many, how sure, how often right."""

    low: float
    count: int
    confidence: float
    accuracy: float


def score(outcomes: Iterable[Outcome]) -> Scores:
    everything = list(outcomes)
    read = [outcome for outcome in everything if not outcome.error]
    asked = [outcome.asked for outcome in read]
    known = [outcome.asked for outcome in read if outcome.truth]
    none = [outcome.asked for outcome in read if not outcome.query.labels]
    strangers = [outcome.stranger for outcome in read if outcome.stranger]
    return Scores(
        queries=len(read),
        known=len(known),
        unknown=len(read) - len(known) - len(none),
        none=len(none),
        strangers=len(strangers),
        unreadable=len(everything) - len(read),
        coverage=_mean([bool(outcome.truth) for outcome in read if outcome.query.labels]),
        top1=_mean([p.rank == 1 for p in known]),
        map=_mean([1 / p.rank if p.rank else 0 for p in known]),
        gap=global_average_precision(read),
        answered_right=_mean([p.right > 0 for p in known]),
        precision=_mean([p.right > 0 for p in known if p.sighted]),
        precision_overall=_mean([p.right > 0 for p in asked if p.sighted]),
        false_none=_mean([p.sighted for p in none]),
        false_strangers=_mean([p.sighted for p in strangers]),
        second_wrong=_mean([p.wrong > 0 and p.right + p.wrong > 1 for p in known]),
        calibration_error=calibration_error(asked),
        calibration_error_with_strangers=calibration_error(asked + [o.left_out for o in read if o.left_out]),
    )


def score_suites(outcomes: Sequence[Outcome]) -> dict[str, Scores]:
    """The scores of each suite, in order of name, and last of all outcomes together, as OVERALL."""
    suites = defaultdict(list)
    for outcome in outcomes:
        if outcome.query.suite:
            suites[outcome.query.suite].append(outcome)
    return {suite: score(suites[suite]) for suite in sorted(suites)} | {OVERALL: score(outcomes)}


def sweep(predictions: Iterable[Prediction]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct confidence (n,), falling, with how many first candidates reach it, and how many rightly."""
    confidences, right = _first_candidates(predictions)
    thresholds, groups, sizes = np.unique(-confidences, return_inverse=True, return_counts=True)
    return -thresholds, np.cumsum(sizes), np.cumsum(np.bincount(groups, right, len(sizes)))


def global_average_precision(outcomes: Sequence[Outcome]) -> float | None:
    """Google Landmarks' GAP: over all photos of a landmark, known or not, and with ties in order of name."""
    confidences, right = _first_candidates(o.asked for o in sorted(outcomes, key=lambda o: o.query.photo.name))
    right = right[np.argsort(-confidences, kind="stable")]
    landmarks = sum(bool(outcome.query.labels) for outcome in outcomes)
    return float(right @ (right.cumsum() / np.arange(1, len(right) + 1)) / landmarks) if landmarks else None


def reliability(predictions: Iterable[Prediction]) -> list[Bin]:
    """The bins that are not empty."""
    confidences, right = _first_candidates(predictions)
    bins = np.minimum((confidences * BINS).astype(int), BINS - 1)
    members = {int(number): bins == number for number in np.unique(bins)}
    return [
        Bin(number / BINS, int(inside.sum()), float(confidences[inside].mean()), float(right[inside].mean()))
        for number, inside in members.items()
    ]


def calibration_error(predictions: Iterable[Prediction]) -> float | None:
    """The expected calibration error: the gap between confidence and accuracy in each bin, weighted by its size."""
    bins = reliability(predictions)
    total = sum(bin.count for bin in bins)
    return sum(bin.count * abs(bin.confidence - bin.accuracy) for bin in bins) / total if total else None


def _first_candidates(predictions: Iterable[Prediction]) -> tuple[np.ndarray, np.ndarray]:
    pairs = np.array([(p.confidence, p.rank == 1) for p in predictions if p.confidence is not None]).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]


def _mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None
