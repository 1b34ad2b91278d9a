"""From clues to a confidence. The weights are fitted by `scripts/fit_likeness.py` and `scripts/fit_names.py`."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

MOST_LOG_ODDS = 13.0  # Nothing is certain, so that other evidence can still be weighed against it.


@dataclass(frozen=True)
class Network:
    """A linear function of the clues, plus one layer of tanh units. Each matrix's last row is its offset.

    Clues are held within `low` and `high`, the range that it was fitted on.
    """

    low: np.ndarray
    high: np.ndarray
    linear: np.ndarray
    hidden: np.ndarray
    output: np.ndarray

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            return cls(*(stored[field.name] for field in fields(cls)))

    def log_odds(self, clues: np.ndarray) -> np.ndarray:
        """For each row of `clues` (..., d): the log-odds that its landmark is shown, against that no known one is."""
        clues = clues.clip(self.low, self.high)
        units = np.tanh(clues @ self.hidden[:-1] + self.hidden[-1])
        log_odds: np.ndarray = clues @ self.linear[:-1] + self.linear[-1] + units @ self.output
        return np.minimum(log_odds, MOST_LOG_ODDS)


def confidences(log_odds: np.ndarray, rivals: np.ndarray) -> np.ndarray:
    """Each landmark's share (..., n) against no landmark and the others, each by its weight in `rivals` (..., n, n)."""
    odds = np.exp(log_odds)
    shares: np.ndarray = odds / (1 + odds + (rivals @ odds[..., None])[..., 0])
    return shares


def trailing(confidence: float, behind: np.ndarray) -> np.ndarray:
    """Confidences for the also-rans that were not weighed: ever smaller, by the log-odds that each is `behind`."""
    falling: np.ndarray = min(confidence, 0.005) * np.exp(-np.maximum(behind, 0))
    return falling
