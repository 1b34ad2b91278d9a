"""The first step of a search: which cells each query visits."""

import numpy as np

from vedute.index.coding import TILE, code_query, vote_for_cells, widen
from vedute.index.layout import LANES, QUERY_TAIL
from vedute.index.selection import INFINITY, bracket, cut
from vedute.index.simd import (
    append,
    below,
    inner,
    kernel,
    load,
    load_halves,
    numbered,
    ones,
    smaller,
    splat,
    store,
    total,
)

GROUPS = 256  # the least vote of each of this many groups of cells stands in for them all


@inner
def _project(point: np.ndarray, mean: np.ndarray, strips: np.ndarray, out: np.ndarray) -> np.float32:
    """Centre `point`, project it by the raw `strips` into `out`, and return the squared length of that."""
    width, square = len(mean), splat(0.0)
    for lane in range(0, width, LANES):
        store(point, lane, load(point, lane) - load(mean, lane))
    for strip in range(len(strips) // (2 * LANES * width) or width // LANES):
        if len(strips):
            a = b = c = d = splat(0.0)
            for row in range(np.uint64(width // 4)):
                at, four = (strip * width + 4 * np.int64(row)) * 2 * LANES, np.uint64(4) * row
                a = a + splat(point[four]) * load_halves(strips, at)
                b = b + splat(point[four + np.uint64(1)]) * load_halves(strips, at + 2 * LANES)
                c = c + splat(point[four + np.uint64(2)]) * load_halves(strips, at + 4 * LANES)
                d = d + splat(point[four + np.uint64(3)]) * load_halves(strips, at + 6 * LANES)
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
    groups = min(GROUPS, len(votes)) if 4 * anchor <= GROUPS else len(votes)
    for group in range(0, groups, LANES):
        lowest = splat(INFINITY)
        for at in range(group, len(votes), groups):
            lowest = smaller(lowest, load(votes, at) + load(idle, at) if len(idle) else load(votes, at))
        store(work, group, lowest)
    vote = bracket(work, groups, anchor, anchor // 16)[1]
    return vote + reach * max(vote + square, 0)


@kernel
def choose_cells(
    queries: np.ndarray,
    cosine: bool,
    mean: np.ndarray,
    strips: np.ndarray,
    centres: np.ndarray,
    idle: np.ndarray,
    count: int,
    anchor: int,
    reach: float,
    most: int,
) -> tuple[np.ndarray, ...]:
    """The coded queries, and their visits: a cell, the query, and the cell's vote for each."""
    dimensions, slots = (centres.shape[1] - 2) * 4, len(centres) * LANES
    size, room = dimensions // 4 + QUERY_TAIL, len(queries) * most + slots + LANES
    asked = np.empty(len(queries) * size, np.float32)
    # In one piece, which malloc keeps for the next call. Three would go back to the system, and fault in again.
    visits, near = np.empty((3, room), np.int32), np.empty(len(centres) + 1, np.int32)
    cells, askers, bases = visits[0], visits[1], visits[2].view(np.float32)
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
            blocks = 0
            for at in range(0, count, LANES):  # in two passes, which leaves no branch to mispredict
                near[np.uint64(blocks)] = at
                blocks += below(load(mine, at), limit) != 0
            for block in range(blocks):
                at = near[block]
                marks = below(load(mine, at), limit) & ((1 << min(count - at, LANES)) - 1)
                append(bases, end, load(mine, at), marks)
                append(cells, end, numbered(at), marks)
                end += ones(marks)
            end = used + cut(bases[used:], cells[used:], end - used, most, 0)[0]
            askers[used:end] = start + member
            used = end
    return asked, cells[:used], askers[:used], bases[:used]


@kernel
def by_cell(cells: np.ndarray, askers: np.ndarray, bases: np.ndarray, count: int) -> tuple[np.ndarray, ...]:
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
