"""What a photo's own GPS says of the landmarks that it might show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from vedute.atlas import Landmark, distance
from vedute.photos.metadata import Position

# Kilometres from which a landmark is usually photographed, and beyond which it cannot be. Both allow for its extent,
# and for the error of its coordinates.
_BUILT, _TALL, _SPREAD, _VAST, _UNKNOWN = (2, 40), (5, 80), (10, 150), (40, 350), (2, 350)
_REACH: dict[str | None, tuple[int, int]] = {
    **dict.fromkeys(("tower", "skyscraper", "bridge", "lighthouse", "pyramid", "ruins", "town", "statue"), _TALL),
    **dict.fromkeys(("bay", "beach", "canal", "cliff", "forest", "island", "rock", "terraces", "valley"), _SPREAD),
    **dict.fromkeys(("canyon", "desert", "glacier", "lake", "mountain", "park", "river", "volcano", "wall"), _VAST),
    None: _UNKNOWN,  # A user's own landmark may be a mountain.
}
# The log-odds that a position adds, within the usual reach and at the limit.
NEAR, FAR = 0.7, -3.0


@dataclass(frozen=True)
class Whereabouts:
    """Some landmarks' `positions` (n, 2), NaN where unknown, and their usual and utmost `reach` (n, 2)."""

    positions: np.ndarray
    reach: np.ndarray

    @classmethod
    def of(cls, landmarks: Sequence[Landmark]) -> Self:
        positions = np.array([landmark.position or (np.nan, np.nan) for landmark in landmarks]).reshape(-1, 2)
        return cls(positions, np.array([_REACH.get(landmark.kind, _BUILT) for landmark in landmarks]).reshape(-1, 2))

    def log_odds(self, camera: Position) -> np.ndarray:
        """What the camera's position adds to each landmark's log-odds: 0 where that has none, -inf if out of sight."""
        usual, utmost = self.reach.T
        remoteness = np.log(np.maximum(distance(self.positions, camera) / usual, 1)) / np.log(utmost / usual)
        return np.where(remoteness > 1, -np.inf, np.nan_to_num(NEAR + (FAR - NEAR) * remoteness))
