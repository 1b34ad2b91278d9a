import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from vedute.features.vocabulary import Vocabulary, sample_size


@given(st.integers(0, 999), st.integers(0, 50), st.integers(1, 300), st.integers(1, 5))
def test_the_nearest_words_are_those_of_brute_force(seed, count, words, k):
    rng = np.random.default_rng(seed)
    descriptors, centres = rng.integers(256, size=(count, 16), dtype=np.uint8), rng.integers(256, size=(words, 16))
    distances = cdist(descriptors, centres)
    found = Vocabulary(centres.astype(np.float32)).nearest(descriptors, k)
    assert np.array_equal(np.take_along_axis(distances, found, 1), np.sort(distances)[:, :k])


def test_k_means_is_as_tight_as_scikit_learns():
    points = np.random.default_rng(0).normal(size=(3000, 8)).astype(np.float32)
    inertia = cdist(points, Vocabulary.learn(points, 100).centres, "sqeuclidean").min(axis=1).sum()
    assert inertia < 1.06 * KMeans(100, random_state=0).fit(points).inertia_


def test_learning_reads_a_bounded_sample(monkeypatch):
    seen, nearest = [], Vocabulary.nearest
    monkeypatch.setattr(Vocabulary, "nearest", lambda self, some, k: seen.append(len(some)) or nearest(self, some, k))
    Vocabulary.learn(np.random.default_rng(0).random((200_000, 2), np.float32), 4)
    assert set(seen) == {sample_size(4)} == {50_000}


def test_few_descriptors_give_few_words():
    sizes = [len(Vocabulary.learn(np.ones((count, 4), np.float32), 100)) for count in (0, 3, 80)]
    assert sizes == [1, 1, 10]
