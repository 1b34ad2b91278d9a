"""The contract of `BagOfIndexes`, both where it is exact and where it is divided into cells."""

import os
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.index.datasets import read_vecs
from vedute.errors import UsageError
from vedute.index import BagOfIndexes, bag

both = pytest.mark.parametrize("limit", [20_000, 1], ids=["exact", "divided"])
metrics = pytest.mark.parametrize("metric", ["l2", "cosine"])


def test_a_worked_example():
    vectors = [[0, 0], [3, 4], [1, 0], [-2, 0]]
    distances, ids = BagOfIndexes.build(vectors).search([2, 0], k=9)
    assert (distances.tolist(), ids.tolist()) == ([[1, 4, 16, 17]], [[2, 0, 3, 1]])
    assert (distances.dtype, ids.dtype) == (np.float32, np.int64)
    distances, ids = BagOfIndexes.build(vectors, "cosine").search([[2, 0]], k=9)
    assert (distances[0].tolist(), ids.tolist()) == (pytest.approx([0, 0.4, 1, 2]), [[2, 1, 0, 3]])


def test_bigann_gives_its_published_ground_truth_at_any_effort(data, sift):
    queries = read_vecs(data / "vectors" / "bigann10k_query.bvecs")
    truth = read_vecs(data / "vectors" / "bigann10k_groundtruth.ivecs")
    distances, _ = BagOfIndexes.build(sift).search(queries, k=100, effort=0.01)
    assert np.array_equal(distances, ((sift[truth].astype(int) - queries[:, None]) ** 2).sum(axis=2))


def test_exact_search_survives_cancellation(recall):
    rng = np.random.default_rng(0)
    vectors = (rng.choice([-1e4, 1e4], (600, 1)) + rng.normal(size=(600, 24))).astype(np.float32)
    assert recall(BagOfIndexes.build(vectors[:550]).search(vectors[550:]), vectors[550:], vectors[:550]) == 1


@both
def test_near_copies_keep_their_order_by_cosine(limit):
    angles = np.array([3e-4, 1e-4, 4e-4, 2e-4])
    index = BagOfIndexes.build(np.column_stack([np.cos(1 + angles), np.sin(1 + angles)]), "cosine", exact_up_to=limit)
    distances, ids = index.search([np.cos(1), np.sin(1)])
    assert ids.tolist() == [[1, 3, 0, 2]]
    assert distances[0] == pytest.approx(np.sort(angles) ** 2 / 2, rel=0.01)


def test_recall_rises_with_effort_to_one(sift, recall):
    index = BagOfIndexes.build(sift[:9500], exact_up_to=1)
    low, usual, full = (recall(index.search(sift[9500:], 10, e), sift[9500:], sift[:9500]) for e in (1e-9, 1, np.inf))
    assert low < 0.9 and usual >= 0.95 and full == 1


