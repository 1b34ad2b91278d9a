"""What recognition returns."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vedute.atlas import Landmark
from vedute.gallery import Reference

Region = tuple[float, float, float, float]  # left, top, right, bottom, as fractions of the photo
SUREST = 1 - 1e-6  # so that odds are finite


def apart(a: Region | None, b: Region | None) -> bool:
    """Whether both regions are known, and share less than a third of the smaller."""
    if a is None or b is None:
        return False
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return 3 * shared < min((right - left) * (bottom - top) for left, top, right, bottom in (a, b))


@dataclass(frozen=True)
class Candidate:
    """A ranked guess; a sighting if it is among a result's `landmarks`.

    `box` is left, top, right, bottom in pixels of the upright original. `evidence` holds the paths that the matching
    references were added by, and `references` their ids in the gallery.
    """

    id: str
    name: str
    aliases: tuple[str, ...]
    city: str | None
    country: str | None
    lat: float | None
    lon: float | None
    confidence: float
    box: tuple[int, int, int, int] | None
    source: str
    evidence: tuple[str, ...]
    references: tuple[int, ...] = field(default=(), repr=False)
    matches: np.ndarray | None = field(default=None, repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        public = {name: value for name, value in vars(self).items() if name not in ("references", "matches")}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in public.items()}


@dataclass(frozen=True)
class Result:
    """`landmarks` is empty on a refusal. `photo` is the path, if the photo was given by one; `size`, its pixels."""

    photo: str | None
    error: str | None = None
    landmarks: list[Candidate] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    size: tuple[int, int] | None = None

    def to_dict(self) -> dict[str, Any]:
        """One line of `--format jsonl`."""
        return {
            "photo": self.photo,
            "error": self.error,
            "landmarks": [landmark.to_dict() for landmark in self.landmarks],
            "candidates": [candidate.to_dict() for candidate in self.candidates],
        }


@dataclass(frozen=True)
class Guess:
    """One matcher's opinion of one landmark. `references` are those that support it, the best first.

    `matches` (n, 4) pairs x, y in the photo with x, y in the first reference, as fractions of each. `namesake` is
    the id of the atlas's best name for the photo, if the references fit that name as well.
    """

    landmark: Landmark
    confidence: float
    source: str
    region: Region | None = None
    references: tuple[Reference, ...] = ()
    matches: np.ndarray | None = field(default=None, compare=False)
    namesake: str | None = None

    @property
    def odds(self) -> float:
        confidence = min(self.confidence, SUREST)
        return confidence / (1 - confidence)

    def weighed(self, factor: float, rivals: float = 0) -> "Guess":
        """With its odds times `factor`, and with `rivals` added to the chance that it is wrong."""
        own = min(self.confidence, SUREST)
        return replace(self, confidence=own * factor / (own * factor + 1 - own + rivals))

    def candidate(self, size: tuple[int, int]) -> Candidate:
        known, box = self.landmark, None
        if self.region:
            left, top, right, bottom = (
                round(side * pixels) for side, pixels in zip(self.region, size * 2, strict=True)
            )
            box = (left, top, right, bottom)
        facts = (known.id, known.name, known.aliases, known.city, known.country, known.lat, known.lon)
        evidence = tuple(reference.origin for reference in self.references)
        ids = tuple(reference.id for reference in self.references)
        return Candidate(*facts, round(float(self.confidence), 4), box, self.source, evidence, ids, self.matches)
