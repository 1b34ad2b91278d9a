"""The scores, their curves and the worst mistakes, as one HTML file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from vedute.errors import PhotoError
from vedute.evaluation import mistakes
from vedute.evaluation.outcomes import Outcome, Prediction
from vedute.evaluation.scores import BINS, COUNTS, MEASURES, OVERALL, reliability, score_suites, sweep
from vedute.gallery import Gallery
from vedute.pages import picture_uri, write_page
from vedute.photos import Source, read_photo, to_picture
from vedute.recognition import Candidate

SHOWN = 12  # mistakes of each kind, and confused pairs
MOST_LABELS = 200
SIDE = 320  # of a picture
CURVE_POINTS = 400


@dataclass(frozen=True)
class Curve:
    """`points` (n, 2) as the threshold falls, and the `current` one, at the threshold in use."""

    points: np.ndarray
    current: np.ndarray | None


def write_report(
    outcomes: Sequence[Outcome], page: Path, gallery: Gallery | None, threshold: float, subject: str
) -> None:
    """`threshold` is the least confidence of a sighting. `subject` says what was evaluated."""
    suites = score_suites(outcomes)
    read = [outcome for outcome in outcomes if not outcome.error]
    write_page(
        Path(__file__).with_name("report.html"),
        page,
        subject=subject,
        threshold=threshold,
        suites=suites,
        overall=suites[OVERALL],
        measures=MEASURES,
        counts=COUNTS,
        in_gallery=sum(outcome.in_gallery for outcome in read),
        curve=precision_recall([outcome.asked for outcome in read if outcome.truth], threshold),
        accepted={
            "answered right": shares_named([o.asked for o in read if o.truth], rightly=True),
            "false on strangers": shares_named([o.stranger for o in read if o.stranger]),
            "false on none": shares_named([o.asked for o in read if not o.query.labels]),
        },
        bins=reliability(outcome.asked for outcome in read),
        bin_width=1 / BINS,
        confusions=mistakes.confusions(read),
        wrong_names=mistakes.wrong_names(read),
        named_strangers=mistakes.named_strangers(read),
        refusals=mistakes.refusals(read),
        unknown=mistakes.unknown_labels(read),
        shown=SHOWN,
        most_labels=MOST_LABELS,
        photo=_picture,
        reference=partial(_reference, gallery),
    )


def precision_recall(known: Sequence[Prediction], threshold: float) -> Curve:
    """Recall and precision of the first candidates for photos of known landmarks."""
    confidences, accepted, right = sweep(known)
    points = np.column_stack([right / max(len(known), 1), right / accepted])
    reached = points[confidences >= threshold]
    return Curve(_thinned(points), reached[-1] if len(reached) else None)


def shares_named(predictions: Sequence[Prediction], rightly: bool = False) -> np.ndarray:
    """Thresholds from 0 to 1, each with the share of these photos that it would name: (101, 2), or (0, 2) of none."""
    confidences, accepted, right = sweep(predictions)
    thresholds = np.arange(101 if predictions else 0) / 100
    counts = np.append(0, right if rightly else accepted)[np.searchsorted(-confidences, -thresholds, "right")]
    return np.column_stack([thresholds, counts / max(len(predictions), 1)])


def _thinned(points: np.ndarray) -> np.ndarray:
    return points[np.linspace(0, len(points) - 1, min(len(points), CURVE_POINTS)).astype(int)]


def _picture(photo: Source) -> str | None:
    try:
        return picture_uri(to_picture(read_photo(photo, SIDE).image, SIDE))
    except PhotoError:  # Its descriptors came from a cache, or it has gone since.
        return None


def _reference(gallery: Gallery | None, candidate: Candidate | None, ids: Sequence[str] = ()) -> str | None:
    """The picture that best supports a candidate, or else any of the landmarks `ids`."""
    if gallery is None:
        return None
    references = list(candidate.references) if candidate else []
    references = references or [reference.id for id in ids for reference in gallery.references_of(id)]
    picture = gallery.picture(references[0]) if references else None
    return _picture(picture) if picture else None
