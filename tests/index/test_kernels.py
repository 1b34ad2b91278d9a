"""The kernels against NumPy: on this CPU, and again compiled for each lesser instruction set."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from numba.core.registry import cpu_target

from benchmarks.index.peers import HASWELL
from vedute.index import BagOfIndexes, codebook, coding, scan
from vedute.index.layout import COARSE, FINE, QUERY_TAIL, raw
from vedute.index.selection import cut
from vedute.index.simd import instruction_set, store
from vedute.index.votes import plain_votes, vote_coarse, vote_fine

LESSER = {"avx2": HASWELL, "portable": {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}}
ASKED = os.environ.get("VEDUTE_TEST_KERNEL")


@njit
def votes(blocks, fine, queries):
    """Four queries as a tile, then a fifth alone."""
    steps, size = queries.shape[1] // 8, queries.shape[1] // 4 + QUERY_TAIL
    out, asked, tile = np.empty((5, 16), np.float32), np.empty(5 * size, np.float32), (0, size, 2 * size, 3 * size)
    for query in range(5):
        padded = np.append(queries[query], np.zeros(16, np.float32))
        coding.code_query(padded, 8 * steps, asked.view(np.int8), asked, query * size)
    if fine:
        cast = vote_fine(blocks, 0, 0, steps, asked, tile) + vote_fine(blocks, 0, 0, steps, asked, (4 * size,))
    else:
        cast = vote_coarse(blocks, 0, 0, steps, asked, tile) + vote_coarse(blocks, 0, 0, steps, asked, (4 * size,))
    for query in range(5):
        store(out, 16 * query, cast[query])
    return out


@njit
def smallest(values, labels, count, keep, spare):
    return cut(values, labels, count, keep, spare)


@given(st.integers(1, 40), st.sampled_from([FINE, COARSE]), st.booleans())
def test_votes_equal_their_definition(steps, bits, extreme):
    rng, top = np.random.default_rng(steps), 127 if bits == FINE else 255
    blocks = codebook.empty_blocks(1, steps * (2 if bits == FINE else 1) + 2)
    blocks.view(np.uint8)[0, :-2] = top if extreme else rng.integers(top + 1, size=(blocks.shape[1] - 2, 64))
    blocks.view(np.float32)[0, -2:] = rng.integers(1, 5, (2, 16))
    queries = rng.integers(-127, 128, (5, 8 * steps)).astype(np.float32) / 2
    queries[:, 0] = 63.5  # so that coding them loses nothing
    if extreme:  # where sums in 16 bits would saturate
        queries[0::2], queries[1::2] = 63.5, -63.5
    np.testing.assert_allclose(votes(blocks, bits == FINE, queries), plain_votes(blocks, bits, queries), 1e-6)


@given(
    st.lists(st.floats(-(2.0**100), 2.0**100, width=32) | st.sampled_from([0.0, 1.0]), max_size=150),
    st.integers(1, 40),
    st.integers(0, 3),
)
def test_cut_keeps_the_smallest(numbers, keep, spare):
    values, labels = np.float32(numbers + [-1e35] * 16), np.arange(len(numbers) + 16, dtype=np.int32)
    kept, _ = smallest(values, labels, len(numbers), keep, spare)
    assert min(keep, len(numbers)) <= kept <= keep + spare
    assert sorted(values[:kept]) == sorted(numbers)[:kept]
    assert values[:kept].tolist() == [numbers[label] for label in labels[:kept]]


def test_every_finite_half_is_widened_exactly():
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    halves = halves[np.isfinite(halves)].reshape(-1, 31)
    wide = coding.centred(raw(halves), 2, 31, np.arange(len(halves)), False, np.zeros(32, np.float32))
    assert np.array_equal(wide, np.pad(halves, ((0, 0), (0, 1))))


@pytest.mark.parametrize(("metric", "dtype"), [("l2", np.uint8), ("cosine", np.float16), ("l2", np.float32)])
def test_the_whole_search(metric, dtype, blobs, recall):
    vectors, queries = np.split((20 * blobs(3101, 45) + 128).clip(0, 255).astype(dtype), [3000])
    index = BagOfIndexes.build(vectors, metric, exact_up_to=1)
    assert recall(index.search(queries), queries, vectors, metric) >= 0.95
    assert recall(index.search(queries, effort=np.inf), queries, vectors, metric) == 1


def test_one_compilation_serves_every_index(tmp_path, blobs):
    for dtype in (np.uint8, np.float16, np.float32):
        index = BagOfIndexes.build(np.abs(blobs(200, 8)).astype(dtype), "cosine", exact_up_to=1)
        index.save(tmp_path / "index")
        index = BagOfIndexes.load(tmp_path / "index")
        index.remove([0])
        index.search(np.broadcast_to(np.float32(1), (2, 8)), np.int32(3), 2)
    assert len(scan.search.signatures) == 1


if ASKED:

    def test_this_is_the_kernel_that_was_asked_for():
        assert instruction_set(cpu_target.target_context) == ASKED

else:

    @pytest.mark.parametrize("name", LESSER)
    def test_a_lesser_instruction_set(name):
        if name == "avx2" and instruction_set(cpu_target.target_context) == "portable":
            pytest.skip(f"this {platform.machine()} has no AVX2")
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__]
        environment = os.environ | LESSER[name] | {"VEDUTE_TEST_KERNEL": name}
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
