"""The k nearest neighbours and the nearest centre, each as a ranking of labels."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from vedute.gallery.vectors import Table

K = 5
Label = TypeVar("Label", bound=Hashable)


def rank_by_neighbours(labels: Sequence[Label], similarities: Sequence[float] | np.ndarray, k: int = K) -> list[Label]:
    """Rank the `labels` of a search's results, nearest first, by their votes among the first k.

    Equal votes go to the greater sum of similarity. Labels with no vote follow in the order of their nearest member.
    """
    votes = Counter(labels[:k])
    sums = dict.fromkeys(labels, 0.0)
    for label, similarity in zip(labels[:k], similarities[:k], strict=True):
        sums[label] += float(similarity)
    return sorted(sums, key=lambda label: (-votes[label], -sums[label]))


@dataclass(frozen=True)
class NearestCentre:
    centres: Table

    @classmethod
    def fit(cls, kind: type[Table], classes: Iterable[Sequence[np.ndarray]]) -> Self:
        """`classes` gives the vectors of class 0, then of class 1, and so on."""
        return cls(kind.build([kind.centre(vectors) for vectors in classes]))

    def rank(self, vector: np.ndarray) -> np.ndarray:
        """All classes, the best first."""
        return np.argsort(-self.centres.similarities(vector), kind="stable")
