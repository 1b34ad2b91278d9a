"""ASMK* (Tolias, Avrithis and Jégou, 2013): for each word, the signs of the sum of its features' residuals."""

import numpy as np

from vedute.features.vocabulary import Vocabulary
from vedute.index.inverted_signatures import signatures

WORDS_A_QUERY_FEATURE = 5  # A feature near the edge of a cell still finds its match, at no cost in storage.


def aggregate(descriptors: np.ndarray, vocabulary: Vocabulary, query: bool = False) -> np.ndarray:
    """The signatures of whitened `descriptors` (P, 64)."""
    words = vocabulary.nearest(descriptors, WORDS_A_QUERY_FEATURE if query else 1)
    return signatures(*vocabulary.residuals(descriptors, words))
