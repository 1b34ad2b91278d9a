import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from vedute.features.words import relative_frequencies
from vedute.index.inverted import HISTOGRAM, HistogramFile
from vedute.index.inverted_lists import ROWS_A_BLOCK, greatest
from vedute.index.inverted_signatures import SignatureFile, signatures, unpacked

WORDS = st.lists(st.integers(0, 11), max_size=20)


def dense(words):
    return np.bincount(words, minlength=12) / max(1, len(words))


@given(st.lists(WORDS, min_size=1, max_size=20), WORDS, st.sampled_from([1, 300_000_000]), st.sampled_from([1, 11]))
def test_histograms_compare_as_dense_ones_do(photos, query, spacing, copies):
    photos = photos * copies
    file = HistogramFile.build([relative_frequencies(np.array(words, int) * spacing) for words in photos])
    asked, matrix = relative_frequencies(np.array(query, int) * spacing), np.array([dense(words) for words in photos])
    assert file.similarities(asked) == pytest.approx(np.minimum(matrix, dense(query)).sum(axis=1), abs=1e-6)
    assert file.cosines(asked) == pytest.approx(cosine_similarity([dense(query)], matrix)[0], abs=1e-6)


def test_rows_beyond_the_first_block_keep_their_numbers():
    rows = np.zeros((ROWS_A_BLOCK + 50, 1), HISTOGRAM)
    rows["bin"][:, 0], rows["share"] = np.arange(len(rows)) % 1000, 1
    similarities = HistogramFile.build(list(rows)).similarities(rows[550])
    assert np.flatnonzero(similarities).tolist() == list(range(550, len(rows), 1000))


@given(st.integers(0, 999), st.integers(1, 8))
def test_signatures_score_by_the_selective_kernel(seed, count):
    rng = np.random.default_rng(seed)
    base = rng.normal(size=(10, 64))
    signs = np.sign(base + rng.normal(size=(count + 1, 10, 64)) * rng.choice([0.3, 30], size=(count + 1, 10, 1)))
    has = rng.random((count + 1, 10)) < 0.5
    query, *rows = (signatures(np.flatnonzero(mask), values[mask]) for mask, values in zip(has, signs, strict=True))
    by_word = np.maximum((signs[1:] * signs[0]).mean(axis=2), 0) ** 3 * has[1:] * has[0]
    expected = by_word.sum(axis=1) / np.sqrt(np.maximum(has[1:].sum(axis=1) * has[0].sum(), 1))
    assert SignatureFile.build(rows).similarities(query) == pytest.approx(expected, abs=1e-6)


def test_the_centre_of_signatures_is_their_majority():
    values = np.sign(np.random.default_rng(0).normal(size=(3, 1, 64)))
    centre = SignatureFile.centre([signatures(np.array([7]), one) for one in values])
    assert centre["word"].tolist() == [7]
    assert np.array_equal(unpacked(centre["bits"]), np.sign(values.sum(axis=0)))


@given(st.lists(st.integers(0, 5)), st.integers(0, 8))
def test_the_greatest_are_those_of_a_stable_sort(values, k):
    assert greatest(np.array(values), k).tolist() == sorted(range(len(values)), key=lambda at: -values[at])[:k]
