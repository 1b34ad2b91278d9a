"""The check of labels, on vectors whose faults are planted."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vedute.evaluation.likeness import SAMPLE, find_faults
from vedute.models import unit


def gallery(sizes, seed=0):
    """References of one landmark have a cosine of about 0.8, and others of about 0."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    vectors = unit(rng.normal(size=(len(sizes), 512)))[labels] + 0.5 * unit(rng.normal(size=(len(labels), 512)))
    return unit(vectors).astype(np.float16), labels


@given(st.lists(st.integers(1, 9), min_size=1, max_size=8), st.integers(0, 99))
def test_sound_labels_raise_no_doubt(sizes, seed):
    assert find_faults(*gallery(sizes, seed)) == ([], [])


def test_two_wrong_labels_that_agree_do_not_vouch_for_each_other():
    vectors, labels = gallery([6, 3 * SAMPLE, 6])
    labels[[0, 1]] = 2
    labels[2] = 1
    doubts, pairs = find_faults(vectors, labels)
    assert ({(doubt.row, doubt.other) for doubt in doubts}, pairs) == ({(0, 0), (1, 0), (2, 0)}, [])


def test_a_photo_of_nothing_known_is_listed_without_a_suggestion():
    vectors, labels = gallery([5, 5, 1])
    labels[-1] = 0
    assert [(doubt.row, doubt.other) for doubt in find_faults(vectors, labels)[0]] == [(10, None)]


def test_one_landmark_under_two_names_is_one_finding_unless_they_are_part_and_whole():
    vectors, labels = gallery([8, 5])
    labels[:3] = 2
    doubts, pairs = find_faults(vectors, labels)
    assert (doubts, [pair[:2] for pair in pairs]) == ([], [(2, 0)])
    assert find_faults(vectors, labels, lambda a, b: {a, b} == {0, 2}) == ([], [])
