import threading
from itertools import count, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info, threadpool_limits

from vedute import parallel
from vedute.parallel import AHEAD, Ready, cores, ordered_map


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@given(st.lists(st.tuples(st.integers(), st.booleans())))
def test_results_come_in_input_order_and_ready_items_skip_the_work(items):
    found = ordered_map(lambda x: x * 2, [Ready(x) if ready else x for x, ready in items])
    assert list(found) == [x if ready else x * 2 for x, ready in items]


def test_a_slow_item_keeps_its_place_while_the_next_is_worked_on(monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    second_done = threading.Event()

    def work(number):
        assert number or second_done.wait(120)
        second_done.set()
        return number

    assert list(ordered_map(work, range(2))) == [0, 1]


def test_an_endless_input_is_read_only_a_little_ahead():
    source = count()
    assert list(islice(ordered_map(abs, source), 100)) == list(range(100))
    assert next(source) <= 100 + AHEAD * cores()


def test_an_error_comes_after_the_results_before_it():
    found = ordered_map(lambda x: 6 // x, [1, 2, 0, 3])
    assert [next(found), next(found)] == [6, 3]
    with pytest.raises(ZeroDivisionError):
        next(found)


def test_blas_has_one_thread_until_the_last_of_two_maps_ends():
    np.ones((2, 2)) @ np.ones(2)
    with threadpool_limits(2, user_api="blas"):
        before = blas_threads()
        first, second = ordered_map(abs, count()), ordered_map(abs, count())
        next(first), next(second)
        first.close()
        assert blas_threads() <= {1}
        second.close()
        assert blas_threads() == before
