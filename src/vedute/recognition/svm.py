"""The RBF support-vector machine, one against one, on a precomputed kernel. Only training needs scikit-learn."""

import warnings
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np

from vedute.errors import UsageError
from vedute.index.simd import kernel

# The kernel takes 8 bytes for each pair of references, and there is one machine for each pair of landmarks.
MOST_REFERENCES, MOST_CLASSES = 10_000, 2_000
TUNING_CLASSES = 45
TUNING_REFERENCES = 30  # of each class
FOLDS = 3
PENALTIES, GAMMAS = (10.0, 100.0, 1.0), (0.5, 0.125, 2.0)  # The first pair stands unless another does better.


def rbf(cosines: np.ndarray, gamma: float) -> np.ndarray:
    """exp(-γ |x - y|²) for vectors scaled to unit length."""
    return np.exp(2 * gamma * (cosines.astype(np.float64) - 1))


def check_size(references: int, classes: int) -> None:
    if references > MOST_REFERENCES or classes > MOST_CLASSES:
        raise UsageError(
            f"the SVM takes at most {MOST_REFERENCES:,} references of {MOST_CLASSES:,} landmarks, and the gallery has "
            f"{references:,} of {classes:,}: choose knn or nc, or compact the gallery"
        )


@dataclass(frozen=True, eq=False)
class Svm:
    """The L (L - 1) / 2 machines, as arrays. Class i beats j where its support vectors outweigh j's and the offset."""

    support: np.ndarray  # (s,) which references are support vectors
    classes: np.ndarray  # (s,) and their classes
    weights: np.ndarray  # (s, L) float32: each one's weight in the machine of its class against each other
    offsets: np.ndarray  # (L, L) float32, above the diagonal
    settings: np.ndarray  # (2,) float32: C and γ

    @classmethod
    def fit(cls, cosines: np.ndarray, labels: np.ndarray, settings: tuple[float, float] | None = None) -> Self:
        """`cosines` (n, n) are between the references, whose `labels` (n,) use every number from 0 to L - 1."""
        count = int(labels.max()) + 1
        penalty, gamma = settings or choose_settings(cosines, labels)
        chosen, offsets = np.array([penalty, gamma], np.float32), np.zeros((count, count), np.float32)
        if count == 1:
            return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, 1), np.float32), offsets, chosen)
        machine = _trained(rbf(cosines, gamma), labels, penalty)
        classes = labels[machine.support_].astype(np.int64)
        weights = np.zeros((len(classes), count), np.float32)
        # scikit-learn leaves out each vector's own class, and turns the signs round where there are just two.
        weights[np.arange(count) != classes[:, None]] = np.abs(machine.dual_coef_.T).ravel()
        offsets[np.triu_indices(count, 1)] = machine.intercept_ * (-1 if count == 2 else 1)
        return cls(machine.support_.astype(np.int64), classes, weights, offsets, chosen)

    def tally(self, cosines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a query's `cosines` (n,) with the references: each class's votes, and its summed margins, each (L,)."""
        values = rbf(cosines[self.support], float(self.settings[1])).astype(np.float32)
        return _tally(values, self.classes, self.weights, self.offsets)

    def rank(self, cosines: np.ndarray) -> np.ndarray:
        """All classes, by their votes, and then by their margins."""
        votes, margins = self.tally(cosines)
        return np.lexsort((-margins, -votes))


def choose_settings(cosines: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """C and γ, by cross-validation on the classes that have the most references."""
    counts = np.bincount(labels)
    largest = [label for label in np.argsort(-counts, kind="stable")[:TUNING_CLASSES] if counts[label] > 1]
    if len(largest) < 2:
        return PENALTIES[0], GAMMAS[0]
    members = [np.flatnonzero(labels == label)[:TUNING_REFERENCES] for label in largest]
    rows, folds = np.concatenate(members), np.concatenate([np.arange(len(some)) % FOLDS for some in members])

    def right(settings: tuple[float, float]) -> int:
        penalty, gamma = settings
        total = 0
        for fold in np.unique(folds):
            train, test = rows[folds != fold], rows[folds == fold]
            machine = _trained(rbf(cosines[np.ix_(train, train)], gamma), labels[train], penalty)
            total += np.sum(machine.predict(rbf(cosines[np.ix_(test, train)], gamma)) == labels[test])
        return total

    return max(product(PENALTIES, GAMMAS), key=right)


def _trained(gram: np.ndarray, labels: np.ndarray, penalty: float) -> Any:
    from sklearn.svm import SVC

    # A photo with no features has no cosine even with itself, and would then draw other landmarks' queries.
    np.fill_diagonal(gram, 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # It suspects a regression problem.
        return SVC(C=penalty, kernel="precomputed").fit(gram, labels)


@kernel
def _tally(
    values: np.ndarray, classes: np.ndarray, weights: np.ndarray, offsets: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    count = len(offsets)
    pull = np.zeros((count, count), np.float32)
    for vector in range(len(values)):
        own, weight, value = pull[classes[vector]], weights[vector], values[vector]
        for other in range(count):
            own[other] += value * weight[other]
    votes, margins = np.zeros(count, np.int64), np.zeros(count)
    for i in range(count):
        won, summed = 0, 0.0
        for j in range(i + 1, count):
            margin = pull[i, j] - pull[j, i] + offsets[i, j]
            won, summed = won + (margin > 0), summed + margin
            votes[j] += margin <= 0
            margins[j] -= margin
        votes[i] += won
        margins[i] += summed
    return votes, margins
