"""Compiled steps from stored vectors to points, and from points to the codes that `votes` describes."""

import numpy as np

from vedute.index.layout import COARSE, FINE, QUERY_TAIL
from vedute.index.simd import (
    LANES,
    LEAD,
    below,
    first,
    inner,
    kernel,
    least,
    load,
    load_bytes,
    load_halves,
    ones,
    smaller,
    splat,
    store,
    total,
)
from vedute.index.votes import vote_fine

TILE = 8  # queries that share each line of codes once it is in a register


@inner
def _sixteen(data: np.ndarray, size: int, at: int) -> object:
    """The values at byte `at` of raw `data`, whose items of 1, 2 or 4 bytes are uint8, float16 or float32."""
    if size == 1:
        return load_bytes(data, at)
    return load_halves(data, at) if size == 2 else load(data, at)


@inner
def stored(data: np.ndarray, size: int, width: int, row: int, at: int, spare: np.ndarray) -> object:
    """Sixteen values of a row from `at` on, with zeros past its end: to read there could leave the array."""
    start = (row * width + at) * size
    if at + LANES <= width:
        return _sixteen(data, size, start)
    for byte in range((width - at) * size):
        spare[byte] = data[start + byte]
    return first(_sixteen(spare, size, 0), width - at, 0.0)


@inner
def widen(data: np.ndarray, size: int, width: int, row: int, cosine: bool, out: np.ndarray, spare: np.ndarray) -> None:
    """Put a row of raw `data` in `out` as float32, padded with zeros to whole lanes, and of unit length for cosine."""
    square = splat(0.0)
    for at in range(0, width, LANES):
        some = stored(data, size, width, row, at, spare)
        store(out, at, some)
        square = square + some * some
    if cosine and total(square) > 0:
        shrink = splat(1 / np.sqrt(total(square)))
        for at in range(0, width, LANES):
            store(out, at, load(out, at) * shrink)


@kernel
def centred(data: np.ndarray, size: int, width: int, rows: np.ndarray, cosine: bool, mean: np.ndarray) -> np.ndarray:
    """These rows as points less `mean`, which is padded to whole lanes: (len(rows), len(mean)) float32."""
    out, spare = np.empty((len(rows), len(mean)), np.float32), np.empty(4 * LANES, np.uint8)
    for number, row in enumerate(rows):
        point = out[number]
        widen(data, size, width, row, cosine, point, spare)
        for at in range(0, len(mean), LANES):
            store(point, at, load(point, at) - load(mean, at))
    return out


@inner
def code_query(point: np.ndarray, dimensions: int, octets: np.ndarray, floats: np.ndarray, word: int) -> None:
    """Write `point` as a coded query at `word` of one buffer, seen as int8 `octets` and as `floats`.

    After the levels comes what turns their product with a point's codes into −2 · query · levels: a factor, then a
    term for 7-bit codes and one for 4-bit codes.
    """
    negated = splat(0.0)
    for at in range(0, dimensions, LANES):
        some = first(load(point, at), dimensions - at, 0.0)
        negated = smaller(negated, smaller(some, splat(0.0) - some))
    unit = max(-least(negated) / np.float32(127), np.float32(1e-30))
    gain, summed = np.float32(1) / unit, np.int32(0)
    for at in range(dimensions):
        level = np.int32(np.rint(point[at] * gain))
        octets[np.uint64(4 * word + at)] = level
        summed += level
    tail, shift = word + dimensions // 4, unit * summed
    floats[tail], floats[tail + 1], floats[tail + 2] = -2 * unit, shift * (2**FINE - 1), shift * (2**COARSE - 1)


@inner
def vote_for_cells(centres: np.ndarray, asked: np.ndarray, word: int, count: int, out: np.ndarray) -> None:
    """The votes of `count` coded queries from `word` on, at most TILE, for every centre: one row of `out` each."""
    steps, words, gap = (centres.shape[1] - 2) // 2, centres.shape[1] * LANES, out.shape[1]
    size = 2 * steps + QUERY_TAIL
    if count == TILE:
        half = (word, word + size, word + 2 * size, word + 3 * size)
        tile = (*half, word + 4 * size, word + 5 * size, word + 6 * size, word + 7 * size)
        for block in range(len(centres)):
            for query, votes in enumerate(vote_fine(centres, block * words, 0, steps, asked, tile)):
                store(out, query * gap + block * LANES, votes)
        return
    for query in range(count):
        alone = (word + query * size,)
        for block in range(len(centres)):
            ahead = min(block * words + LEAD // 8, (len(centres) - 1) * words)
            store(out, query * gap + block * LANES, vote_fine(centres, block * words, ahead, steps, asked, alone)[0])


@kernel
def nearest_centres(centres: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The cell of each of `points` (n, dimensions)."""
    dimensions, slots = points.shape[1], len(centres) * LANES
    size = dimensions // 4 + QUERY_TAIL
    asked, votes = np.empty(TILE * size, np.float32), np.empty((TILE, slots), np.float32)
    octets, padded = asked.view(np.int8), np.zeros(dimensions + LANES, np.float32)
    cells = np.zeros(len(points), np.int32)
    for start in range(0, len(points), TILE):
        count = min(TILE, len(points) - start)
        for query in range(count):
            for at in range(dimensions):
                padded[at] = points[start + query, at]
            code_query(padded, dimensions, octets, asked, query * size)
        vote_for_cells(centres, asked, 0, count, votes)
        for query in range(count):
            even = odd = splat(np.inf)
            for at in range(query * slots, (query + 1) * slots, 2 * LANES):
                even, odd = smaller(even, load(votes, at)), smaller(odd, load(votes, at + LANES))
            best = -least(smaller(even, odd))
            for at in range(0, slots, LANES):
                worse = below(splat(0.0) - load(votes, query * slots + at), best)
                if worse != 0xFFFF:
                    cells[start + query] = at + ones(worse & ~(worse + 1))
                    break
    return cells


@kernel
def sums_by_cell(points: np.ndarray, cells: np.ndarray, count: int) -> np.ndarray:
    sums = np.zeros((count, points.shape[1]))
    for row, cell in enumerate(cells):
        for at in range(points.shape[1]):
            sums[cell, at] += points[row, at]
    return sums


@kernel
def permute(data: np.ndarray, order: np.ndarray) -> None:
    """data[:] = data[order] for 2-D bytes, a cycle at a time, because a second copy might not fit in memory."""
    done, held = np.zeros(len(order), np.bool_), np.empty(data.shape[1], np.uint8)
    for start in range(len(order)):
        if not done[start]:
            _copy(held, data[start])
            row = start
            while not done[row]:
                done[row] = True
                _copy(data[row], held if order[row] == start else data[order[row]])
                row = order[row]


@inner
def _copy(target: np.ndarray, source: np.ndarray) -> None:
    for at in range(len(target)):
        target[at] = source[at]
