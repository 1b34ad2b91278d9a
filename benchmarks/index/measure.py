"""Recall and time. Recall does not depend on the machine, so it is kept on disk; time is measured in every run."""

import json
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from benchmarks.index.datasets import VectorSet, cached
from benchmarks.index.peers import Contender, Search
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


class Trial(NamedTuple):
    variant: str
    effort: float
    goal: float | None
    recall: float
    seconds: float  # of CPU, and rough: only to spare the timed run what has no chance


def sweep(trial: Callable[[float], Trial], least: float) -> list[Trial]:
    """Rising efforts until the goals are passed or recall stalls, then each goal's least."""
    curve = [trial(least)]
    while curve[-1].recall < 0.99 and len(curve) < 20:
        if len(curve) > 4 and 1 - curve[-1].recall > 0.8 * (1 - curve[-3].recall) and curve[-1].recall > 0.8:
            break
        curve.append(trial(curve[-1].effort * RUNG))
    for goal in GOALS:
        if enough := next((point.effort for point in curve if point.recall >= goal), None):
            effort = least_effort(lambda effort: trial(effort).recall, goal, enough) if enough > least else least
            curve.append(trial(effort)._replace(goal=goal))
    return curve


def contending(trials: list[Trial]) -> list[Trial]:
    """The trials of the variants that came within a fifth of the fastest at some goal."""
    best = {goal: min((one.seconds for one in trials if one.goal == goal), default=0) for goal in GOALS}
    variants = {one.variant for one in trials if one.goal and one.seconds <= 1.2 * best[one.goal]}
    return [one for one in trials if one.variant in variants and one.recall > 0.88]


def measure(contender: Contender, load: Callable[[], VectorSet], cache: Path, timed: bool) -> Measured:
    vectors = load()
    truth, (path, seconds) = true_distances(vectors, cache), contender.built(vectors, cache)
    record, points = path.with_suffix(".trials.json"), []
    if record.exists() and not timed:
        return Measured(points, seconds, path.stat().st_size)
    dials, queries = contender.open(str(path), vectors), contender.asked(vectors)

    @lru_cache
    def trial(variant: str, effort: float) -> Trial:
        start = time.process_time()
        ids = dials[variant](K, effort)(queries)
        taken = time.process_time() - start
        return Trial(variant, effort, None, recall(vectors, truth, ids), taken)

    if not record.exists():
        trials = [one for variant in dials for one in sweep(partial(trial, variant), contender.least)]
        record.write_text(json.dumps([*trials, trial("", 1.0)] if contender.own else trials))
    for one in contending([Trial(*row) for row in json.loads(record.read_text())]) if timed else ():
        search, reached = dials[one.variant](K, one.effort), one.recall
        if one.goal:  # measured again, so that a stale cache cannot flatter anyone
            reached = recall(vectors, truth, search(queries))
            assert reached >= one.goal - 2e-4, f"{record} is stale: delete it"
        times = _times(search, queries, contender) if one.goal else _rough_time(search, queries)
        points.append(Point(contender.name, contender.family, one.variant, one.effort, reached, one.goal, *times))
    return Measured(points, seconds, path.stat().st_size)


def _rough_time(search: Search, queries: np.ndarray) -> list[float]:
    return [microseconds(lambda: search(queries), len(queries), 0.15)]


def _times(search: Any, queries: np.ndarray, contender: Contender) -> list[float]:
    few = queries[:10] if contender.queries else queries
    times = [microseconds(lambda: search(queries), len(queries), 0.5)]
    times.append(microseconds(lambda: one_by_one(search, few), len(few), 0.5))
    return [*times, microseconds(lambda: search(queries, threads=2), len(queries), 0.5)] if contender.own else times
