"""One ordered, bounded map."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")

# Items in hand for each worker: enough to ride out a slow photo, few enough to bound memory.
AHEAD = 4


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, on one thread a core. `items` is read only a little ahead of the results."""
    workers = cores()
    pool = ThreadPoolExecutor(workers, thread_name_prefix="vedute")
    pending: deque[Future[R]] = deque()
    try:
        # BLAS's own threads would spin on the cores that the workers need.
        with threadpool_limits(1, user_api="blas"):
            for item in items:
                pending.append(pool.submit(function, item))
                while pending and (len(pending) >= AHEAD * workers or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
