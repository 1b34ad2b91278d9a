"""The smallest values of a buffer, found by counting in vector registers: no heap, and few branches to mispredict.

Each buffer has room for 16 values past those in use.
"""

import numpy as np

from vedute.index.simd import LANES, append, below, first, inner, least, load, ones, smaller, splat, store

INFINITY = np.float32(np.inf)


@inner
def _count_below(values: np.ndarray, count: int, limit: float) -> int:
    found = 0
    for at in range(0, count, LANES):
        found += ones(below(load(values, at), limit))
    return found


@inner
def bracket(values: np.ndarray, count: int, keep: int, spare: int) -> tuple[np.float32, np.float32]:
    """Two limits, `low` ≤ `high`, for the first `count` of `values`.

    If they are equal, `keep` to `keep + spare` values lie below them. Else the values from `low` to below `high` are
    tied for the last places.
    """
    if count <= keep + spare:
        return INFINITY, INFINITY
    store(values, count, splat(INFINITY))
    lowest = negated = splat(INFINITY)
    for at in range(0, count, LANES):
        some = load(values, at)
        lowest = smaller(lowest, some)
        negated = smaller(negated, first(splat(0.0) - some, count - at, INFINITY))
    low, high = least(lowest), min(-least(negated), np.float32(3e38))
    high += np.float32(1e-6) * abs(high) + np.float32(1e-37)
    while True:
        middle = low * np.float32(0.5) + high * np.float32(0.5)
        if not low < middle < high:
            return low, high
        found = _count_below(values, count, middle)
        if np.uint64(found - keep) <= np.uint64(spare):
            return middle, middle
        low, high = (middle, high) if found < keep else (low, middle)


@inner
def cut(values: np.ndarray, labels: np.ndarray, count: int, keep: int, spare: int) -> tuple[int, np.float32]:
    """Pack the smallest `keep` to `keep + spare` values and their labels at the front, in their order.

    Returns how many there are, and a limit that any value must be below to displace one.
    """
    low, high = bracket(values, count, keep, spare)
    if count <= keep + spare:
        return count, low
    kept = 0
    if low == high:
        for at in range(0, count, LANES):
            some, names = load(values, at), load(labels, at)
            marks = below(some, low)
            append(values, kept, some, marks)
            append(labels, kept, names, marks)
            kept += ones(marks)
        return kept, low
    tied = keep - _count_below(values, count, low)
    for at in range(count):
        if values[at] < low or (values[at] < high and tied > 0):
            tied -= values[at] >= low
            values[kept], labels[kept] = values[at], labels[at]
            kept += 1
    return kept, low


@inner
def rank(values: np.ndarray, count: int, at: int) -> int:
    """The place of values[at] in a stable sort of the first `count`, which infinity must follow."""
    value, place = values[at], 0
    for start in range(0, count, LANES):
        some = load(values, start)
        earlier = (1 << min(max(at - start, 0), LANES)) - 1
        place += ones(below(some, value) | (earlier & ~below(splat(0.0) - some, -value)))
    return place
