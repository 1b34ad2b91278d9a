"""What every search shares: its arguments are checked, and its queries are dealt out to threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from numbers import Real

import numpy as np

from vedute.errors import UsageError
from vedute.index.vectors import checked_count

Found = tuple[np.ndarray, np.ndarray]  # distances and ids, both (queries, k)
MOST_THREADS = 4 * (os.cpu_count() or 1)


def ask(
    search: Callable[[np.ndarray, int, float], Found], queries: np.ndarray, k: int, effort: float, threads: int
) -> Found:
    k, threads = checked_count("k", k), checked_count("threads", threads)
    if not (isinstance(effort, (float, Real)) and effort > 0):
        raise UsageError(f"effort must be a number above 0, not {effort!r}")
    effort = float(min(effort, 1e30))
    if threads == 1 or len(queries) <= 1:
        return search(queries, k, effort)
    own, *others = np.array_split(queries, min(threads, len(queries), MOST_THREADS))
    futures = [_pool(os.getpid()).submit(search, part, k, effort) for part in others]
    return stacked([search(own, k, effort), *(future.result() for future in futures)])


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Kept, since starting a thread takes as long as fifty queries. A forked `process` inherits no threads."""
    return ThreadPoolExecutor(MOST_THREADS, "vedute-search")


def stacked(parts: Iterable[Found]) -> Found:
    distances, ids = zip(*parts, strict=True)
    return np.concatenate(distances), np.concatenate(ids)
