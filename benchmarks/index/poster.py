"""The poster's comparison: its Table 3 on our vectors, and its Table 2 on the Holidays scenes."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.index.datasets import VectorSet
from benchmarks.index.measure import distances_to, least_effort, microseconds, one_by_one, recall, true_distances
from benchmarks.index.peers import Contender
from scripts.described import Described
from vedute.features.neural import whitening

GOAL = 0.968  # the poster's R@1
QUERIES = 500  # the slowest contenders take tens of milliseconds for each
TIMED = 100


@dataclass(frozen=True)
class Row:
    name: str
    family: str
    effort: float
    scores: list[float]  # R@1, R@10 and R@100; or mAP
    single: float  # µs a query, one a call


def table_3(contender: Contender, load: Callable[[], VectorSet], cache: Path, tuned: bool, timed: bool) -> list[Row]:
    """R at 1, 10 and 100 with effort 1 and, if `tuned`, with the least effort that reaches the poster's R@1.

    The time is that of asking for one result.
    """
    vectors = load()
    truth, (path, _) = true_distances(vectors, cache), contender.built(vectors, cache)
    record = path.with_suffix(".poster.json")
    if record.exists() and not timed:
        return []
    dial, queries = contender.open(str(path), vectors)[""], contender.asked(vectors)[:QUERIES]
    if not record.exists():
        efforts = [1.0] if contender.family != "FLANN" else []
        if tuned:
            efforts += reaching(lambda effort: recall(vectors, truth, dial(1, effort)(queries)), contender.least)
        rows = []
        for effort in dict.fromkeys(efforts):
            hits = distances_to(vectors, dial(100, effort)(queries)) <= truth[:QUERIES, :1] * (1 + 1e-9)
            scores = [hits[:, :r].any(axis=1).mean() for r in (1, 10, 100)]
            if contender.family in ("Vedute", "FLANN"):  # these look harder when asked for more
                scores[0] = recall(vectors, truth, dial(1, effort)(queries))
            rows.append([effort, scores])
        record.write_text(json.dumps(rows))
    return [
        Row(contender.name, contender.family, effort, scores, one_a_call(dial(1, effort), queries))
        for effort, scores in (json.loads(record.read_text()) if timed else ())
    ]


def reaching(recall_at: Callable[[float], float], least: float) -> list[float]:
    """The least effort from `least` up that reaches the poster's R@1, if any does."""
    for effort in least * 3.0 ** np.arange(8):
        if recall_at(effort) >= GOAL:
            return [least_effort(recall_at, GOAL, effort, 3, 1.1) if effort > least else least]
    return []


def one_a_call(search: Callable[[np.ndarray], np.ndarray], queries: np.ndarray) -> float:
    search(queries[:1])
    start = time.perf_counter()
    one_by_one(search, queries[:10])
    asked = queries[:TIMED] if time.perf_counter() - start > 0.03 else queries
    return microseconds(lambda: one_by_one(search, asked), len(asked), 0.3)


def holidays(described: Described) -> VectorSet:
    """Every shared photo as a gallery describes it, and the Holidays queries among them."""
    base = whitening().apply(np.hstack([described.semantic, described.visual])).astype(np.float16)
    return VectorSet(f"holidays-{whitening().version}", "cosine", base, base[[query for query, _ in scenes(described)]])


def scenes(described: Described) -> list[tuple[int, list[int]]]:
    """The row of each query, and the rows of the other photos of its scene."""
    table = described.table("holidays")
    rows, scene = described.rows(table), np.array([record["scene"] for record in table])
    return [
        (row, rows[(scene == record["scene"]) & (rows != row)].tolist())
        for row, record in zip(rows, table, strict=True)
        if record["is_query"] == "1"
    ]


def average_precision(ranking: np.ndarray, positives: list[int]) -> float:
    """As the Holidays protocol has it, by trapezoids. Positives at ranks 0 and 2 give 0.7917."""
    ranks = np.flatnonzero(np.isin(ranking, positives))
    return sum((j / r if r else 1) + (j + 1) / (r + 1) for j, r in enumerate(ranks)) / 2 / len(positives)


def table_2(contender: Contender, described: Described, cache: Path) -> Row:
    """mAP over the first 250 results, the poster's ε, at effort 1."""
    vectors = holidays(described)
    search, queries = (
        contender.open(str(contender.built(vectors, cache)[0]), vectors)[""](250, 1.0),
        contender.asked(vectors),
    )
    pairs = zip(search(queries), scenes(described), strict=True)
    score = np.mean([average_precision(ids[ids != query], positives) for ids, (query, positives) in pairs])
    return Row(contender.name, contender.family, 1.0, [float(score)], one_a_call(search, queries))
