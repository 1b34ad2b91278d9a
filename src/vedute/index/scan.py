"""The compiled search of one divided segment: choose cells, collect their votes, re-rank the best exactly.

Addresses depend only on the shapes and on `starts`, which `Divided` checks. Codes and vectors may hold any bits.
"""

from typing import Any

import numpy as np

from vedute.index.layout import LANES, PAGE, PASSED, QUERY_TAIL, TOUCHED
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
    prefetch,
    splat,
    store,
)
from vedute.index.votes import vote_coarse

SHARING = 4  # queries that vote on a block at once
NOTES = 16  # blocks of votes that are noted before the best of them are filed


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


@inner
def _note(
    blocks: np.ndarray,
    span: tuple[int, int],
    plan: np.ndarray,
    ahead: int,
    farthest: int,
    asked: np.ndarray,
    tile: tuple[int, ...],
    bars: tuple[float, ...],
    visit: int,
    votes: np.ndarray,
    notes: np.ndarray,
    noted: int,
) -> int:
    """Vote on a cell's blocks, and note the visit, the block and the votes wherever one is below its query's bar.

    Every block is written down, and most are overwritten: a branch here would be mispredicted too often.
    """
    words, steps = blocks.shape[1] * LANES, blocks.shape[1] - 2
    for block in range(span[1] - span[0]):
        fetched = plan[np.uint64(min(ahead + block, farthest))] * words
        cast = vote_coarse(blocks, (span[0] + block) * words, fetched, steps, asked, tile)
        for member in range(len(tile)):
            store(votes, noted * LANES, cast[member])
            notes[np.uint64(noted)] = (visit + member) << 32 | block
            noted += below(cast[member], bars[member]) != 0
    return noted


@inner
def _four(array: np.ndarray, at: int, last: int) -> tuple[Any, Any, Any, Any]:
    return (
        array[np.uint64(at)],
        array[np.uint64(min(at + 1, last))],
        array[np.uint64(min(at + 2, last))],
        array[np.uint64(last)],
    )


@kernel
def _plan(cells: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, int]:
    """The blocks in order of use, to be fetched ahead across the ends of cells, and the most that one cell has."""
    planned = most = 0
    for visit, cell in enumerate(cells):
        length = starts[np.uint64(cell + 1), 1] - starts[np.uint64(cell), 1]
        planned, most = planned + length * (visit == 0 or cell != cells[visit - 1]), max(most, length)
    plan, planned = np.empty(planned + LANES, np.int32), 0
    for visit, cell in enumerate(cells):
        if visit == 0 or cell != cells[visit - 1]:
            start, stop = starts[cell, 1], starts[cell + 1, 1]
            for block in range(start, stop, LANES):
                store(plan, planned + block - start, numbered(block))
            planned += stop - start
    return plan[:planned], most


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
    size, full = 2 * (blocks.shape[1] - 2) + QUERY_TAIL, 2 * keep + 2 * LANES
    room = full + 2 * LANES
    scores, rows = np.empty((queries, room), np.float32), np.empty((queries, room), np.int32)
    counts, limits = np.zeros(queries, np.int64), np.full(queries, INFINITY)
    plan, longest = _plan(cells, starts)
    notes = np.empty(NOTES + SHARING * longest + 1, np.int64)
    votes, lead = np.empty(len(notes) * LANES, np.float32), 1 + LEAD // (4 * LANES * blocks.shape[1])
    for block in plan[:lead]:
        for line in range(blocks.shape[1]):
            prefetch(blocks, (block * blocks.shape[1] + line) * LANES)

    visit, done, ahead, noted = 0, 0, lead, 0
    while visit < len(cells):
        cell = cells[visit]
        span = starts[cell, 1], starts[cell + 1, 1]
        last, length = visit, span[1] - span[0]
        while last + 1 < min(visit + SHARING, len(cells)) and cells[last + 1] == cell:
            last += 1
        farthest = min(done + length + 2 * lead, len(plan) - 1)
        (a, b, c, d), base = _four(askers, visit, last), _four(bases, visit, last)
        tile = a * size, b * size, c * size, d * size
        # Three queries vote as four, which costs less than two passes.
        fourth = limits[d] - base[3] if last == visit + 3 else -INFINITY
        bars = limits[a] - base[0], limits[b] - base[1], limits[c] - base[2], fourth
        if last == visit:
            noted = _note(blocks, span, plan, ahead, farthest, asked, tile[:1], bars[:1], visit, votes, notes, noted)
        elif last == visit + 1:
            noted = _note(blocks, span, plan, ahead, farthest, asked, tile[:2], bars[:2], visit, votes, notes, noted)
        else:
            noted = _note(blocks, span, plan, ahead, farthest, asked, tile, bars, visit, votes, notes, noted)
        visit, ahead = last + 1, min(ahead + length, farthest)
        if visit == len(cells) or cells[visit] != cell:
            done += length
        if noted < NOTES and visit < len(cells):
            continue
        for note in range(noted):
            made = np.uint64(notes[note] >> 32)
            query, home = np.uint64(askers[made]), np.uint64(cells[made])
            row = starts[home, 0] + (notes[note] & 0xFFFFFFFF) * LANES
            some, count = load(votes, note * LANES) + splat(bases[made]), counts[query]
            marks = below(some, limits[query]) & ((1 << min(starts[home + np.uint64(1), 0] - row, LANES)) - 1)
            append(scores, np.int64(query) * room + count, some, marks)
            append(rows, np.int64(query) * room + count, numbered(row), marks)
            count += ones(marks)
            if count > full:
                count, limit = _trim(scores[query], rows[query], count, removed, keep)
                limits[query] = min(limit, limits[query])
            counts[query] = count
        noted = 0
    for asker in range(queries):
        counts[asker] = _trim(scores[asker], rows[asker], counts[asker], removed, keep)[0]
    return rows, counts


@inner
def _touch(pages: np.ndarray, start: int, stop: int) -> bool:
    """Mark the pages under these bytes that have not passed, and say if there are any."""
    fresh = False
    for page in range(start // PAGE, (stop - 1) // PAGE + 1):
        if pages[page] != PASSED:
            pages[page], fresh = TOUCHED, True
    return fresh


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
    pages: np.ndarray,
    blocks_at: int,
    data_at: int,
    queries: np.ndarray,
    anchor: int,
    reach: float,
    most: int,
    keep: int,
    found: np.ndarray,
    found_ids: np.ndarray,
) -> tuple[bool, bool]:
    """Whether every query got k results, and whether they rest on `pages` of the file that are yet to be verified."""
    count = len(starts) - 1
    asked, cells, askers, bases = choose_cells(queries, cosine, mean, strips, centres, idle, count, anchor, reach, most)
    if len(queries) > 1 and 4 * len(cells) > count:
        cells, askers, bases = by_cell(cells, askers, bases, count)
    rows, counts = collect(asked, cells, askers, bases, blocks, starts, removed, len(queries), keep)
    fresh, block, row = False, 4 * LANES * blocks.shape[1], size * queries.shape[1]
    if len(pages):
        for visit, cell in enumerate(cells):
            if visit == 0 or cell != cells[visit - 1]:
                fresh |= _touch(pages, blocks_at + starts[cell, 1] * block, blocks_at + starts[cell + 1, 1] * block)
        for query in range(len(queries)):
            for candidate in rows[query, : counts[query]]:
                fresh |= _touch(pages, data_at + candidate * row, data_at + (candidate + 1) * row)
    return rerank(queries, cosine, data, size, ids, rows, counts, found, found_ids), fresh
