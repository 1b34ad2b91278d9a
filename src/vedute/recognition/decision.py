"""From the matchers' guesses to one ranking, and the sightings among it."""

from dataclasses import replace

import numpy as np

from vedute.atlas import Landmark, distance, load_atlas
from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.photos.metadata import Position
from vedute.recognition.position import Whereabouts
from vedute.recognition.results import Guess, apart

# Landmarks of different kinds within this many kilometres may share a view. Yet a photo of one fits the other's name
# too, so they stay rivals by this much: both are named only where they fit about equally.
ONE_VIEW, NEIGHBOURLY = 2, 0.04
NEGLIGIBLE = 0.01  # a gain in confidence too small to weigh on a rival's
# The atlas and a gallery each allow already for landmarks that they lack, so only a sure name of the other's counts
# against a guess, and by this much of its odds. Two that are about equally sure end in a refusal.
CONTEST = 0.4


def related(a: Landmark, b: Landmark) -> bool:
    """Whether two landmarks are one, or a part and its whole. Only the atlas's have `fame`, and parts."""
    return load_atlas().related(a.id, b.id) if a.fame and b.fame else (a.id, a.fame) == (b.id, b.fame)


def rivalry(a: Landmark, b: Landmark) -> float:
    """How much of one landmark's odds count against another's."""
    if related(a, b):
        return 0
    if not (a.fame and b.fame and a.position and b.position) or a.kind == b.kind:
        return 1
    return NEIGHBOURLY if distance(a.position, b.position) <= ONE_VIEW else 1


def ranked(guesses: list[Guess]) -> list[Guess]:
    return sorted(guesses, key=lambda guess: -guess.confidence)


def seen_from(camera: Position, guesses: list[Guess]) -> list[Guess]:
    """One matcher's guesses, given where the photo was taken."""
    factors = np.exp(Whereabouts.of([guess.landmark for guess in guesses]).log_odds(camera)).tolist()
    # A rival that is ruled out does not free its share: the photo is then of a look-alike, which may be unknown.
    gains = [(guess, guess.confidence * (factor - 1)) for guess, factor in zip(guesses, factors, strict=True)]
    gains = [(guess, gain) for guess, gain in gains if gain > NEGLIGIBLE]
    weighed = []
    for guess, factor in zip(guesses, factors, strict=True):
        rivals = sum(gain * _rivalry(guess, other) for other, gain in gains)
        weighed.append(guess.weighed(factor, rivals))
    return ranked(weighed)


def joined(own: list[Guess], named: list[Guess], min_confidence: float) -> list[Guess]:
    """A gallery's guesses and the atlas's as one ranking, in which sure names for the same view weaken each other."""
    by_id = {guess.landmark.id: guess for guess in named}
    own = [_with_twin(it, by_id.pop(it.landmark.id, None)) if it.landmark.fame else it for it in own]
    # The atlas would give that name to the references too, so the user has chosen another for the same thing.
    renamed = {it.namesake for it in own if it.confidence >= min_confidence and not it.landmark.fame} - {None}
    atlas = load_atlas()
    named = [it for it in by_id.values() if not any(id and atlas.related(id, it.landmark.id) for id in renamed)]
    pool = own + named
    strong = [guess for guess in pool if guess.confidence >= DEFAULT_CONFIDENCE]
    return ranked([_contested(guess, strong) for guess in pool])


def sightings(guesses: list[Guess], min_confidence: float) -> list[Guess]:
    """Those of a ranking that are sure enough, and that no surer one accounts for."""
    chosen: list[Guess] = []
    for guess in guesses:
        if guess.confidence >= min_confidence and guess.confidence > 0 and all(_beside(guess, it) for it in chosen):
            chosen.append(guess)
    return chosen


def _beside(a: Guess, b: Guess) -> bool:
    if related(a.landmark, b.landmark):
        return a.source == b.source == "gallery" and apart(a.region, b.region)
    return _rivalry(a, b) < 1


def _rivalry(a: Guess, b: Guess) -> float:
    return 0 if apart(a.region, b.region) else rivalry(a.landmark, b.landmark)


def _with_twin(own: Guess, named: Guess | None) -> Guess:
    if named is None or named.confidence <= own.confidence:
        return own
    if own.confidence < 0.5:  # Its references are then no evidence, and its box would mislead.
        return replace(named, landmark=own.landmark)
    return replace(own, confidence=named.confidence)


def _contested(guess: Guess, others: list[Guess]) -> Guess:
    rivals = [it.odds * _rivalry(guess, it) for it in others if it.source != guess.source]
    return guess.weighed(1 / (1 + CONTEST * max(rivals))) if any(rivals) else guess
