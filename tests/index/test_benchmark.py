"""The benchmark's readers and scores, on which the documented figures rest."""

import numpy as np
import pytest

from benchmarks.index.datasets import VectorSet, from_file
from benchmarks.index.measure import Trial, recall, sweep
from benchmarks.index.poster import average_precision


def test_a_texmex_set_takes_its_queries_from_the_file_beside_it(tmp_path):
    rows = np.arange(60, dtype=np.float32).reshape(20, 3)
    lines = np.column_stack([np.full(20, 3, np.int32).view(np.float32), rows])
    lines.tofile(tmp_path / "toy_base.fvecs")
    alone = from_file(tmp_path / "toy_base.fvecs")
    assert np.array_equal(alone.base, rows[:18]) and np.array_equal(alone.queries, rows[18:])
    lines[:5].tofile(tmp_path / "toy_query.fvecs")
    paired = from_file(tmp_path / "toy_base.fvecs")
    assert np.array_equal(paired.base, rows) and np.array_equal(paired.queries, rows[:5])


@pytest.mark.parametrize(("ids", "share"), [([0, 1], 1), ([2, 0], 1), ([0, 3], 0.5), ([0, 0], 0.5), ([0, -1], 0.5)])
def test_recall_accepts_ties_and_refuses_repeats_and_padding(ids, share):
    vectors = VectorSet("line", "l2", np.array([[1.0], [2], [-2], [3], [2]]), np.zeros((1, 1)))
    assert recall(vectors, np.array([[1.0, 4]]), np.array([ids])) == share


def test_a_sweep_finds_the_least_effort_for_each_goal():
    trials = sweep(lambda effort: Trial("", effort, None, 1 - 0.5 / effort, 0), 1.0)
    efforts = {trial.goal: trial.effort for trial in trials if trial.goal}
    assert 10 <= efforts[0.95] < 10.3 and 50 <= efforts[0.99] < 51.5


def test_average_precision_is_that_of_the_holidays_protocol():
    assert average_precision(np.array([7, 5, 9]), [7, 9]) == pytest.approx(0.7917, abs=1e-4)
    assert average_precision(np.array([7, 5]), [7, 9]) == 0.5
