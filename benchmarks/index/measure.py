"""Recall and time. Recall does not depend on the machine, so it is kept on disk; time is measured in every run."""

import json
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.index.datasets import VectorSet, cached
from benchmarks.index.peers import Contender, Dial, Search
from vedute.index.vectors import distances

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
K, GOALS = 10, (0.95, 0.99)
RUNG = 1.5  # between efforts in a sweep


@dataclass(frozen=True)
class Point:
    name: str
    family: str
    variant: str
    effort: float
    recall: float
    goal: float | None  # the recall for which this is the least effort found
    batch: float  # µs a query, all in one call
    single: float | None = None  # µs a query, one a call
    paired: float | None = None  # µs a query, all in one call on two threads


@dataclass(frozen=True)
class Measured:
    points: list[Point]
    seconds: float  # of CPU, to build
    size: int  # bytes of the saved index


def apart(environment: dict[str, str], function: Callable[..., Any], *arguments: Any) -> Any:
    """Call in a new process, so that no library inherits another's threads or memory."""
    context = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, ONE_THREAD | environment), ProcessPoolExecutor(1, context) as pool:
        return pool.submit(function, *arguments).result()


def true_distances(vectors: VectorSet, cache: Path) -> np.ndarray:
    """(queries, 10), by faiss's brute force, then in float64."""

    def search() -> np.ndarray:
        import faiss

        ids = faiss.knn(vectors.floats(vectors.queries), vectors.floats(vectors.base), 20)[1]
        return np.sort(distances_to(vectors, ids), axis=1)[:, :10]

    return cached(cache / f"{vectors.name}-{len(vectors.base)}-truth.npy", search)


def distances_to(vectors: VectorSet, ids: np.ndarray) -> np.ndarray:
    """From the first queries to the vectors that `ids` name. Padding and repeats are infinitely far."""
    ids = np.asarray(ids).astype(np.int64)
    found = np.stack(
        [distances(vectors.queries[: len(ids)], vectors.base[column], vectors.metric) for column in ids.T], 1
    )
    repeated = np.tril(ids[:, :, None] == ids[:, None, :], -1).any(axis=2)
    return np.where((ids < 0) | repeated, np.inf, found)


def recall(vectors: VectorSet, truth: np.ndarray, ids: np.ndarray) -> float:
    """k-recall@k for the k columns of `ids`, with ties judged by distance."""
    k = ids.shape[1]
    return float(np.mean(distances_to(vectors, ids) <= truth[: len(ids), k - 1 : k] * (1 + 1e-9)))


def microseconds(run: Callable[[], Any], queries: int, patience: float) -> float:
    """The best of as many runs as fit in `patience` seconds, and at least one."""
    times: list[float] = []
    while not times or sum(times) < patience:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times) / queries * 1e6


def one_by_one(search: Search, queries: np.ndarray) -> None:
    for at in range(len(queries)):
        search(queries[at : at + 1])


def least_effort(
    recall_at: Callable[[float], float], goal: float, enough: float, rung: float = RUNG, finest: float = 1.02
) -> float:
    """Narrow down the least effort that reaches `goal`, which lies between `enough / rung` and `enough`."""
    while (rung := rung**0.5) > finest:
        if recall_at(enough / rung) >= goal:
            enough /= rung
    return enough


def sweep(recall_at: Callable[[float], float], least: float) -> list[list[Any]]:
    """[effort, recall, goal]: rising efforts until the goals are passed or recall stalls, then each goal's least."""
    curve: list[list[Any]] = [[least, recall_at(least), None]]
    while curve[-1][1] < 0.993 and len(curve) < 20:
        if len(curve) > 4 and 1 - curve[-1][1] > 0.85 * (1 - curve[-3][1]) and curve[-1][1] > 0.8:
            break
        curve.append([curve[-1][0] * RUNG, recall_at(curve[-1][0] * RUNG), None])
    for goal in GOALS:
        for effort, *_ in [point for point in curve if point[1] >= goal][:1]:
            effort = least_effort(recall_at, goal, effort) if effort > least else least
            curve.append([effort, recall_at(effort), goal])
    return curve


def measure(contender: Contender, load: Callable[[], VectorSet], cache: Path, timed: bool) -> Measured:
    vectors = load()
    truth, (path, seconds) = true_distances(vectors, cache), contender.built(vectors, cache)
    record, points = path.with_suffix(".recall.json"), []
    if timed or not record.exists():
        dials, queries = contender.open(str(path), vectors), contender.asked(vectors)

        def recall_at(dial: Dial, effort: float) -> float:
            return recall(vectors, truth, dial(K, effort)(queries))

        if not record.exists():
            curves = {variant: sweep(partial(recall_at, dial), contender.least) for variant, dial in dials.items()}
            if contender.own:
                curves[""].append([1.0, recall_at(dials[""], 1.0), None])
            record.write_text(json.dumps(curves))
        for variant, curve in json.loads(record.read_text()).items() if timed else ():
            for effort, reached, goal in (point for point in curve if point[1] > 0.85):
                if goal:  # measured again, so that a stale cache cannot flatter anyone
                    reached = recall_at(dials[variant], effort)
                    assert reached >= goal - 2e-4, f"{record} is stale: delete it"
                search = dials[variant](K, effort)
                times = _times(search, queries, contender.own) if goal else _rough_time(search, queries)
                points.append(Point(contender.name, contender.family, variant, effort, reached, goal, *times))
    return Measured(points, seconds, path.stat().st_size)


def _rough_time(search: Search, queries: np.ndarray) -> list[float]:
    return [microseconds(lambda: search(queries), len(queries), 0.05)]


def _times(search: Any, queries: np.ndarray, threaded: bool) -> list[float]:
    batch = microseconds(lambda: search(queries), len(queries), 0.5)
    few = queries if batch < 500 else queries[:500]
    times = [batch, microseconds(lambda: one_by_one(search, few), len(few), 0.5)]
    return [*times, microseconds(lambda: search(queries, threads=2), len(queries), 0.5)] if threaded else times
