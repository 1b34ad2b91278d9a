"""What effort 1 means for one segment: measured on its own vectors, because no constant suits all data."""

from collections.abc import Callable

import numpy as np

from vedute.index.divided import USUAL_K, Budget, Divided, spare_factor
from vedute.index.vectors import squares

QUERIES = 256
# A stored vector often has near copies, which are easy to find, and a real query may have none. So what it takes to
# find a stored vector's farther neighbours stands for what it takes to find a query's nearest.
DEPTH = 100
CELL_RECALL = {USUAL_K: 0.98, DEPTH: 0.96}  # for each k
CODE_RECALL = 0.996  # of what the visited cells hold
CLUMP = 0.5  # a cell this much nearer than its rivals, in squared distance, holds near copies of the query
MARGIN = 1.5  # for a measure that rests on few queries, each of which finds all of a clump or none


def needs(
    segment: Divided, queries: np.ndarray, points: np.ndarray, centres: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """The anchor, reach and number of spare candidates for `USUAL_K` neighbours.

    `queries` are some of the stored vectors, and `points` their projections.
    """
    apart = squares(points)[:, None] + (squares(centres) + penalties) - 2 * points @ centres.T
    ordered, rival = np.sort(apart, axis=1).astype(np.float64), min(15, len(centres) // 12)
    # With this reach, a typical query visits six times as many cells as its anchor.
    reach = float(np.clip(np.median(ordered[:, 6 * rival] / np.maximum(ordered[:, rival], 1e-37)) - 1, 0, 0.5))
    found = np.array(_enough(segment, queries, reach, segment.most))
    clumps = apart < CLUMP * ordered[:, rival, None]
    if (clumped := clumps.any(axis=1)).mean() > 0.5:
        # Where most vectors lie in clumps, a query may belong to none. Take some clumps out, and ask for them.
        gone = np.logical_or.accumulate(clumps[clumped])
        if count := np.count_nonzero(gone @ segment.sizes < len(segment) / 3):
            rest = segment.without(gone[count - 1].repeat(segment.sizes))
            found = np.maximum(found, MARGIN * np.array(_enough(rest, queries[clumped][:count], reach, segment.most)))
    anchor, spare = found
    return np.array([anchor, reach, spare], np.float32)


def _least(start: float, end: float, enough: Callable[[int], bool]) -> int:
    while start < end and not enough(round(start)):
        start = max(start + 1, 1.25 * start)
    return round(min(start, end))


def _recall(found: np.ndarray, truth: np.ndarray) -> float:
    # A query that lies in a heap of copies of itself is right whatever is returned.
    telling = truth[:, -1] > truth[:, 0]
    return float(np.mean((found <= truth[:, -1:])[telling])) if telling.any() else 1.0


def _enough(segment: Divided, queries: np.ndarray, reach: float, most: Callable[[int, int], int]) -> tuple[int, int]:
    """The least anchor, and then the fewest spare candidates, that reach the goals."""
    cells, count = len(segment.sizes), len(segment)

    def found(k: int, anchor: int, keep: int) -> np.ndarray:
        budget = Budget(anchor, reach, most(anchor, k), min(keep, count))
        return segment.search_within(queries, min(k, count), budget)[0]

    # Visit every cell, and re-rank more until that finds nothing new.
    plenty = 4 * DEPTH
    rough = found(DEPTH, cells, plenty)
    while _recall(rough, truth := found(DEPTH, cells, 4 * plenty)) < 0.998:
        plenty, rough = 4 * plenty, truth

    def enough_cells(anchor: int) -> bool:
        return all(_recall(found(k, anchor, plenty), truth[:, :k]) >= goal for k, goal in CELL_RECALL.items())

    anchor = _least(2, cells, enough_cells)
    attainable = found(DEPTH, anchor, plenty)

    def enough_candidates(spare: int) -> bool:
        results = ((k, found(k, anchor, k + round(spare * spare_factor(k)))) for k in CELL_RECALL)
        return all(_recall(result, attainable[:, :k]) >= CODE_RECALL for k, result in results)

    return anchor, _least(USUAL_K, plenty, enough_candidates)
