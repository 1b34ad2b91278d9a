"""What every search shares: its arguments are checked, and its queries are dealt out to threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from numbers import Real

import numpy as np

from vedute.errors import UsageError
from vedute.index.vectors import checked_count

Found = tuple[np.ndarray, np.ndarray]  # distances and ids, both (queries, k)


def ask(
    search: Callable[[np.ndarray, int, float], Found], queries: np.ndarray, k: int, effort: float, threads: int
) -> Found:
    k, threads = checked_count("k", k), checked_count("threads", threads)
    if not (isinstance(effort, (float, Real)) and effort > 0):
        raise UsageError(f"effort must be a number above 0, not {effort!r}")
    effort = float(min(effort, 1e30))
    if threads == 1 or len(queries) <= 1:
        return search(queries, k, effort)
    own, *others = np.array_split(queries, min(threads, len(queries), 4 * (os.cpu_count() or 1)))
    with ThreadPoolExecutor(len(others)) as pool:
        futures = [pool.submit(search, part, k, effort) for part in others]
        return stacked([search(own, k, effort), *(future.result() for future in futures)])


def stacked(parts: Iterable[Found]) -> Found:
    distances, ids = zip(*parts, strict=True)
    return np.concatenate(distances), np.concatenate(ids)
