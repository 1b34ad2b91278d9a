"""`vedute tag` and `vedute untag`, with the real models, on the two sample photos."""

import csv
import io
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from vedute.collection import tagging
from vedute.collection.xmp import Packet
from vedute.files import cache_folder
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_preview_write_second_run_and_untag_without_the_catalog(run, tag, folder, tmp_path, name):
    before = contents(folder)
    for _ in range(2):
        code, out, _ = tag("--format", "csv")
        assert [(row["action"], row["name"]) for row in csv.DictReader(io.StringIO(out))] == [("add", f"'{name}")]
        assert (code, contents(folder)) == (0, before)
    assert "1 added" in tag("--write")[2]
    tagged = contents(folder)
    assert tagged.keys() - before.keys() == {"palace.jpg.xmp"} and before.items() <= tagged.items()
    assert "1 already in place" in tag("--write")[2]
    shutil.rmtree(tmp_path / "catalog")
    assert "1 to remove" in run("untag", folder)[2] and contents(folder) == tagged
    assert run("untag", folder, "--write")[0] == 0 and contents(folder) == before
    assert "1 added" in tag("--write")[2]


def test_outdated_tag_is_replaced_but_not_by_a_run_that_lacks_its_gallery(run, tag, folder, gallery):
    gallery.add(FLOWER, "Dahlia")
    tag("--write")
    run("tag", folder, "--write")
    assert "Dahlia" in (folder / "flower.jpg.xmp").read_text()
    gallery.remove(landmark="Dahlia")
    gallery.add(FLOWER, "Aster")
    tag("--write")
    assert "Aster" in (text := (folder / "flower.jpg.xmp").read_text()) and "Dahlia" not in text


@pytest.mark.parametrize("by_untag", [False, True])
def test_deleted_tag_does_not_come_back(run, tag, folder, by_untag, name):
    sidecar = folder / "palace.jpg.xmp"
    tag("--write")
    run("untag", folder, "--landmark", "Other", "--write")
    assert sidecar.exists()
    run("untag", folder / "palace.jpg", "--landmark", name.upper(), "--write") if by_untag else sidecar.unlink()
    for _ in range(2):
        assert "1 left out" in tag("--write")[2] and not sidecar.exists()
    assert "1 added" in tag("--write", "--restore")[2] and sidecar.exists()


def test_pair_shares_the_sidecar_that_exists(data, tag, folder):
    shutil.copyfile(data / "formats/photoprism/canon_eos_6d.dng", folder / "palace.dng")
    shutil.copyfile(data / "formats/photoprism/canon_eos_6d.xmp", folder / "palace.xmp")
    assert "1 added" in tag("--write")[2] and "1 already in place" in tag("--write")[2]
    assert [path.name for path in folder.glob("*.xmp")] == ["palace.xmp"]


def test_unreadable_photo_keeps_its_tags_and_failures_are_named(tag, folder, monkeypatch):
    monkeypatch.setattr(tagging, "DRAFT_SECONDS", 0)
    tag("--write")
    shutil.copyfile(PALACE, folder / "copy.jpg")
    (folder / "copy.jpg.xmp").write_text("<broken")
    (folder / "palace.jpg").write_bytes(PALACE.read_bytes()[:9000])
    before = contents(folder)
    (folder / ".vedute-0123456789ab.tmp").touch()
    code, _, err = tag("--write")
    assert (code, contents(folder)) == (1, before)
    assert "palace.jpg: the file is cut off" in err and "copy.jpg.xmp: not changed: it does not parse" in err


def test_deleted_tag_stays_away_in_a_moved_folder(run, tag, folder, gallery):
    tag("--write")
    (folder / "palace.jpg.xmp").unlink()
    moved = folder.rename(folder.with_name("moved"))
    assert "1 left out" in run("tag", moved, "--gallery", gallery.store.folder, "--no-atlas", "--write")[2]
    assert not list(moved.glob("*.xmp"))


@pytest.mark.parametrize("where", ["", "palace.jpg"])
def test_previewed_tag_can_be_withheld(run, tag, folder, name, where):
    tag()
    assert "No tag" in run("untag", folder / "flower.jpg", "--landmark", name)[2]
    assert "1 to withhold" in run("untag", folder / where, "--landmark", name)[2]
    assert "1 to add" in tag()[2]
    assert "1 withheld" in run("untag", folder / where, "--landmark", name, "--write")[2]
    assert "1 left out" in tag("--write")[2] and not list(folder.glob("*.xmp"))


