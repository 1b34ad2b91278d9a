"""The vote: integer dot products between 8-bit queries and a block of sixteen coded points.

A block is an (lines, 16) int32 array, one column a point, so that a line is one cache line and one AVX-512 register.
Each word of the code lines holds four bytes. With 4 bits a level, byte b of line j has dimension 8j + b in its low
half and 8j + 4 + b in its high half. With 7 bits, it has dimension 4j + b. The last two lines are float32: each
point's scale and bias. `plain_votes` is the definition, and `vote_on` gives the same in each instruction set.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from vedute.index.layout import COARSE, FINE
from vedute.index.simd import FLOATS, I8, I16, I32, INTS, LANES, call, fetch, lanes, pick, primitive, read, spread

I64 = ir.IntType(64)


def levels(blocks: np.ndarray, bits: int) -> np.ndarray:
    """The (points, dimensions) levels of `blocks`, centred on zero."""
    codes = np.ascontiguousarray(blocks[:, :-2].transpose(0, 2, 1)).view(np.uint8).reshape(len(blocks) * LANES, -1, 4)
    if bits == COARSE:
        codes = np.concatenate([codes & 15, codes >> 4], axis=2)
    return codes.reshape(len(codes), -1) - np.float32((2**bits - 1) / 2)


def plain_votes(blocks: np.ndarray, bits: int, queries: np.ndarray) -> np.ndarray:
    """bias − 2 · scale · (query · levels), for each of `queries` (m, dimensions) and each point."""
    scales, biases = (blocks[:, line].view(np.float32).ravel() for line in (-2, -1))
    return biases - 2 * scales * (queries @ levels(blocks, bits).T)


def _dot_avx512(builder: Any, sums: Any, pairs: list[tuple[Any, Any]], bits: int) -> Any:
    for codes, word in pairs:
        sums = call(builder, "llvm.x86.avx512.vpdpbusd.512", INTS, sums, codes, spread(builder, word))
    return sums


def _dot_avx2(builder: Any, sums: Any, pairs: list[tuple[Any, Any]], bits: int) -> Any:
    octets, shorts, ints = ir.VectorType(I8, 32), ir.VectorType(I16, 16), ir.VectorType(I32, 8)
    halves = []
    for half in (range(8), range(8, 16)):
        products = []
        for codes, word in pairs:
            operands = (
                builder.bitcast(x, octets) for x in (pick(builder, codes, codes, half), spread(builder, word, 8))
            )
            products.append(call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *operands))
        if bits == COARSE:  # small enough to be added before they are widened
            products = [builder.add(*products)]
        wide = [call(builder, "llvm.x86.avx2.pmadd.wd", ints, product, shorts(1)) for product in products]
        halves.append(wide[0] if bits == COARSE else builder.add(*wide))
    return builder.add(sums, pick(builder, halves[0], halves[1], range(LANES)))


def _dot_portable(builder: Any, sums: Any, pairs: list[tuple[Any, Any]], bits: int) -> Any:
    shorts = ir.VectorType(I16, 2 * LANES)
    products = []
    for codes, word in pairs:
        codes, query = builder.bitcast(codes, shorts), builder.bitcast(spread(builder, word), shorts)
        even = builder.mul(builder.and_(codes, shorts(255)), builder.ashr(builder.shl(query, shorts(8)), shorts(8)))
        odd = builder.mul(builder.lshr(codes, shorts(8)), builder.ashr(query, shorts(8)))
        products.append(builder.add(even, odd))
    for product in [builder.add(*products)] if bits == COARSE else products:
        both = builder.bitcast(product, INTS)
        low, high = builder.ashr(builder.shl(both, INTS(16)), INTS(16)), builder.ashr(both, INTS(16))
        sums = builder.add(sums, builder.add(low, high))
    return sums


DOTS = {"avx512": _dot_avx512, "avx2": _dot_avx2, "portable": _dot_portable}


def vote_on(bits: int) -> Any:
    """The intrinsic for blocks of `bits` bits a level."""

    @primitive(lambda *kinds: types.UniTuple(lanes, len(kinds[-1])))
    def vote(builder: Any, blocks: Any, start: Any, ahead: Any, steps: Any, asked: Any, tile: Any) -> Any:
        """Score the block at word `start`, of 8 · `steps` dimensions, while fetching the one at word `ahead`.

        `tile` is a tuple of word offsets in `asked` of queries as `code_query` writes them, and the result a tuple
        of their votes.
        """

        def plus(base: Any, count: Any, times: int = 1, more: int = 0) -> Any:
            return builder.add(base, builder.add(builder.mul(count, I64(times)), I64(more)))

        queries, dot = cgutils.unpack_tuple(builder, tile), DOTS[builder.target]
        stride = LANES if bits == COARSE else 2 * LANES
        fetching = len(queries) < 8  # a full tile of centres is slow enough for the hardware to keep ahead
        # vpdpbusd takes four cycles, and two can start in each: a small tile needs two sums a query to keep up.
        chains = 2 if builder.target == "avx512" and len(queries) < 8 else 1
        sums = [[cgutils.alloca_once_value(builder, INTS(None)) for _ in range(chains)] for _ in queries]
        with cgutils.for_range(builder, steps) as loop:
            line = read(builder, blocks, plus(start, loop.index, stride), INTS)
            for more in range(0, stride, LANES) if fetching else ():
                fetch(builder, blocks, plus(ahead, loop.index, stride, more))
            if bits == COARSE:
                codes = [builder.and_(part, INTS(0x0F0F0F0F)) for part in (line, builder.lshr(line, INTS(4)))]
            else:
                codes = [line, read(builder, blocks, plus(start, loop.index, stride, LANES), INTS)]
            for query, slots in zip(queries, sums, strict=True):
                pairs = [(codes[i], read(builder, asked, plus(query, loop.index, 2, i), I32)) for i in (0, 1)]
                for chain, slot in enumerate(slots):
                    builder.store(dot(builder, builder.load(slot), pairs[chain::chains], bits), slot)
        scale, bias = (read(builder, blocks, plus(start, steps, stride, more), FLOATS) for more in (0, LANES))
        for more in (0, LANES) if fetching else ():
            fetch(builder, blocks, plus(ahead, steps, stride, more))
        votes = []
        for query, slots in zip(queries, sums, strict=True):
            product = builder.load(slots[0]) if chains == 1 else builder.add(*map(builder.load, slots))
            weight, shift = (
                spread(builder, read(builder, asked, plus(query, steps, 2, word), FLOATS.element))
                for word in (0, 1 if bits == FINE else 2)
            )
            centred = call(builder, "llvm.fmuladd.v16f32", FLOATS, builder.sitofp(product, FLOATS), weight, shift)
            votes.append(call(builder, "llvm.fmuladd.v16f32", FLOATS, centred, scale, bias))
        return cgutils.pack_array(builder, votes)

    return vote


vote_fine, vote_coarse = vote_on(FINE), vote_on(COARSE)
