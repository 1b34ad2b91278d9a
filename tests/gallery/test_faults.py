"""Kills, full disks, other processes, and lost or damaged derived files."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchmarks.faults import check_search, content, crops
from vedute import Gallery, StoreError
from vedute.gallery import adding, dense
from vedute.index import BagOfIndexes
from vedute.photos import STORE_FILE


def index_file(gallery):
    (path,) = gallery.store.folder.glob("derived/neural-*")
    return path


def test_seeded_kills_and_full_disks_lose_nothing():
    command = [sys.executable, "-m", "benchmarks.faults", "--kills", "8", "--full-disks", "4"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0 and "kills: 8" in run.stdout, run.stderr


def test_two_writers_and_a_reader_at_once(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(adding, "BATCH", 1)

    def write():
        with Gallery.open(tmp_path / "gallery", create=True) as own:
            return own.add(tmp_path / "refs")

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write) for _ in range(2)]
        with Gallery.open(tmp_path / "gallery", create=True) as reader:
            while not all(writer.done() for writer in writers):
                assert all(None not in row for row in content(reader))
                assert reader.info().photos <= len(reader.method.index.update())
            reports = [writer.result() for writer in writers]
            assert sum(report.added for report in reports) == sum(report.known for report in reports) == 12
            assert [row[1] for row in content(reader)] == list(map(str, photos))
            check_search(reader)


def test_a_reader_sees_nothing_of_an_open_write_and_all_of_it_afterwards(gallery):
    with Gallery.open(gallery.store.folder) as reader:
        with gallery.store.writing():
            gallery.store.delete([1, 2])
            assert len(reader.method.index.update()) == 12
        assert len(reader.method.index.update()) == 10
        check_search(reader)


@pytest.mark.parametrize("fault", ["deleted", "empty", "cut", "header", "vectors", "unwritable"])
def test_a_lost_or_damaged_index_is_made_again(gallery, fault):
    path, stored = index_file(gallery), (gallery.store.folder / STORE_FILE).read_bytes()
    whole = path.read_bytes()
    gallery.close()
    damaged = {"empty": b"", "cut": whole[:-99], "header": whole[:70] + b"?" + whole[71:]}
    damaged["vectors"] = whole[:2000] + bytes(4000) + whole[6000:]
    if fault in damaged:
        path.write_bytes(damaged[fault])
    else:
        shutil.rmtree(path.parent)
    if fault == "unwritable":  # Unlike permissions, this stops root too.
        path.parent.touch()
    with Gallery.open(gallery.store.folder) as again:
        check_search(again)
    assert fault == "unwritable" or path.read_bytes() == whole
    assert (gallery.store.folder / STORE_FILE).read_bytes() == stored


def test_the_index_of_a_copy_that_went_another_way_is_not_used(gallery, photos, tmp_path):
    with Gallery.open(shutil.copytree(gallery.store.folder, tmp_path / "copy")) as copy:
        copy.remove(photos[:3])
        copy.method.index.update()
        foreign = index_file(copy)
    gallery.remove(photos[3:6])
    shutil.copy(foreign, gallery.store.folder / "derived")
    with Gallery.open(gallery.store.folder) as again:
        check_search(again)


@pytest.mark.parametrize("is_slow", [False, True])
def test_a_small_change_rebuilds_nothing_and_is_saved_only_if_slow(gallery, photos, monkeypatch, is_slow):
    monkeypatch.setattr(dense, "SLOW_REPLAY", -1 if is_slow else float("inf"))
    monkeypatch.setattr(dense, "DRIFT", 0.5)
    monkeypatch.delattr(BagOfIndexes, "build")
    saved = index_file(gallery)
    gallery.add(gallery.remove(photos[0]).trash)
    with Gallery.open(gallery.store.folder) as again:
        check_search(again)
    assert (index_file(gallery) != saved) == is_slow


def test_a_large_build_by_way_of_a_scratch_file_gives_the_same_index(gallery, monkeypatch):
    monkeypatch.setattr(dense, "MOST_IN_MEMORY", 5)
    whole = index_file(gallery).read_bytes()
    index_file(gallery).unlink()
    with Gallery.open(gallery.store.folder) as again:
        again.method.index.update()
    assert index_file(gallery).read_bytes() == whole


def test_a_damaged_store_is_named(gallery):
    gallery.close()
    os.truncate(gallery.store.folder / STORE_FILE, 20_000)
    with pytest.raises(StoreError, match="damaged"), Gallery.open(gallery.store.folder) as again:
        again.info()


def test_ctrl_c_leaves_no_traceback_and_a_gallery_that_resumes(tmp_path):
    photos = crops(tmp_path / "refs", 5 * adding.BATCH, 5)
    for photo in photos[1 : adding.BATCH]:
        photo.write_bytes(b"")  # These are told of at the first commit.
    command = [sys.executable, "-m", "vedute", "add", "gallery", "refs"]
    # A shell starts background jobs deaf to Ctrl-C.
    listening = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=listening) as run:
        next(line for line in run.stderr if line.startswith("refs"))
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode == 130
    with Gallery.open(tmp_path / "gallery") as gallery:
        report = gallery.add([photos[0], photos[-1]], landmark="Landmark 0")
        assert (report.known, report.added) == (1, 1)
        check_search(gallery)
