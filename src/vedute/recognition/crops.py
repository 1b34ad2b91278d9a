"""Looking at parts of a photo: for a landmark that is small in the frame, or shares it with another."""

from dataclasses import replace

import numpy as np

from vedute.recognition.decision import ranked
from vedute.recognition.results import Guess, Region

SIDE = 448  # pixels to read a photo at, so that its crops are not blurred
WHOLE: Region = (0, 0, 1, 1)
# Each further look is a further chance of a wrong name, so a crop's odds count only so much. A detail fits
# many names, but seldom passes verification.
WEIGHTS = {"gallery": 0.7, "atlas": 0.2}


def regions(size: tuple[int, int]) -> list[Region]:
    """Halves and thirds along the longer side, the centre, and the two upper corners, above where people stand."""
    spans = [(0, 0.5), (0.5, 1), (0, 0.34), (0.66, 1)]
    strips = [(start, 0.0, stop, 1.0) if size[0] >= size[1] else (0.0, start, 1.0, stop) for start, stop in spans]
    return [*strips, (0.25, 0.15, 0.75, 0.75), (0, 0, 0.55, 0.6), (0.45, 0, 1, 0.6)]


def combined(whole: list[Guess], parts: list[tuple[Region, list[Guess]]], min_confidence: float) -> list[Guess]:
    """Each landmark by its surest view. A sighting that nothing localised takes that view's region, before crops are
    discounted."""
    in_parts = [_placed(guess, region) for region, guesses in parts for guess in guesses]
    places = {guess.landmark: guess.region or WHOLE for guess in reversed(ranked(whole + in_parts))}
    best: dict[str, Guess] = {}
    for guess in ranked(whole + [guess.weighed(WEIGHTS[guess.source]) for guess in in_parts]):
        unplaced = guess.region is None and guess.confidence >= min_confidence
        best.setdefault(guess.landmark.id, replace(guess, region=places[guess.landmark]) if unplaced else guess)
    return list(best.values())


def _placed(guess: Guess, crop: Region) -> Guess:
    """A guess about a crop, in the whole photo's fractions."""
    corner, extent = np.array(crop[:2]), np.subtract(crop[2:], crop[:2])
    left, top, right, bottom = (np.reshape(guess.region or WHOLE, (2, 2)) * extent + corner).ravel().tolist()
    matches = None if guess.matches is None else guess.matches * (*extent, 1, 1) + (*corner, 0, 0)
    return replace(guess, region=(left, top, right, bottom), matches=matches)