def awkward(kind, rng, count=6100):
    noise = rng.normal(size=(count, 48))
    return {
        "no structure": lambda: rng.normal(size=(count, 200)),
        "a plane": lambda: rng.random((count, 2)),
        "a line": lambda: rng.random((count, 1)) + 1,
        "far from the origin": lambda: noise + 50,
        "tight clusters": lambda: 1000 * rng.normal(size=(5, 48))[rng.integers(5, size=count)] + noise,
        "small clusters": lambda: rng.normal(size=(600, 48))[np.arange(count) // 11] + 0.1 * noise,
        "outliers": lambda: noise * np.where(np.arange(count) % 1000, 1, 1e9)[:, None],
        "mostly copies": lambda: np.where(np.arange(count)[:, None] < 5000, 1.0, noise),
        "zeros": lambda: noise * (np.arange(count) % 3 > 0)[:, None],
        "huge": lambda: noise * 1e14,
        "tiny": lambda: noise * 1e-12,
        "wide": lambda: rng.normal(size=(2600, 20)) @ rng.normal(size=(20, 1100)),
    }[kind]().astype(np.float32)


@metrics
@pytest.mark.parametrize(
    "kind",
    [
        *("no structure", "a plane", "a line", "far from the origin", "tight clusters", "small clusters"),
        *("outliers", "mostly copies", "zeros", "huge", "tiny", "wide"),
    ],
)
def test_the_default_effort_suits_any_data(kind, metric, recall):
    vectors, queries = np.split(awkward(kind, np.random.default_rng(1)), [-100])
    index = BagOfIndexes.build(vectors, metric, exact_up_to=1)
    assert recall(index.search(queries), queries, vectors, metric) >= 0.95


def test_the_default_effort_suits_a_query_that_is_new_to_a_set_of_near_copies(recall):
    rng = np.random.default_rng(0)
    originals, queries = np.split(rng.normal(size=(400, 160)).astype(np.float32), [200])
    vectors = originals.repeat(60, axis=0) + 0.1 * rng.standard_normal((12_000, 160), np.float32)
    assert recall(BagOfIndexes.build(vectors, exact_up_to=1).search(queries), queries, vectors) >= 0.95


@given(
    st.integers(1, 300),
    st.integers(1, 70),
    st.integers(1, 400),
    st.sampled_from(["l2", "cosine"]),
    st.sampled_from([np.uint8, np.float16, np.float32, np.float64, np.int16]),
    st.sampled_from([1, 20_000]),
)
def test_full_effort_is_brute_force_for_any_shape_and_type(recall, count, width, k, metric, dtype, limit):
    rows = (np.random.default_rng(count).integers(0, 2000, (count + 7, width)) / 8).astype(dtype)
    result = BagOfIndexes.build(np.asfortranarray(rows[7:]), metric, exact_up_to=limit).search(rows[:7], k, np.inf)
    assert result[1].shape == (7, min(k, count))
    assert recall(result, rows[:7], rows[7:], metric) == 1


@both
def test_k_of_thousands_and_all_copies(limit, blobs, recall):
    vectors = blobs(3000, 20)
    assert recall(BagOfIndexes.build(vectors, exact_up_to=limit).search(vectors[:3], 10**12), vectors[:3], vectors) == 1
    copies = np.ones((3000, 20), np.float32)
    assert recall(BagOfIndexes.build(copies, exact_up_to=limit).search(vectors[:9], 40), vectors[:9], copies) == 1


@both
def test_threads_and_batches_change_no_result(limit, blobs):
    index, queries = BagOfIndexes.build(blobs(4000, 40), exact_up_to=limit), blobs(101, 40, seed=1)
    distances, _ = index.search(queries)
    assert np.array_equal(index.search(queries, threads=3)[0], distances)
    # The votes are cut to about their number, so a borderline candidate may come or go with the order of cells.
    assert np.mean(np.vstack([index.search(query)[0] for query in queries]) == distances) > 0.99


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_a_forked_process_can_search_on_threads():
    script = """
import os, signal, numpy
from vedute.index import BagOfIndexes
index = BagOfIndexes.build(numpy.eye(3))
index.search(numpy.eye(3), threads=2)
if os.fork():
    os.wait()
else:
    signal.alarm(300)
    print(index.search(numpy.eye(3), 1, threads=2)[1].ravel())"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[0 1 2]\n"


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from(["add", "remove", "reload"]), st.floats(0, 1)), max_size=10))
def test_any_history_equals_a_plain_table(tmp_path_factory, blobs, recall, history):
    path, queries = tmp_path_factory.mktemp("history") / "index", blobs(5, 12, seed=99)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bag, "LONGEST_TAIL", 40)
        table, used = dict(enumerate(blobs(900, 12))), 900
        index = BagOfIndexes.build(list(table.values()), exact_up_to=100)
        for step, (action, share) in enumerate(history):
            if action == "add":
                more = blobs(int(600 * share**2), 12, step).astype(np.float16 if step % 2 else np.float32)
                assert index.add(more).tolist() == list(range(used, used + len(more)))
                table |= dict(enumerate(more, used))
                used += len(more)
            elif action == "remove":
                gone = np.random.default_rng(step).permutation(list(table))[: int(share * len(table))].astype(int)
                index.remove(gone)
                table = {name: table[name] for name in table.keys() - set(gone.tolist())}
            else:
                index.save(path)
                index = BagOfIndexes.load(path)
            assert len(index) == len(table)
            result = index.search(queries, 20, np.inf)
            assert result[1].shape == (5, min(20, len(table)))
            assert not table or recall(result, queries, np.array(list(table.values())), ids=list(table)) == 1


def test_recall_holds_after_removing_all_that_is_near(sift, recall):
    index, query = BagOfIndexes.build(sift, exact_up_to=1), sift[:1]
    near = index.search(query, 4000, np.inf)[1][0]
    index.remove(near)
    rest = np.setdiff1d(np.arange(len(sift)), near)
    assert recall(index.search(sift[near[:200]]), sift[near[:200]], sift[rest], ids=rest) >= 0.95


def test_recall_holds_for_added_vectors_of_another_kind(sift, blobs, recall):
    index, more, queries = BagOfIndexes.build(sift, exact_up_to=1), blobs(5000, 128), blobs(100, 128, seed=1)
    for part in np.split(more, 50):
        index.add(part)
    assert recall(index.search(queries), queries, np.vstack([sift, more])) >= 0.95


@both
def test_ids_are_the_callers(limit, blobs):
    vectors, ids = blobs(500, 16), np.arange(500) * 2**40 - 7
    index = BagOfIndexes.build(vectors, ids=ids, exact_up_to=limit)
    assert np.array_equal(index.search(vectors, 1)[1][:, 0], ids)
    assert index.add(vectors[0] + 9).tolist() == [ids[-1] + 1]
    index.remove([-7])
    index.add(vectors[0] - 9, ids=[-7])
    assert index.search(vectors[0] - 9, 1)[1] == -7
    for refused in (
        lambda: index.add(vectors[:2], ids=[5, ids[3]]),
        lambda: index.add(vectors[:2], ids=[5, 5]),
        lambda: index.add(vectors[:2], ids=[5]),
        lambda: index.add(vectors[:1], ids=[0.5]),
        lambda: index.remove([ids[3], 5]),
    ):
        with pytest.raises(UsageError, match="id"):
            refused()
        assert len(index) == 501


@both
def test_the_callers_arrays_are_neither_changed_nor_kept(limit, blobs):
    vectors, queries = blobs(500, 16), blobs(500, 16)
    index = BagOfIndexes.build(vectors, "cosine", exact_up_to=limit)
    assert np.array_equal(vectors, queries)
    vectors[:] = 0
    queries.flags.writeable = False
    assert np.array_equal(index.search(queries, 1)[1][:, 0], np.arange(500))


def test_an_empty_index_and_no_queries():
    index = BagOfIndexes.build(np.empty((0, 3)))
    assert index.search([[1, 2, 3]] * 2, threads=2)[1].shape == (2, 0)
    index.add([[1, 2, 4]])
    assert index.search([1, 2, 3])[0] == 1
    assert index.search(np.empty((0, 3)))[1].shape == (0, 1)
    assert BagOfIndexes.build(np.eye(3), exact_up_to=1).search(np.empty((0, 3)))[1].shape == (0, 3)


@both
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.float32([[0, np.nan, 0]]), "vector 0 holds NaN"),
        (np.float16([[0, 0, 0], [0, -np.inf, 0]]), "vector 1 holds NaN, infinity"),
        (np.float32([[3e38, 0, 0]]), "beyond"),
        ([[1e300, 0, 0]], "beyond"),
        (np.float32([[1e-30, 0, 0]]), "too close to zero"),
        ([[1, 2]], r"\(n, 3\)"),
        (np.zeros((2, 2, 3)), r"\(n, 3\)"),
        ([[1, 2, 3], [1]], "differ in length"),
        ([["a", "b", "c"]], "real numbers"),
        (None, "real numbers"),
    ],
)
def test_bad_vectors_are_refused_by_name(limit, rows, cause):
    index = BagOfIndexes.build(np.eye(3), "cosine", exact_up_to=limit)
    for call in (index.search, index.add):
        with pytest.raises(UsageError, match=cause):
            call(rows)
    assert len(index) == 3


@pytest.mark.parametrize(
    "wrong", [{"k": 0}, {"k": 2.5}, {"effort": 0}, {"effort": np.nan}, {"effort": "1"}, {"threads": 0}]
)
def test_bad_settings_are_refused_by_name(wrong):
    with pytest.raises(UsageError, match=f"^{next(iter(wrong))} must"):
        BagOfIndexes.build(np.eye(3)).search(np.eye(3), **wrong)


def test_searches_go_on_while_another_thread_changes_the_index(blobs):
    vectors = blobs(3000, 32)
    index = BagOfIndexes.build(vectors, exact_up_to=1)

    def change():
        for seed in range(1, 30):
            index.remove(index.add(blobs(200, 32, seed))[:50])

    with ThreadPoolExecutor(4) as pool:
        changing = pool.submit(change)
        assert list(pool.map(lambda row: index.search(row, 1)[1].item(), vectors)) == list(range(3000))
        changing.result()
    assert len(index) == 3000 + 29 * 150


def test_small_changes_to_a_loaded_index_copy_none_of_it(tmp_path, blobs):
    vectors = blobs(21_000, 256).astype(np.float16)
    np.save(tmp_path / "rows.npy", vectors)
    BagOfIndexes.build(np.load(tmp_path / "rows.npy", mmap_mode="r"), "cosine").save(tmp_path / "index")
    assert (tmp_path / "index").stat().st_size < 1.4 * vectors.nbytes
    tracemalloc.start()
    index = BagOfIndexes.load(tmp_path / "index")
    index.remove([5])
    index.add(vectors[5])
    ids = index.search(vectors[4:6], 1)[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ids.tolist() == [[4], [21_000]]
    assert peak < vectors.nbytes / 10


def test_an_exact_index_needs_no_heavy_import(tmp_path):
    script = """
import sys, numpy
from vedute.index import BagOfIndexes
BagOfIndexes.build(numpy.random.rand(20_000, 4), "cosine").save(sys.argv[1])
BagOfIndexes.load(sys.argv[1]).search([1, 2, 3, 4])
print({"numba", "scipy", "sklearn"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "index"], text=True) == "set()\n"
