"""The compiled search of one divided segment: choose cells, collect their votes, re-rank the best exactly.

Addresses depend only on the shapes and on `starts`, which `Divided` checks. Codes and vectors may hold any bits.
"""

import numpy as np

from vedute.index.layout import LANES
from vedute.index.probing import by_cell, choose_cells
from vedute.index.rerank import rerank
from vedute.index.selection import INFINITY, cut
from vedute.index.simd import (
    LEAD,
    append,
    below,
    inner,
    kernel,
    load,
    numbered,
    ones,
    splat,
)
from vedute.index.votes import vote_coarse

SHARING = 4  # queries that vote on a block at once


@inner
def _trim(scores: np.ndarray, rows: np.ndarray, count: int, removed: np.ndarray, keep: int) -> tuple[int, float]:
    """Cut one query's candidates down to about `keep` that have not been removed."""
    if len(removed):
        alive = 0
        for at in range(count):
            scores[alive], rows[alive] = scores[at], rows[at]
            alive += not removed[rows[at]]
        count = alive
    return cut(scores, rows, count, keep, keep // 8)


@kernel
def collect(
    asked: np.ndarray,
    cells: np.ndarray,
    askers: np.ndarray,
    bases: np.ndarray,
    blocks: np.ndarray,
    starts: np.ndarray,
    removed: np.ndarray,
    queries: int,
    keep: int,
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the rows with the best votes in the cells that it visits: (queries, room) rows, and a count."""
    words, steps = blocks.shape[1] * LANES, blocks.shape[1] - 2
    size, full = 2 * steps + 2, 2 * keep + 2 * LANES
    room = full + 2 * LANES
    scores, rows = np.empty((queries, room), np.float32), np.empty((queries, room), np.int32)
    counts, limits = np.zeros(queries, np.int64), np.full(queries, INFINITY)
    votes = np.empty(SHARING * LANES, np.float32)

    # The blocks in the order of use, so that they can be fetched ahead across the ends of cells.
    lead, longest = 1 + LEAD // (4 * words), 1 + 2 * LEAD // (4 * words)
    planned = longest + 1
    for visit, cell in enumerate(cells):
        if visit == 0 or cell != cells[visit - 1]:
            planned += starts[cell + 1, 1] - starts[cell, 1]
    plan, planned = np.zeros(planned, np.int32), 0
    for visit, cell in enumerate(cells):
        if visit == 0 or cell != cells[visit - 1]:
            for block in range(starts[cell, 1], starts[cell + 1, 1]):
                plan[planned] = block
                planned += 1

    visit, done, ahead = 0, 0, lead
    while visit < len(cells):
        cell = cells[visit]
        row, end, start = starts[cell, 0], starts[cell + 1, 0], starts[cell, 1]
        length = starts[cell + 1, 1] - start
        tile = 1
        while tile < SHARING and visit + tile < len(cells) and cells[visit + tile] == cell:
            tile += 1
        farthest = min(done + length + longest, len(plan) - 1)
        # A short tile repeats its last query, which costs less than a pass for each.
        one, last = askers[visit] * size, visit + tile - 1
        four = (one, askers[min(visit + 1, last)] * size, askers[min(visit + 2, last)] * size, askers[last] * size)
        for block in range(start, start + length):
            if tile > 1:
                vote_coarse(blocks, block * words, plan[ahead] * words, steps, asked, four, votes, 0, LANES)
            else:
                vote_coarse(blocks, block * words, plan[ahead] * words, steps, asked, (one,), votes, 0, 0)
            ahead += ahead < farthest
            present = (1 << min(end - row, LANES)) - 1
            for member in range(tile):
                query = np.uint64(askers[np.uint64(visit + member)])
                some = load(votes, member * LANES) + splat(bases[np.uint64(visit + member)])
                marks = below(some, limits[query]) & present
                if marks:
                    count = counts[query]
                    append(scores, np.int64(query) * room + count, some, marks)
                    append(rows, np.int64(query) * room + count, numbered(row), marks)
                    count += ones(marks)
                    if count > full:
                        count, limit = _trim(scores[query], rows[query], count, removed, keep)
                        limits[query] = min(limit, limits[query])
                    counts[query] = count
            row += LANES
        visit += tile
        if visit == len(cells) or cells[visit] != cell:
            done += length
    for query in range(queries):
        counts[query] = _trim(scores[query], rows[query], counts[query], removed, keep)[0]
    return rows, counts


@kernel
def search(
    cosine: bool,
    mean: np.ndarray,
    strips: np.ndarray,
    centres: np.ndarray,
    idle: np.ndarray,
    blocks: np.ndarray,
    starts: np.ndarray,
    removed: np.ndarray,
    data: np.ndarray,
    ids: np.ndarray,
    size: int,
    unread: np.ndarray,
    queries: np.ndarray,
    anchor: int,
    reach: float,
    most: int,
    keep: int,
    found: np.ndarray,
    found_ids: np.ndarray,
) -> tuple[bool, np.ndarray]:
    """Whether every query got k results, and the `unread` cells that were visited."""
    count = len(starts) - 1
    asked, cells, askers, bases = choose_cells(queries, cosine, mean, strips, centres, idle, count, anchor, reach, most)
    if len(queries) > 1 and 4 * len(cells) > count:
        cells, askers, bases = by_cell(cells, askers, bases, count)
    rows, counts = collect(asked, cells, askers, bases, blocks, starts, removed, len(queries), keep)
    complete = rerank(queries, cosine, data, size, ids, rows, counts, found, found_ids)
    fresh = 0
    for cell in cells if len(unread) else cells[:0]:
        if unread[cell]:
            cells[fresh] = cell
            fresh += 1
    return complete, cells[:fresh]
