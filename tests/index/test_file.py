"""A saved index gives the same answers or a `StoreError`, whatever has happened to its file."""

import contextlib
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vedute.errors import StoreError
from vedute.index import BagOfIndexes, file


@pytest.fixture(scope="module", params=[20_000, 1], ids=["exact", "divided"])
def saved(request, tmp_path_factory, blobs):
    """A file of several pages, queries, and their answers."""
    index = BagOfIndexes.build(blobs(3000, 40), exact_up_to=request.param)
    index.add(blobs(10, 40, seed=2))
    index.remove([1, 2, 3])
    path, queries = tmp_path_factory.mktemp("saved") / "index", blobs(3, 40, seed=1)
    index.save(path)
    return path, queries, index.search(queries)


def test_a_loaded_index_answers_alike_and_can_replace_its_own_file(saved, tmp_path):
    path, queries, answers = saved
    BagOfIndexes.load(str(path)).save(tmp_path / "copy")
    index = BagOfIndexes.load(tmp_path / "copy")
    index.save(tmp_path / "copy")
    assert np.array_equal(index.search(queries), answers)
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()


@settings(max_examples=150)
@given(where=st.floats(0, 1, exclude_max=True) | st.integers(-40, 1500), bit=st.integers(0, 7))
def test_a_flipped_bit_never_gives_a_wrong_answer_or_a_wrong_copy(saved, where, bit):
    path, queries, answers = saved
    content, altered, copy = bytearray(path.read_bytes()), path.with_name("altered"), path.with_name("copy")
    content[where if isinstance(where, int) else int(where * len(content))] ^= 1 << bit
    altered.write_bytes(content)
    try:
        index = BagOfIndexes.load(altered)
        assert np.array_equal(index.search(queries), answers)
        index.save(copy)
    except StoreError as error:
        assert str(altered) in str(error)
    else:
        assert copy.read_bytes() == path.read_bytes()


@given(share=st.floats(0, 1, exclude_max=True))
def test_a_cut_off_file_is_refused_at_once(saved, share):
    content, cut = saved[0].read_bytes(), saved[0].with_name("cut")
    cut.write_bytes(content[: int(share * len(content))])
    with pytest.raises(StoreError, match="cut off"):
        BagOfIndexes.load(cut)


def test_a_file_cut_off_while_in_use_raises_and_does_not_kill(saved, tmp_path):
    path, queries, _ = saved
    (tmp_path / "index").write_bytes(path.read_bytes())
    index = BagOfIndexes.load(tmp_path / "index")
    index.search(queries)
    os.truncate(tmp_path / "index", 100)
    for call in (lambda: index.search(queries), lambda: index.save(tmp_path / "copy")):
        with pytest.raises(StoreError, match="cut off"):
            call()
    with contextlib.suppress(StoreError):
        index.remove([7])
        index.search(queries)


@settings(max_examples=200)
@given(seed=st.integers(0, 2**32), change=st.sampled_from(["noise", "ones", "shorter", "narrower", "type", "gone"]))
def test_nonsense_under_good_checksums_cannot_crash_a_kernel(saved, seed, change):
    source, rng, path = file.MappedFile(saved[0]), np.random.default_rng(seed), saved[0].with_name("nonsense")
    arrays = {name: array.copy() for name, array in source.arrays.items()}
    name = rng.choice(list(arrays))
    octets = arrays[name].reshape(-1).view(np.uint8)
    if change in ("noise", "ones"):
        octets[:] = rng.integers(256, size=len(octets)) if change == "noise" else 255
    elif change == "gone":
        del arrays[name]
    else:
        arrays[name] = {"shorter": arrays[name][:-1], "narrower": arrays[name][..., :-1], "type": octets}[change]
    file.write(path, source.settings, arrays)
    with contextlib.suppress(StoreError), np.errstate(all="ignore"):
        assert BagOfIndexes.load(path).search(saved[1])[1].shape == (3, 10)


def test_other_files_and_unwritable_places(saved, tmp_path):
    np.save(tmp_path / "rows.npy", np.eye(9))
    newer = bytearray(saved[0].read_bytes())
    newer[8] += 1
    (tmp_path / "newer").write_bytes(newer)
    for name, cause in {"rows.npy": "not a Vedute index", "none": "cannot read", "newer": "format 2"}.items():
        with pytest.raises(StoreError, match=cause):
            BagOfIndexes.load(tmp_path / name)
    with pytest.raises(StoreError, match="cannot write"):
        BagOfIndexes.load(saved[0]).save(tmp_path / "no" / "folder")