def test_broken_sidecar_of_a_photo_without_a_landmark_is_no_failure(run, tag, folder):
    (folder / "flower.jpg.xmp").write_text("<broken")
    assert tag("--write")[0] == run("untag", folder, "--write")[0] == 0
    assert (folder / "flower.jpg.xmp").read_text() == "<broken"


@pytest.mark.parametrize("file", [os.fsdecode(b"\xff.jpg"), "=[red]e\u0301 \"|<'.JPG", "line\nbreak.jpg"])
def test_odd_file_names_work_in_every_format(run, tag, folder, name, file, monkeypatch):
    (folder / "palace.jpg").rename(folder / file)
    assert len(tag()[1].splitlines()) == 1
    row = json.loads(tag("--write", "--format", "jsonl")[1])
    assert (row["photo"], row["name"]) == (str(folder / file), name) and os.path.exists(row["sidecar"])  # noqa: PTH110
    monkeypatch.chdir(folder)
    (row,) = csv.DictReader(io.StringIO(run("untag", ".", "--write", "--format", "csv")[1]))
    assert row["sidecar"] == ("'" * file.startswith("=") + file + ".xmp").encode(errors="backslashreplace").decode()
    assert len(contents(folder)) == 2


def test_read_only_folder_is_named_and_the_rest_is_done(tag, folder, monkeypatch):
    (locked := folder / "locked").mkdir()
    shutil.copyfile(PALACE, locked / "palace.jpg")
    locked.chmod(0o555)
    if os.access(locked, os.W_OK):  # Permission bits do not stop root.
        opening = Path.open

        def refusing(path, mode="r", *more, **options):
            if path.parent == locked and mode != "rb":
                raise PermissionError(13, "Permission denied")
            return opening(path, mode, *more, **options)

        monkeypatch.setattr(Path, "open", refusing)
    code, _, err = tag("--write")
    assert code == 1 and "locked/palace.jpg.xmp: not changed: permission denied" in err
    assert "1 added" in err and "Not done: 1 sidecar" in err and list(contents(locked)) == ["palace.jpg"]
    locked.chmod(0o755)


def test_with_no_room_for_sidecar_or_catalog_it_says_so_and_a_later_run_finishes(run, tag, folder):
    def without_room(command):
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            return command()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    (folder / "palace.jpg.xmp").write_bytes(Packet().data)
    tag()
    before = contents(folder)
    code, _, err = without_room(lambda: tag("--write"))
    assert (code, contents(folder)) == (1, before) and "palace.jpg.xmp: not changed: file too large" in err
    assert "1 added" in tag("--write")[2]
    before = contents(folder)
    assert (without_room(lambda: run("untag", folder, "--write"))[0], contents(folder)) == (1, before)
    shutil.copyfile(PALACE, folder / "new.jpg")
    code, _, err = without_room(lambda: tag("--write"))
    assert code == 2 and "No sidecar was changed" in err


def test_killed_run_is_finished_by_the_next(tag, folder, gallery, tmp_path, monkeypatch):
    for number in range(60):
        os.link(folder / "palace.jpg", folder / f"{number}.jpg")
    tag()
    (tmp_path / "models").symlink_to(cache_folder() / "models")
    command = [
        sys.executable,
        "-m",
        "vedute",
        "tag",
        folder,
        "--gallery",
        gallery.store.folder,
        "--no-atlas",
        "--write",
    ]
    with subprocess.Popen(command, env=os.environ | {"VEDUTE_CACHE": str(tmp_path)}) as writer:
        while writer.poll() is None and not any(folder.glob("*.xmp")):
            time.sleep(0.001)
        writer.kill()
    early = {path.read_bytes() for path in folder.glob("*.xmp")}
    monkeypatch.setattr(tagging, "DRAFT_SECONDS", 0)
    assert tag("--write")[0] == 0
    assert len(early) == 1 and [path.read_bytes() for path in folder.glob("*.xmp")] == [*early] * 61
    assert len(contents(folder)) == 2 * 61 + 1


def test_calls_that_are_wrong_change_nothing(run, tag, folder):
    tag("--write")
    before = contents(folder)
    assert run("tag", folder / "gone")[0] == run("untag", folder, folder / "gone", "--write")[0] == 2
    assert tag("--review", folder / "flower.jpg")[0] == tag("--write", "--min-confidence", 97)[0] == 2
    assert contents(folder) == before
