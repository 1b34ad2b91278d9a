"""Each score on an example that is worked by hand, and against scikit-learn where it has the same."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score, precision_recall_curve

from vedute.atlas import Landmark
from vedute.evaluation import OVERALL, Outcome, Prediction, Query, mistakes, score, score_suites
from vedute.evaluation.report import precision_recall, shares_named
from vedute.evaluation.scores import MEASURES, reliability
from vedute.gallery import Label
from vedute.recognition.results import Guess, Result

KNOWN = "abc"


def marked(truth, ranking):
    """Candidates of 0.8 or more are sighted."""
    candidates = [Guess(Landmark(id, id.upper()), sure, "gallery").candidate((1, 1)) for id, sure in ranking.items()]
    result = Result(None, None, [found for found in candidates if found.confidence >= 0.8], candidates)
    return Prediction.of(result, lambda id: id == truth)


def outcome(photo, truth, ranking, left_out=None, suite=None):
    query = Query(Path(photo), (Label(truth),) if truth else (), suite)
    known = (truth,) if truth and truth in KNOWN else ()
    return Outcome(query, known, marked(truth, ranking), left_out and marked(truth, left_out))


EXAMPLE = [
    outcome("1", "a", {"a": 0.99, "b": 0.1}, {"b": 0.15}, "x"),  # right
    outcome("2", None, {"c": 0.95}, suite="y"),  # a false sighting
    outcome("3", "b", {"b": 0.91, "c": 0.82}, {"c": 0.85}, "x"),  # right, with a second name; named as a stranger
    outcome("4", "c", {"a": 0.87, "b": 0.2, "c": 0.1}, {"a": 0.88}, "x"),  # wrong; named as a stranger
    outcome("5", "z", {"a": 0.83}, suite="y"),  # an unknown landmark, named
    outcome("6", "a", {"a": 0.55}, {"c": 0.12}, "x"),  # first, but refused
    outcome("7", "c", {"a": 0.25, "b": 0.2}, {"a": 0.22}, "x"),  # not ranked
    outcome("8", None, {"b": 0.05}, suite="y"),
    outcome("9", None, {}, suite="y"),
    Outcome(Query(Path("10"), (Label("a"),), "x"), error="no such file"),
]


def test_the_worked_example():
    # The gap between summed confidence and summed rightness, in each bin.
    gaps = [0.99 + 0.95 + 0.91 - 2, 0.87 + 0.83, 1 - 0.55, 0.25, 0.05]
    assert asdict(score(EXAMPLE)) == pytest.approx(
        {
            "queries": 9,
            "known": 5,
            "unknown": 1,
            "none": 3,
            "strangers": 6,
            "unreadable": 1,
            "coverage": 5 / 6,
            "top1": 3 / 5,
            "map": (1 + 1 + 1 / 3 + 1 + 0) / 5,
            "gap": (1 / 1 + 2 / 3 + 3 / 6) / 6,
            "answered_right": 2 / 5,
            "precision": 2 / 3,
            "precision_overall": 2 / 5,
            "false_none": 1 / 3,
            "false_strangers": 3 / 6,
            "second_wrong": 1 / 5,
            "calibration_error": sum(gaps) / 8,
            "calibration_error_with_strangers": (sum(gaps) + 0.15 + 0.85 + 0.88 + 0.12 + 0.22) / 13,
        }
    )


def test_each_suite_is_scored_alone_and_without_what_does_not_bear_on_it():
    suites = score_suites(EXAMPLE)
    assert list(suites) == ["x", "y", OVERALL]
    assert (suites["x"].gap, suites["x"].false_none) == (pytest.approx((1 + 1 + 3 / 4) / 5), None)
    assert (suites["y"].top1, suites["y"].coverage, suites["y"].false_strangers) == (None, 0, 1)
    assert suites[OVERALL] == score(EXAMPLE)
    assert {getattr(score([]), key) for key in MEASURES} == {None}


@given(st.permutations(EXAMPLE))
def test_the_order_of_the_queries_does_not_matter(shuffled):
    assert asdict(score(shuffled)) == pytest.approx(asdict(score(EXAMPLE)))


def test_gap_breaks_ties_by_name_as_the_challenge_does():
    right, wrong = outcome("1", "a", {"a": 0.5}), outcome("2", None, {"a": 0.5})
    assert score([wrong, right]).gap == 1
    assert score([replace(right, query=replace(right.query, photo=Path("3"))), wrong]).gap == 1 / 2


@given(st.dictionaries(st.integers(0, 1000), st.booleans(), min_size=1).filter(lambda found: any(found.values())))
def test_gap_and_the_curve_agree_with_scikit_learn(answers):
    outcomes = [outcome(str(sure), "a", {"a" if right else "b": sure / 1000}) for sure, right in answers.items()]
    right, confidences = list(answers.values()), list(answers)
    assert score(outcomes).gap == pytest.approx(average_precision_score(right, confidences) * np.mean(right))
    precision, recall, _ = precision_recall_curve(right, confidences)
    expected = np.column_stack([recall * np.mean(right), precision])[-2::-1]
    np.testing.assert_allclose(precision_recall([o.asked for o in outcomes], 0.8).points, expected)


def test_the_curves_at_the_threshold():
    known = [o.asked for o in EXAMPLE if o.truth]
    assert precision_recall(known, 0.87).current.tolist() == [2 / 5, 2 / 3]
    assert precision_recall(known, 1).current is None
    assert shares_named(known)[[0, 55, 56, 100], 1].tolist() == [1, 4 / 5, 3 / 5, 0]
    assert shares_named(known, rightly=True)[[0, 55, 56, 100], 1].tolist() == [3 / 5, 3 / 5, 2 / 5, 0]


def test_a_confidence_on_an_edge_is_in_the_bin_above_and_one_in_the_last():
    bins = reliability(marked("a", {"a": sure}) for sure in (0, 0.3, 0.7, 0.9, 1))
    assert [(bin.low, bin.count) for bin in bins] == [(0, 1), (0.3, 1), (0.7, 1), (0.9, 2)]


def test_mistakes_come_worst_first():
    def listed(found):
        return [(mistake.outcome.query.photo.name, mistake.answer.id) for mistake in found]

    assert listed(mistakes.wrong_names(EXAMPLE)) == [("2", "c"), ("4", "a"), ("5", "a"), ("3", "c")]
    assert listed(mistakes.named_strangers(EXAMPLE)) == [("4", "a"), ("3", "c")]
    assert listed(mistakes.refusals(EXAMPLE)) == [("7", "a"), ("6", "a")]
    assert [(c.truth, c.taken_for.id, c.photos, c.named) for c in mistakes.confusions(EXAMPLE)] == [("c", "a", 2, 1)]
