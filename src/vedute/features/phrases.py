"""Bag-of-Phrases: Definition 3 of Rischka and Conrad (2014), alone and joined to the Bag-of-Words."""

import numpy as np

from vedute.features.sift import Sift
from vedute.features.vocabulary import Vocabulary
from vedute.features.words import relative_frequencies, words_of

SCALE_FACTOR = 2.0  # λ; the paper's best
MOST_WORDS = 65_000  # every phrase of so many words has a number below FIRST_WORD_BIN
FIRST_WORD_BIN = 1 << 31
PHRASE_WEIGHT = 0.5


def neighbours(features: Sift, scale_factor: float) -> np.ndarray:
    """Equation 4: each pair of points (m, n) that lie within max(λ s_m, λ s_n) of each other, once: (pairs, 2)."""
    from scipy.spatial import KDTree

    if len(features) < 2:
        return np.empty((0, 2), np.int64)
    scales = features.scales.astype(np.float64)
    within = KDTree(features.points).query_ball_point(features.points, scale_factor * scales, return_sorted=False)
    m, n = np.repeat(np.arange(len(within)), [len(found) for found in within]), np.concatenate(within)
    # The larger point's circle decides, so a pair is taken from that one's list.
    decides = (scales[m] > scales[n]) | ((scales[m] == scales[n]) & (m < n))
    return np.column_stack([m[decides], n[decides]])


def phrase_histogram(words: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Equation 5: the relative frequency of each phrase (w_j, w_k) with j ≤ k, in bin k (k + 1) / 2 + j."""
    j, k = np.sort(words[pairs], axis=1).T
    return relative_frequencies(k * (k + 1) // 2 + j)


def bag_of_phrases(features: Sift, vocabulary: Vocabulary, scale_factor: float = SCALE_FACTOR) -> np.ndarray:
    return phrase_histogram(words_of(features, vocabulary), neighbours(features, scale_factor))


def joined(words: np.ndarray, phrases: np.ndarray, weight: float = PHRASE_WEIGHT) -> np.ndarray:
    """One histogram, whose intersection with another is (1 - weight) x that of the words + weight x the phrases'."""
    both = np.concatenate([phrases, words])
    both["share"][: len(phrases)] *= weight
    both["share"][len(phrases) :] *= 1 - weight
    both["bin"][len(phrases) :] += FIRST_WORD_BIN
    return both
