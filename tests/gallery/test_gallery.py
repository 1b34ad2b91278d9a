"""Adding, removing, exporting and moving, with real models and a real database."""

import io
import json
import shlex
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from benchmarks.faults import check_search, content
from vedute import Gallery, Recognizer, StoreError
from vedute.errors import UsageError
from vedute.gallery import Label, adding
from vedute.photos import STORE_FILE


def counts(gallery):
    return {known.name: photos for known, photos in gallery.landmarks()}


def kept(gallery):
    """What an export carries: all but the descriptors, which are made again from the pictures."""
    return [(*row[:4], row[6]) for row in content(gallery)], gallery.landmarks()


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_adding_is_incremental_and_idempotent(empty, photos, tmp_path):
    assert empty.add(photos[:2], landmark="landmark_0").added == 2
    report = empty.add(tmp_path / "refs")
    assert (report.total, report.added, report.known) == (12, 10, 2)
    assert counts(empty) == {"landmark_0": 4, "Landmark 1": 4, "Landmark 2": 4}
    before = files(empty.store.folder)
    assert empty.add(tmp_path / "refs").known == 12
    assert files(empty.store.folder) == before
    check_search(empty)


@pytest.mark.parametrize(("longest", "commits"), [(9, [0, 8, 12]), (5, [0, 5, 10, 12])])
def test_progress_reports_commits_which_split_only_long_landmarks(
    empty, photos, tmp_path, monkeypatch, longest, commits
):
    monkeypatch.setattr(adding, "BATCH", 5)
    monkeypatch.setattr(adding, "LONGEST_BATCH", longest)
    seen = []
    with Gallery.open(tmp_path / "gallery") as other:
        empty.add(tmp_path / "refs", progress=lambda report: seen.append((report.added, other.info().photos)))
    assert seen == [(count, count) for count in commits]


def test_a_photo_may_be_a_path_bytes_an_image_or_an_array(empty, photos):
    with Image.open(photos[2]) as image:
        report = empty.add([str(photos[0]), photos[1].read_bytes(), image, np.asarray(image), photos[1]], "Gate")
    assert (report.added, report.known) == (3, 2)
    with pytest.raises(UsageError, match="which landmark"):
        empty.add(photos[3].read_bytes())


def test_one_photo_under_two_names_is_reported_and_keeps_the_first(empty, photos, tmp_path):
    twin = shutil.copy(photos[0], tmp_path / "refs/Landmark 2/copy.jpg")
    ((origin, cause),) = empty.add(tmp_path / "refs").conflicts
    assert origin == str(twin) and "as 'Landmark 0', so it was not added as 'Landmark 2'" in cause
    assert set(counts(empty).values()) == {4}


def test_a_picture_is_small_and_without_metadata(empty, photos, tmp_path):
    exif = Image.Exif()
    exif[0x010F], exif[0x0112] = "Secret maker", 6
    with Image.open(photos[0]) as image:
        image.resize((1200, 800)).save(tmp_path / "large.jpg", exif=exif)
    empty.add(tmp_path / "large.jpg", landmark="Gate")
    assert Image.open(io.BytesIO(empty.picture(1))).size == (299, 448)
    assert b"Secret" not in (empty.store.folder / STORE_FILE).read_bytes()


def test_a_moved_gallery_works_without_the_originals(gallery, photos, tmp_path):
    query = photos[5].read_bytes()
    gallery.close()
    shutil.rmtree(tmp_path / "refs")
    with Gallery.open((tmp_path / "gallery").rename(tmp_path / "moved #1?")) as moved:
        best = Recognizer(moved, atlas=False).recognize(query).candidates[0]
        assert (best.name, best.evidence[0]) == ("Landmark 1", str(photos[5]))
        assert moved.export(tmp_path / "out") == 12


def test_an_export_makes_the_same_gallery_again(gallery, photos, tmp_path):
    gallery.remove(photos[:2])
    gallery.add(photos[0], Label('=../"Tür", 1/2', "-Köln", "Germany", -1.5, 2.25))
    gallery.add(photos[1], Label("Tour Eiffel", "Paris"))
    assert gallery.export(tmp_path / "out") == 12
    with Gallery.open(tmp_path / "second", create=True) as second:
        assert second.add(tmp_path / "out").added == 12
        assert kept(second) == kept(gallery)
        assert second.add(photos[4:8], landmark="Landmark 1").known == 4
    assert gallery.add(tmp_path / "out").known == 12
    before = files(tmp_path / "out")
    with pytest.raises(UsageError, match="not an empty folder"):
        gallery.export(tmp_path / "out")
    assert files(tmp_path / "out") == before


