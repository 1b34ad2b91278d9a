"""Fits a calibration network to episodes: photos, each asked of some set of known landmarks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.recognition.calibration import Network, confidences


@dataclass(frozen=True)
class Episode:
    """`kind` is "known", "stranger" or "none". `right` marks the leaders that are right; `group` is for reports."""

    clues: np.ndarray
    rivals: np.ndarray
    right: Sequence[bool]
    kind: str
    group: str
    fold: int
    weight: float = 1


@dataclass(frozen=True)
class Episodes:
    """The same as arrays, padded to the most leaders. `present` marks the real ones."""

    clues: np.ndarray
    rivals: np.ndarray
    right: np.ndarray
    present: np.ndarray
    kind: np.ndarray
    group: np.ndarray
    fold: np.ndarray
    weight: np.ndarray

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> Self:
        shape = (len(episodes), max(len(episode.right) for episode in episodes))
        clues = np.zeros((*shape, episodes[0].clues.shape[1]), np.float32)
        rivals, right, present = np.zeros((*shape, shape[1])), np.zeros(shape, bool), np.zeros(shape, bool)
        for row, episode in enumerate(episodes):
            n = len(episode.right)
            clues[row, :n], rivals[row, :n, :n], right[row, :n] = episode.clues, episode.rivals, episode.right
            present[row, :n] = True
        facts = ([getattr(episode, name) for episode in episodes] for name in ("kind", "group", "fold", "weight"))
        return cls(clues, rivals, right, present, *map(np.array, facts))

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(*(array[chosen] for array in vars(self).values()))

    def only(self, columns: Sequence[int]) -> Self:
        return replace(self, clues=self.clues[..., columns])

    def log_odds(self, networks: Sequence[Network]) -> np.ndarray:
        """Each episode's, by the network of its fold."""
        found = np.stack([network.log_odds(self.clues) for network in networks])
        return np.where(self.present, found[self.fold, np.arange(len(self.fold))], -99)

    def answers(self, log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The confidence of each episode's best leader, and whether that is right."""
        shares = confidences(log_odds.astype(np.float64), self.rivals)
        return shares.max(axis=1), self.right[np.arange(len(shares)), shares.argmax(axis=1)]


def fit(episodes: Episodes, units: int, penalty: float, seeds: int = 1) -> Network:
    """The mean of several networks of so many `units`, each of least weighted cross-entropy."""
    clues = episodes.clues[episodes.present]
    mean, spread = clues.mean(axis=0), clues.std(axis=0) + 1e-6
    standard = np.column_stack([(clues - mean) / spread, np.ones(len(clues))]).astype(np.float32)
    linears, hiddens, outputs = zip(
        *(_fit(episodes, standard, units, penalty, seed) for seed in range(seeds)), strict=True
    )
    undo = np.block([[np.diag(1 / spread), np.zeros((len(mean), 1))], [-mean / spread, 1]])
    weights = (undo @ np.mean(linears, axis=0), undo @ np.hstack(hiddens), np.concatenate(outputs) / seeds)
    return Network(clues.min(axis=0), clues.max(axis=0), *weights)


def _fit(episodes: Episodes, x: np.ndarray, units: int, penalty: float, seed: int) -> tuple[np.ndarray, ...]:
    width, present, right = x.shape[1], episodes.present, episodes.right[episodes.present]
    weight = np.repeat(episodes.weight / episodes.weight.sum(), present.sum(axis=1))
    numbers = np.cumsum(present).reshape(present.shape) - 1
    episode, a, b = np.nonzero(episodes.rivals)
    own, rival, rivalry = numbers[episode, a], numbers[episode, b], episodes.rivals[episode, a, b]
    penalised = np.ones(width + width * units + units)
    penalised[width - 1] = penalised[width + (width - 1) * units : width + width * units] = 0  # the offsets

    def split(flat: np.ndarray) -> tuple[np.ndarray, ...]:
        linear, hidden, output = np.split(flat.astype(np.float32), [width, width + width * units])
        return linear, hidden.reshape(width, units), output

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        linear, hidden, output = split(flat)
        active = np.tanh(x @ hidden)
        log_odds = (x @ linear + active @ output).astype(np.float64).clip(-50, 50)
        odds = np.exp(log_odds)
        against = 1 + np.bincount(own, rivalry * odds[rival], len(x))
        margin = log_odds - np.log(against)
        error = weight * (expit(margin) - right)
        slope = (error - odds * np.bincount(rival, rivalry * (error / against)[own], len(x))).astype(np.float32)
        slopes = [x.T @ slope, (x.T @ (slope[:, None] * output * (1 - active**2))).ravel(), active.T @ slope]
        entropy = weight @ np.logaddexp(0, np.where(right, -margin, margin))
        return entropy + penalty * penalised @ flat**2 / 2, np.concatenate(slopes) + penalty * penalised * flat

    start = np.random.default_rng(seed).normal(0, 0.1, len(penalised))
    return split(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x)


def fit_folds(episodes: Episodes, units: int, penalty: float, seeds: int = 1) -> list[Network]:
    """For each fold, a network that has not seen it."""
    return [fit(episodes.where(episodes.fold != fold), units, penalty, seeds) for fold in np.unique(episodes.fold)]


def prior_shift(strangers: Episodes, networks: Sequence[Network], rate: float) -> float:
    """The log-odds to add, so that this share of `strangers` reaches the default confidence.

    Episodes hold as many strangers as known landmarks, which no real use does: this sets how common they count as.
    """
    log_odds, low, high = strangers.log_odds(networks), -5.0, logit(DEFAULT_CONFIDENCE) + 3
    for _ in range(20):
        middle = (low + high) / 2
        sighted = np.mean(strangers.answers(log_odds + middle)[0] >= DEFAULT_CONFIDENCE)
        low, high = (low, middle) if sighted > rate else (middle, high)
    return float(low)


def shifted(network: Network, log_odds: float) -> Network:
    return replace(network, linear=np.append(network.linear[:-1], network.linear[-1] + log_odds))


def rates(episodes: Episodes, networks: Sequence[Network], least: float = DEFAULT_CONFIDENCE) -> dict[str, float]:
    """Top-1, answered right and precision where the landmark is known, and the share of the others that is sighted."""
    confidence, right = episodes.answers(episodes.log_odds(networks))
    sighted, known = confidence >= least, episodes.kind == "known"
    shares = {"top-1": right[known], "answered right": (right & sighted)[known], "precision": right[known & sighted]}
    shares |= {kind: sighted[episodes.kind == kind] for kind in ("stranger", "none")}
    return {name: round(float(marks.mean()), 4) for name, marks in shares.items() if len(marks)}
