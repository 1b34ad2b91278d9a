"""The last step of a search: exact distances to the candidates, from the stored vectors."""

import numpy as np

from vedute.index.coding import stored, widen
from vedute.index.layout import LANES, MOST_SORTED
from vedute.index.selection import INFINITY, cut, rank
from vedute.index.simd import (
    LEAD,
    inner,
    kernel,
    load,
    prefetch,
    splat,
    store,
    total,
)


@inner
def _distance(
    point: np.ndarray, data: np.ndarray, size: int, width: int, row: int, cosine: bool, spare: np.ndarray
) -> float:
    """From a widened query, which for cosine has unit length, to a stored row."""
    shrink = np.float32(1)
    if cosine:
        product = square = splat(0.0)
        for at in range(0, width, LANES):
            some = stored(data, size, width, row, at, spare)
            product, square = product + some * load(point, at), square + some * some
        length = total(square)
        if length == 0:
            return 1
        shrink /= np.sqrt(length)
        distance = 1 - total(product) * shrink
        # Near zero that subtraction leaves only rounding, and half the squared chord is the same distance.
        if not distance < 0.01:
            return min(distance, 2)
    square = splat(0.0)
    for at in range(0, width, LANES):
        some = stored(data, size, width, row, at, spare) * splat(shrink) - load(point, at)
        square = square + some * some
    return total(square) / 2 if cosine else total(square)


@kernel
def rerank(
    queries: np.ndarray,
    cosine: bool,
    data: np.ndarray,
    size: int,
    ids: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    found: np.ndarray,
    found_ids: np.ndarray,
) -> bool:
    """Fill `found` and `found_ids` (queries, k) with the nearest candidates.

    False if any query has fewer than k: its first distance is then NaN.
    """
    width, k, raw = queries.shape[1], found.shape[1], queries.reshape(-1).view(np.uint8)
    point, spare = np.empty(width + LANES, np.float32), np.empty(4 * LANES, np.uint8)
    exact, length = np.empty(rows.shape[1], np.float32), width * size
    lead = 1 + LEAD // length
    next_query = next_at = waiting = 0
    complete = True
    for query in range(len(queries)):
        widen(raw, 4, width, query, cosine, point, spare)
        mine, count, sound = rows[query], counts[query], True
        for at in range(count):
            while waiting < lead and next_query < len(queries):
                if next_at >= counts[next_query]:
                    next_query, next_at = next_query + 1, 0
                    continue
                row = rows[next_query, next_at]
                for byte in range(0, length, 64):
                    prefetch(data, row * length + byte)
                prefetch(data, (row + 1) * length - 1)
                prefetch(ids, row)
                next_at, waiting = next_at + 1, waiting + 1
            waiting -= 1
            exact[at] = _distance(point, data, size, width, mine[at], cosine, spare)
            sound &= exact[at] < INFINITY
        if not sound or cut(exact, mine, count, k, 0)[0] < k:
            found[query, 0], complete = np.nan, False
            continue
        store(exact, k, splat(INFINITY))
        for at in range(k):
            place = rank(exact, k, at) if k <= MOST_SORTED else at
            found[query, place], found_ids[query, place] = exact[at], ids[mine[at]]
    return complete
