"""A landmark's facts, and how names and positions are compared."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

EARTH_RADIUS = 6371.0  # km
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})


@dataclass(frozen=True)
class Landmark:
    """Unknown facts are None. `fame` runs from 1 (regional) to 3 (known the world over); 0 outside the atlas."""

    id: str
    name: str
    aliases: tuple[str, ...] = ()
    kind: str | None = None
    city: str | None = None
    country: str | None = None
    lat: float | None = None
    lon: float | None = None
    part_of: str | None = None
    fame: int = 0

    @property
    def position(self) -> tuple[float, float] | None:
        return None if self.lat is None or self.lon is None else (self.lat, self.lon)


def fold(name: str) -> str:
    """A name without case, accents, punctuation or a leading "the"."""
    plain = re.sub(r"[\u0300-\u036f'’ʻʿ`.]", "", unicodedata.normalize("NFKD", name.casefold())).translate(_LETTERS)
    # Marks count as letters: in Indic scripts and Thai they are the vowels.
    words = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in plain).split()
    words = words[1:] if words[:1] == ["the"] and len(words) > 1 else words
    return unicodedata.normalize("NFC", " ".join("st" if word == "saint" else word for word in words))


def distance(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    """Great-circle kilometres between positions (..., 2) of latitude and longitude."""
    first, second = np.radians(a), np.radians(b)
    sines = np.sin((first - second) / 2) ** 2
    haversine = sines[..., 0] + np.cos(first[..., 0]) * np.cos(second[..., 0]) * sines[..., 1]
    kilometres: np.ndarray = 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
    return kilometres
