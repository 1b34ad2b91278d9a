"""Bag-of-Words: Definition 2 of Rischka and Conrad (2014)."""

import numpy as np

from vedute.features.sift import Sift
from vedute.features.vocabulary import Vocabulary
from vedute.index.inverted import HISTOGRAM


def relative_frequencies(bins: np.ndarray) -> np.ndarray:
    """The sparse histogram of `bins`, whose shares add up to 1. It is empty where `bins` is."""
    used, counts = np.unique(bins, return_counts=True)
    histogram = np.empty(len(used), HISTOGRAM)
    histogram["bin"], histogram["share"] = used, counts / max(1, len(bins))
    return histogram


def words_of(features: Sift, vocabulary: Vocabulary) -> np.ndarray:
    """Equation 2: w_p, the word whose centre is nearest to each point's descriptor, (P,)."""
    return vocabulary.nearest(features.descriptors)[:, 0]


def bag_of_words(features: Sift, vocabulary: Vocabulary) -> np.ndarray:
    """Equation 3: f_j is the share of the P points whose word is j."""
    return relative_frequencies(words_of(features, vocabulary))
