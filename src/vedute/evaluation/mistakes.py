"""The outcomes that are worth a look."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from vedute.evaluation.outcomes import Outcome
from vedute.recognition import Candidate


@dataclass(frozen=True)
class Confusion:
    """How many photos of `truth` had `taken_for` as their first candidate, and how many of those got a wrong name."""

    truth: str
    taken_for: Candidate
    photos: int
    named: int


@dataclass(frozen=True)
class Mistake:
    """`answer` is the wrong sighting or, of a photo that was refused, the first candidate."""

    outcome: Outcome
    answer: Candidate


def confusions(outcomes: Sequence[Outcome]) -> list[Confusion]:
    """The pairs that are mixed up among the known landmarks, the most often first."""
    pairs = defaultdict(list)
    for outcome in outcomes:
        if outcome.truth and outcome.asked.rank != 1 and (best := outcome.asked.best):
            pairs[outcome.truth, best.id].append((outcome, best))
    found = [
        Confusion(pair[0][0].query.labels[0].name, pair[0][1], len(pair), sum(o.asked.wrong > 0 for o, _ in pair))
        for pair in pairs.values()
    ]
    return sorted(found, key=lambda confusion: (-confusion.photos, -confusion.named, confusion.truth))


def unknown_labels(outcomes: Sequence[Outcome]) -> list[str]:
    """The labels that mean no known landmark, those of the most photos first."""
    counts = Counter(str(label) for o in outcomes if not (o.truth or o.error) for label in o.query.labels)
    return [label for label, _ in counts.most_common()]


def wrong_names(outcomes: Sequence[Outcome]) -> list[Mistake]:
    """The surest first."""
    return _surest([Mistake(o, o.asked.mistake) for o in outcomes if o.asked.mistake])


def named_strangers(outcomes: Sequence[Outcome]) -> list[Mistake]:
    """The photos that got a look-alike's name once their own landmark was left out, the surest first."""
    return _surest([Mistake(o, o.left_out.mistake) for o in outcomes if o.left_out and o.left_out.mistake])


def refusals(outcomes: Sequence[Outcome]) -> list[Mistake]:
    """The photos of a known landmark that got no name, the furthest from the right one first."""
    refused = [Mistake(o, o.asked.best) for o in outcomes if o.truth and o.asked.best and not o.asked.sighted]
    return sorted(refused, key=lambda m: (1 / (m.outcome.asked.rank or float("inf")), m.answer.confidence))


def _surest(mistakes: list[Mistake]) -> list[Mistake]:
    return sorted(mistakes, key=lambda mistake: -mistake.answer.confidence)