def test_the_trash_takes_back_what_was_removed(gallery, photos):
    before = kept(gallery)
    photos[0].unlink()
    removals = [gallery.remove(landmark="LANDMARK 1"), gallery.remove(photos[:2]), gallery.remove(photos[8].parent)]
    assert [removal.photos for removal in removals] == [4, 2, 4]
    assert counts(gallery) == {"Landmark 0": 2}
    assert gallery.photo_counts(["landmark-0", "landmark-1"]) == {"landmark-0": 2}
    check_search(gallery)
    assert gallery.add(removals[0].trash).added == 4
    assert gallery.add(removals[0].trash.parent).added == 6
    assert kept(gallery) == before
    check_search(gallery)


def test_nothing_is_removed_if_one_photo_is_unknown_or_the_trash_cannot_be_written(gallery, photos, tmp_path):
    with pytest.raises(UsageError, match="has no photo"):
        gallery.remove([photos[0], tmp_path / "other.jpg"])
    with pytest.raises(UsageError, match="no landmark 'Landmark 7'; it has 'Landmark 0'"):
        gallery.remove(landmark="Landmark 7")
    (tmp_path / "gallery/trash").write_text("in the way")
    with pytest.raises(StoreError, match="cannot write"):
        gallery.remove(landmark="Landmark 0")
    assert gallery.info().photos == 12


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize("kind", ["photos", "noise", "foreign", "newer"])
def test_a_folder_that_is_not_ours_to_use_is_named_and_untouched(tmp_path, kind, create):
    folder = tmp_path / "folder"
    folder.mkdir()
    if kind == "newer":
        Gallery.open(folder, create=True).close()
    if kind in ("photos", "noise"):
        (folder / (STORE_FILE if kind == "noise" else "a.jpg")).write_bytes(b"other" * 1000)
    else:
        with closing(sqlite3.connect(folder / STORE_FILE)) as database:
            database.executescript("PRAGMA user_version = 99; CREATE TABLE later (x)")
    before = files(folder)
    cause = {"noise": "not one of Vedute's", "newer": "newer release"}.get(kind, "is not a gallery")
    with pytest.raises(StoreError, match=cause):
        Gallery.open(folder, create=create)
    assert files(folder) == before


def test_the_method_is_fixed(empty, tmp_path):
    with pytest.raises(UsageError, match="has method neural, not bow"):
        Gallery.open(tmp_path / "gallery", create=True, method="bow")


def test_the_commands_in_a_users_order(vedute, photos):
    photos[0].write_bytes(b"")
    code, out, err = vedute("add", "my campus", "refs")
    assert (code, out) == (1, "Added 11 photos, 1 failed. The gallery has 3 landmarks and 11 photos.\n")
    assert err.startswith("refs/Landmark 0/000.jpg: ") and err.count("\n") == 1
    code, out, _ = vedute("remove", "my campus", "--landmark", "Landmark 2")
    facts = json.loads(vedute("info", "my campus", "--format", "json")[1])
    assert (code, facts["landmarks"], facts["photos"]) == (0, 2, 7)
    assert vedute(*shlex.split(out.partition("To undo: vedute")[2]))[0] == 0
    assert vedute("export", "my campus", "out")[:2] == (0, "Exported 11 photos to out.\n")
    assert vedute("info", "my campus")[1].splitlines()[-1].split() == ["Landmark", "2", "4", "landmark-2"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("add new missing", "there is no missing"),
        ("add new 'refs/Landmark 0'", "lies in no landmark's sub-folder"),
        ("add new 'refs/Landmark 0/000.jpg'", "with --landmark"),
        ("add new refs --landmark ' '", "needs a name"),
        ("add new refs --method sift", "no method 'sift'"),
        ("add new refs --words 10", "no vocabulary"),
        ("add new refs --scheduler nowhere", "no scheduler's address"),
        ("info new", "there is no gallery"),
        ("remove new --landmark Gate", "there is no gallery"),
        ("export new out", "there is no gallery"),
    ],
)
def test_a_wrong_call_names_the_cause_and_makes_nothing(vedute, photos, tmp_path, arguments, cause):
    code, out, err = vedute(*shlex.split(arguments))
    assert (code, out) == (2, "") and cause in err
    assert [path.name for path in tmp_path.iterdir()] == ["refs"]
