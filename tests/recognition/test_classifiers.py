import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from vedute.errors import UsageError
from vedute.features.words import relative_frequencies
from vedute.gallery.vectors import DenseTable
from vedute.index.inverted import HistogramFile
from vedute.index.inverted_lists import greatest
from vedute.recognition import svm
from vedute.recognition.classifiers import NearestCentre, rank_by_neighbours
from vedute.recognition.svm import Svm


def photos(seed, classes, each=6, queries=5):
    """Sparse and dense histograms, and labels; the last `queries` have none."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(classes * each) % classes)
    habits = rng.dirichlet(np.ones(30) * 3, classes)[np.r_[labels, rng.integers(classes, size=queries)]]
    words = [rng.choice(30, 101 + 2 * at, p=habit) for at, habit in enumerate(habits)]
    dense = np.array([np.bincount(some, minlength=30) / len(some) for some in words])
    return [relative_frequencies(some) for some in words], dense, labels


@given(st.integers(0, 999), st.integers(2, 5))
def test_knn_votes_as_scikit_learn_does(seed, classes):
    sparse, dense, labels = photos(seed, classes)
    # Between histograms that add up to 1, intersection is 1 - half the Manhattan distance.
    votes = KNeighborsClassifier(5, metric="manhattan").fit(dense[:-5], labels).predict_proba(dense[-5:])
    file = HistogramFile.build(sparse[:-5])
    for query, expected in zip(sparse[-5:], votes, strict=True):
        order = greatest(similarities := file.similarities(query), len(labels))
        ranking = rank_by_neighbours(labels[order].tolist(), similarities[order])
        assert expected[ranking].tolist() == sorted(expected, reverse=True)


def test_knn_breaks_ties_by_similarity_and_ranks_the_unvoted_by_their_nearest():
    assert rank_by_neighbours(list("abccbedd"), [9, 8, 7, 6, 1, 1, 1, 1]) == list("cbaed")


@given(st.integers(0, 999), st.integers(2, 5))
def test_nearest_centre_ranks_by_intersection_with_the_mean(seed, classes):
    sparse, dense, labels = photos(seed, classes)
    members = [np.flatnonzero(labels == label) for label in range(classes)]
    centres = NearestCentroid().fit(dense[:-5], labels).centroids_
    by_intersection = NearestCentre.fit(HistogramFile, ([sparse[at] for at in some] for some in members))
    by_cosine = NearestCentre.fit(DenseTable, (dense[some] for some in members))
    assert np.array_equal(by_intersection.rank(sparse[-1]), np.argsort(-np.minimum(centres, dense[-1]).sum(axis=1)))
    assert np.array_equal(by_cosine.rank(dense[-1]), np.argsort(-normalize(centres) @ dense[-1]))


@given(st.integers(0, 999), st.integers(2, 6), st.sampled_from([1.0, 100.0]), st.sampled_from([0.5, 2.0]))
def test_the_svm_votes_as_scikit_learns_rbf_does(seed, classes, penalty, gamma):
    sparse, dense, labels = photos(seed, classes)
    file = HistogramFile.build(sparse[:-5])
    cosines = np.array([file.cosines(histogram) for histogram in sparse])
    ours = Svm.fit(cosines[:-5], labels, (penalty, gamma))
    theirs = SVC(C=penalty, gamma=gamma, decision_function_shape="ovo").fit(normalize(dense[:-5]), labels)
    decisions = theirs.decision_function(normalize(dense[-5:])).reshape(5, -1) * (-1 if classes == 2 else 1)
    for query, pairs in zip(cosines[-5:], decisions, strict=True):
        margins = np.zeros((classes, classes))
        margins[np.triu_indices(classes, 1)] = pairs
        margins -= margins.T
        votes, sums = ours.tally(query)
        assert sums == pytest.approx(margins.sum(axis=1), abs=0.01)
        if np.abs(pairs).min() > 0.01:  # beyond the solver's tolerance
            assert np.array_equal(votes, (margins > 0).sum(axis=1))
            assert votes[ours.rank(query)].tolist() == sorted(votes, reverse=True)


def test_featureless_references_draw_no_queries():
    cosines = np.zeros((8, 8))
    cosines[:5, :5] = 0.1 + 0.9 * np.eye(5)
    machine = Svm.fit(cosines, np.repeat([0, 1], [5, 3]), (10, 0.5))
    assert machine.rank(np.repeat([0.1, 0], [5, 3])).tolist() == [0, 1]


def test_cross_validation_chooses_as_scikit_learns_grid_search_does():
    angles, labels = np.linspace(0, 2 * np.pi, 60, endpoint=False), np.arange(60) // 15 % 2
    folds = PredefinedSplit(np.arange(60) % svm.FOLDS)
    search = GridSearchCV(SVC(), {"C": svm.PENALTIES, "gamma": svm.GAMMAS}, cv=folds)
    best = search.fit(np.column_stack([np.cos(angles), np.sin(angles)]), labels).best_params_
    chosen = svm.choose_settings(np.cos(angles - angles[:, None]), labels)
    assert chosen == (best["C"], best["gamma"]) != (svm.PENALTIES[0], svm.GAMMAS[0])


def test_cross_validation_takes_at_most_45_landmarks(monkeypatch):
    seen, trained = set(), svm._trained
    monkeypatch.setattr(svm, "_trained", lambda gram, labels, c: seen.update(labels) or trained(gram, labels, c))
    labels = np.repeat(np.arange(60), [2] * 15 + [3] * 45)
    svm.choose_settings(np.eye(len(labels)), labels)
    assert seen == set(range(15, 60))


def test_the_svm_refuses_a_gallery_that_is_too_large():
    with pytest.raises(UsageError, match="choose knn or nc"):
        svm.check_size(10_001, 50)
