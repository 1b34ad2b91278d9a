"""One ordered, bounded map, over this machine's threads or a Dask cluster's."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from threadpoolctl import threadpool_limits

T = TypeVar("T")
R = TypeVar("R")

# Items in hand for each worker: enough to ride out a slow photo, few enough to bound memory.
AHEAD = 4


@dataclass(frozen=True)
class Ready(Generic[R]):
    """An item that needs no work: its `value` takes its place among the results."""

    value: R

    def done(self) -> bool:
        return True

    def result(self) -> R:
        return self.value


class Pending(Protocol):
    def done(self) -> bool: ...
    def result(self) -> Any: ...


class Pool(Protocol):
    def size(self) -> int:
        """How many items it works on at once."""

    def submit(self, function: Callable[[Any], Any], item: Any, /) -> Pending: ...


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    function: Callable[[T], R], items: Iterable[T | Ready[R]], scheduler: str | None = None
) -> Generator[R, None, None]:
    """Like `map`, on one thread a core. `items` is read only a little ahead of the results.

    With the address of a Dask `scheduler`, its workers do the work, and are sent `function` and the items.
    """
    pending: deque[Pending] = deque()
    with _pool(scheduler) as pool:
        for item in items:
            pending.append(item if isinstance(item, Ready) else pool.submit(function, item))
            while pending and (pending[0].done() or len(pending) >= AHEAD * pool.size()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _pool(scheduler: str | None) -> AbstractContextManager[Pool]:
    if scheduler is None:
        return _threads()
    from vedute.cluster import connected

    return connected(scheduler)


class _Threads(ThreadPoolExecutor):
    def __init__(self) -> None:
        self._size = cores()
        super().__init__(self._size, thread_name_prefix="vedute")

    def size(self) -> int:
        return self._size


@contextmanager
def _threads() -> Iterator[Pool]:
    pool = _Threads()
    try:
        with one_blas_thread:
            yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class _OneBlasThread:
    """BLAS's own threads would spin on the cores that the workers need. The limit holds until its last user leaves."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._limit = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(threadpool_limits(1, user_api="blas"))
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


one_blas_thread = _OneBlasThread()
