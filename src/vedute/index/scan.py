"""The compiled search of one divided segment: choose cells, collect their votes, re-rank the best exactly.

Addresses depend only on the shapes and on `starts`, which `Divided` checks. Codes and vectors may hold any bits.
"""

import numpy as np

from vedute.index.coding import TILE, code_query, last_few, sixteen, vote_for_cells, widen
from vedute.index.layout import MOST_SORTED
from vedute.index.selection import INFINITY, bracket, cut, rank
from vedute.index.simd import (
    LANES,
    append,
    below,
    inner,
    kernel,
    load,
    numbered,
    ones,
    prefetch,
    smaller,
    splat,
    store,
    total,
)
from vedute.index.votes import vote_coarse

GROUPS = 256  # the least vote of each of this many groups of cells stands in for them all
LEAD, LONGEST_LEAD = 4096, 16384  # bytes of codes fetched ahead of the scan


@inner
def _project(point: np.ndarray, mean: np.ndarray, strips: np.ndarray, out: np.ndarray) -> np.float32:
    """Centre `point`, project it into `out`, and return the squared length of that."""
    width, square = len(mean), splat(0.0)
    for lane in range(0, width, LANES):
        store(point, lane, load(point, lane) - load(mean, lane))
    for strip in range(len(strips) or width // LANES):
        if len(strips):
            a = b = c = d = splat(0.0)
            for row in range(np.uint64(width // 4)):
                at, four = (strip * width + 4 * np.int64(row)) * LANES, np.uint64(4) * row
                a = a + splat(point[four]) * load(strips, at)
                b = b + splat(point[four + np.uint64(1)]) * load(strips, at + LANES)
                c = c + splat(point[four + np.uint64(2)]) * load(strips, at + 2 * LANES)
                d = d + splat(point[four + np.uint64(3)]) * load(strips, at + 3 * LANES)
            some = (a + b) + (c + d)
        else:
            some = load(point, strip * LANES)
        store(out, strip * LANES, some)
        square = square + some * some
    return total(square)


@inner
def _limit(votes: np.ndarray, idle: np.ndarray, square: float, anchor: int, reach: float, work: np.ndarray) -> float:
    """The vote of a cell whose squared distance is `1 + reach` times that of the anchor-th nearest.

    So a query in a crowd of equally near cells visits many, and one with clear favourites visits few.
    """
    groups = min(GROUPS, len(idle)) if 4 * anchor <= GROUPS else len(idle)
    for group in range(0, groups, LANES):
        lowest = splat(INFINITY)
        for at in range(group, len(idle), groups):
            lowest = smaller(lowest, load(votes, at) + load(idle, at))
        store(work, group, lowest)
    vote = bracket(work, groups, anchor, anchor // 16)[1]
    return vote + reach * max(vote + square, 0)


@kernel
def choose_cells(queries, cosine, mean, strips, centres, idle, count, anchor, reach, most):  # type: ignore[no-untyped-def]
    """The coded queries, and their visits: a cell, the query, and the cell's vote for each."""
    dimensions, slots = (centres.shape[1] - 2) * 4, len(idle)
    size, room = dimensions // 4 + 2, len(queries) * most + slots + LANES
    asked = np.empty(len(queries) * size, np.float32)
    cells, askers, bases = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room, np.float32)
    point, projected = np.empty(len(mean), np.float32), np.empty(dimensions + LANES, np.float32)
    votes, work = np.empty((min(TILE, len(queries)), slots), np.float32), np.empty(slots + LANES, np.float32)
    data, octets, spare = queries.reshape(-1).view(np.uint8), asked.view(np.int8), np.empty(4 * LANES, np.uint8)
    squares, used = np.empty(TILE, np.float32), 0
    for start in range(0, len(queries), TILE):
        tile = min(TILE, len(queries) - start)
        for member in range(tile):
            widen(data, 4, queries.shape[1], start + member, cosine, point, spare)
            squares[member] = _project(point, mean, strips, projected)
            code_query(projected, dimensions, octets, asked, (start + member) * size)
        vote_for_cells(centres, asked, start * size, tile, votes)
        for member in range(tile):
            mine, end = votes[member], used
            limit = _limit(mine, idle, squares[member], anchor, reach, work)
            for at in range(0, count, LANES):
                some = load(mine, at)
                marks = below(some, limit) & ((1 << min(count - at, LANES)) - 1)
                append(bases, end, some, marks)
                append(cells, end, numbered(at), marks)
                end += ones(marks)
            end = used + cut(bases[used:], cells[used:], end - used, most, 0)[0]
            askers[used:end] = start + member
            used = end
    return asked, cells[:used], askers[:used], bases[:used]


@kernel
def by_cell(cells, askers, bases, count):  # type: ignore[no-untyped-def]
    """The visits in order of cell, so that each cell's codes are read from memory once for all its queries."""
    places = np.zeros(count + 1, np.int64)
    for cell in cells:
        places[cell + 1] += 1
    places = np.cumsum(places)
    sorted_cells, sorted_askers, sorted_bases = np.empty_like(cells), np.empty_like(askers), np.empty_like(bases)
    for cell in range(count):
        sorted_cells[places[cell] : places[cell + 1]] = cell
    for visit, cell in enumerate(cells):
        sorted_askers[places[cell]], sorted_bases[places[cell]] = askers[visit], bases[visit]
        places[cell] += 1
    return sorted_cells, sorted_askers, sorted_bases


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
def collect(asked, cells, askers, bases, blocks, starts, removed, queries, keep):  # type: ignore[no-untyped-def]
    """For each query, the rows with the best votes in the cells that it visits: (queries, room) rows, and a count."""
    words, steps = blocks.shape[1] * LANES, blocks.shape[1] - 2
    size, full = 2 * steps + 2, 2 * keep + 2 * LANES
    room = full + 2 * LANES
    scores, rows = np.empty((queries, room), np.float32), np.empty((queries, room), np.int32)
    counts, limits = np.zeros(queries, np.int64), np.full(queries, INFINITY)
    votes = np.empty(TILE * LANES, np.float32)

    # The blocks in the order of use, so that they can be fetched ahead across the ends of cells.
    lead, longest = 1 + LEAD // (4 * words), 1 + LONGEST_LEAD // (4 * words)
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
        tile = TILE if visit + TILE <= len(cells) and cells[visit + TILE - 1] == cell else 1
        farthest = min(done + length + longest, len(plan) - 1)
        if tile == TILE:
            four = (askers[visit] * size, askers[visit + 1] * size, askers[visit + 2] * size, askers[visit + 3] * size)
        for block in range(start, start + length):
            if tile == TILE:
                vote_coarse(blocks, block * words, plan[ahead] * words, steps, asked, four, votes, 0, LANES)
            else:
                vote_coarse(
                    blocks, block * words, plan[ahead] * words, steps, asked, (askers[visit] * size,), votes, 0, 0
                )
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


@inner
def _distance(
    point: np.ndarray, data: np.ndarray, size: int, width: int, row: int, cosine: bool, spare: np.ndarray
) -> float:
    """From a widened query, which for cosine has unit length, to a stored row."""
    product = square = splat(0.0)
    for at in range(0, width, LANES):
        byte = (row * width + at) * size
        some = sixteen(data, size, byte) if at + LANES <= width else last_few(data, size, byte, width - at, spare)
        if cosine:
            product = product + some * load(point, at)
        else:
            some = some - load(point, at)
        square = square + some * some
    length = total(square)
    if cosine:
        return min(max(1 - total(product) / np.sqrt(length), 0), 2) if length > 0 else 1
    return length


@kernel
def rerank(queries, cosine, data, size, ids, rows, counts, found, found_ids):  # type: ignore[no-untyped-def]
    """Fill `found` and `found_ids` (queries, k) with the nearest candidates. False if a query has fewer than k."""
    width, k, raw = queries.shape[1], found.shape[1], queries.reshape(-1).view(np.uint8)
    point, spare = np.empty(width + LANES, np.float32), np.empty(4 * LANES, np.uint8)
    exact, length = np.empty(rows.shape[1], np.float32), width * size
    lead = 1 + LEAD // length
    next_query = next_at = waiting = 0
    for query in range(len(queries)):
        widen(raw, 4, width, query, cosine, point, spare)
        mine, count = rows[query], counts[query]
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
            if not exact[at] < INFINITY:
                return False
        if cut(exact, mine, count, k, 0)[0] < k:
            return False
        store(exact, k, splat(INFINITY))
        for at in range(k):
            place = rank(exact, k, at) if k <= MOST_SORTED else at
            found[query, place], found_ids[query, place] = exact[at], ids[mine[at]]
    return True


@kernel
def search(  # type: ignore[no-untyped-def]
    cosine, mean, strips, centres, idle, blocks, starts, removed, data, ids, size, unread,
    queries, anchor, reach, most, keep, found, found_ids,
):  # fmt: skip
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
