"""What it costs to open a saved index and to change it a little."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.index.datasets import VectorSet
from benchmarks.index.peers import VEDUTE
from vedute.index import BagOfIndexes


def upkeep(load: Callable[[], VectorSet], cache: Path) -> dict[str, float]:
    """Milliseconds for each step, taken once and in this order, in a process that has not imported Numba."""
    vectors, times = load(), {}
    path, (first, second, third, *_) = VEDUTE.built(vectors, cache)[0], vectors.queries

    def timed(step: str, call: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments)
        times[step] = 1000 * (time.perf_counter() - start)
        return result

    index = timed("load", BagOfIndexes.load, path)
    timed("first query, with Numba's import", index.search, first, 50)
    timed("second query", index.search, second, 50)
    timed("add 10", index.add, vectors.queries[-10:])
    timed("remove 10", index.remove, np.arange(10))
    timed("the query after that", index.search, third, 50)
    return times
