"""The permutation prefix index (Esuli, 2009; after Chávez, Figueroa and Navarro), a baseline of the poster."""

import faiss
import numpy as np

PIVOTS, PREFIX, INDEXES = 100, 6, 4


def keys(rows: np.ndarray, pivots: np.ndarray) -> np.ndarray:
    """Each row's nearest pivots, in order, as the digits of one number: sorted keys are the prefix tree's leaves."""
    return faiss.knn(rows, pivots, PREFIX)[1] @ PIVOTS ** np.arange(PREFIX)[::-1]


def build(rows: np.ndarray) -> dict[str, np.ndarray]:
    pivots = rows[np.random.default_rng(0).choice(len(rows), (INDEXES, PIVOTS), replace=False)]
    every = np.stack([keys(rows, some) for some in pivots])
    return {"pivots": pivots, "order": np.argsort(every, axis=1), "keys": np.sort(every, axis=1), "rows": rows}


def members(ordered: np.ndarray, key: int, least: int) -> slice:
    """The deepest prefix of `key` that has at least `least` members."""
    for dropped in range(PREFIX):
        width = PIVOTS**dropped
        start, stop = np.searchsorted(ordered, [key - key % width, key - key % width + width])
        if stop - start >= least:
            return slice(start, stop)
    # Not even the first pivot has enough: go on to the leaves beside it.
    return slice(max(0, start - least), stop + least)


def search(index: dict[str, np.ndarray], queries: np.ndarray, k: int, least: int) -> np.ndarray:
    """Ids by exact distance among each index's candidates, of which there are at least `least` (the paper's z)."""
    asked, ids = np.stack([keys(queries, pivots) for pivots in index["pivots"]], axis=1), []
    for query, own in zip(queries, asked, strict=True):
        parts = zip(index["order"], index["keys"], own, strict=True)
        rows = np.unique(np.concatenate([order[members(ordered, key, max(k, least))] for order, ordered, key in parts]))
        ids.append(rows[faiss.knn(query[None], index["rows"][rows], k)[1][0]])
    return np.array(ids)
