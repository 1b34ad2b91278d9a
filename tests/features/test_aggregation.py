"""Words, phrases, VLAD and ASMK, on examples that are small enough to work by hand."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedute.features import asmk, phrases, vlad
from vedute.features.sift import Sift
from vedute.features.vocabulary import Vocabulary
from vedute.features.words import bag_of_words
from vedute.index.inverted import HistogramFile
from vedute.index.inverted_signatures import unpacked

WORDS = Vocabulary(np.array([[0, 0], [10, 0], [0, 10]], np.float32))


def sift(rows):
    """From rows of x, y, s and a descriptor of two values."""
    table = np.array(rows, np.float32).reshape(-1, 5)
    return Sift(table[:, :2], table[:, 2], np.zeros(len(table)), table[:, 3:].astype(np.uint8))


# Their words are 0, 1, 1 and 2. The gaps along the line are 4, 2 and 14.
PHOTO = sift([(0, 0, 2, 1, 1), (4, 0, 1, 9, 2), (6, 0, 1, 6, 0), (20, 0, 4, 4, 8)])


def test_definition_2():
    assert dict(bag_of_words(PHOTO, WORDS).tolist()) == {0: 0.25, 1: 0.5, 2: 0.25}


@pytest.mark.parametrize(
    ("scale_factor", "expected"),
    [
        (1, {}),
        (2, {(0, 1): 1 / 2, (1, 1): 1 / 2}),  # Both pairs lie exactly on the circle.
        (4, {(0, 1): 2 / 5, (1, 1): 1 / 5, (1, 2): 2 / 5}),
        (6, {(0, 1): 2 / 6, (1, 1): 1 / 6, (1, 2): 2 / 6, (0, 2): 1 / 6}),
    ],
)
def test_definition_3(scale_factor, expected):
    names = [(0, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 2)]
    histogram = phrases.bag_of_phrases(PHOTO, WORDS, scale_factor)
    assert {names[bin]: share for bin, share in histogram.tolist()} == pytest.approx(expected)


@pytest.mark.parametrize(("words", "dimensions"), [(100, 5050), (500, 125_250)])
def test_phrases_fill_the_papers_dimensions(words, dimensions):
    histogram = phrases.phrase_histogram(np.arange(words), np.column_stack(np.triu_indices(words)))
    assert np.array_equal(histogram["bin"], np.arange(dimensions))


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(1, 4)), max_size=30), st.integers(1, 6))
def test_neighbours_are_those_of_all_pairs(points, scale_factor):
    expected = [
        [m, n]
        for (m, a), (n, b) in combinations(enumerate(points), 2)
        if (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 <= (scale_factor * max(a[2], b[2])) ** 2
    ]
    found = phrases.neighbours(sift([(*point, 0, 0) for point in points]), scale_factor)
    assert sorted(np.sort(found).tolist()) == expected


def test_joined_histograms_intersect_by_their_weights():
    one, other = (
        phrases.joined(bag_of_words(p, WORDS), phrases.bag_of_phrases(p, WORDS), 0.2) for p in (PHOTO, PHOTO[:2])
    )
    assert HistogramFile.build([one]).similarities(other) == pytest.approx([0.8 * 0.75 + 0.2 * 0.5])


def test_vlad_normalises_each_words_residuals():
    descriptors = np.array([[1, 1], [2, 3], [10, -2]], np.float32)
    assert vlad.vlad(descriptors, WORDS) == pytest.approx(np.array([0.6, 0.8, 0, -1, 0, 0]) / 2**0.5)


def test_asmk_keeps_the_signs_of_summed_residuals_and_gives_a_query_five_words():
    vocabulary = Vocabulary(np.arange(0, 70, 10, dtype=np.float32)[:, None].repeat(64, 1))
    descriptors = np.array([[13] * 32 + [7] * 32, [9] * 32 + [11] * 32], np.float32)
    reference = asmk.aggregate(descriptors, vocabulary)
    assert reference["word"].tolist() == [1]
    assert unpacked(reference["bits"]).tolist() == [[1] * 32 + [-1] * 32]
    assert asmk.aggregate(descriptors, vocabulary, query=True)["word"].tolist() == [0, 1, 2, 3, 4]
