"""The catalog, tagging and search, with the real models, on the two sample photos."""

import csv
import io
import json
import os
import shutil
import sys
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html
from PIL import Image

from vedute import cli
from vedute.collection import catalog as catalog_module
from vedute.collection import examining
from vedute.collection.catalog import Catalog
from vedute.collection.criteria import Criteria
from vedute.collection.ranking import contextual_scores
from vedute.errors import UsageError
from vedute.gallery import Gallery, Label
from vedute.models import unit
from vedute.recognition import Recognizer
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()
NAME = '=Tom\'s "<b>" A|B/東京'


@pytest.fixture(autouse=True)
def own_catalog(tmp_path, monkeypatch):
    monkeypatch.setattr(Catalog, "default_folder", lambda: tmp_path / "catalog")


@pytest.fixture
def catalog():
    with Catalog.open() as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    shutil.copyfile(PALACE, tmp_path / "photos/palace.jpg")
    shutil.copyfile(FLOWER, tmp_path / "photos/flower.jpg")
    return tmp_path / "photos"


@pytest.fixture
def gallery(tmp_path):
    with Gallery.open(tmp_path / "gallery", create=True) as opened:
        opened.add(PALACE, Label(NAME, "Utopia", "Nowhere"))
        yield opened


@pytest.fixture
def run(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["vedute", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def tag(run, folder, gallery):
    return lambda *more: run("tag", folder, "--gallery", gallery.store.folder, "--no-atlas", *more)


@pytest.fixture
def decoded(monkeypatch):
    names, read = [], examining.read_photo
    monkeypatch.setattr(examining, "read_photo", lambda path, side: names.append(path.name) or read(path, side))
    return names


def ids(scan):
    return {os.path.basename(entry.path): entry.id for entry in scan.entries}  # noqa: PTH119


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_moves_copies_changes_and_deletions_are_noticed(catalog, folder, decoded):
    first = ids(catalog.scan(folder))
    decoded.clear()
    moved = folder.rename(folder.with_name("elsewhere"))
    (moved / "palace.jpg").rename(moved / os.fsdecode(b"\xff.jpg"))
    shutil.copy(moved / "flower.jpg", moved / "copy.jpg")
    expected = {"copy.jpg": first["flower.jpg"], "flower.jpg": first["flower.jpg"], "\udcff.jpg": first["palace.jpg"]}
    assert (ids(catalog.scan(moved)), decoded) == (expected, [])
    (moved / "copy.jpg").unlink()
    Image.new("RGB", (64, 64), "red").save(moved / "flower.jpg")
    last = ids(catalog.scan(moved))
    assert decoded == ["flower.jpg"] and "copy.jpg" not in last and last["flower.jpg"] not in first.values()


def test_edit_that_keeps_the_size_and_the_date_is_noticed(catalog, tmp_path):
    (tmp_path / "p").mkdir()
    for colour in ("red", "blue"):
        Image.new("RGB", (8, 8), colour).save(tmp_path / "p/a.bmp")
        os.utime(tmp_path / "p/a.bmp", (1, 1))
        assert catalog.scan(tmp_path / "p").described == 1


def test_unmounted_folder_empties_nothing_but_deleted_photos_go_in_the_end(catalog, folder, monkeypatch):
    first = ids(catalog.scan(folder))
    monkeypatch.setattr(catalog_module, "GRACE_SECONDS", -1)
    away = folder.rename(folder.with_name("away"))
    with pytest.raises(UsageError, match="no folder"):
        catalog.scan(folder)
    folder.mkdir()
    assert [catalog.scan(folder).entries for _ in range(2)] == [[], []]
    away.replace(folder)
    assert ids(catalog.scan(folder)) == first
    (folder / "flower.jpg").unlink()
    catalog.scan(folder)
    assert Image.open(io.BytesIO(catalog.thumbnail(first["flower.jpg"]))).size == (160, 107)
    catalog.scan(folder)
    assert catalog.thumbnail(first["flower.jpg"]) is None


def test_interrupted_scan_resumes(catalog, folder, monkeypatch):
    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    monkeypatch.setattr(catalog_module, "COMMIT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        catalog.scan(folder, progress=interrupt)
    assert catalog.scan(folder).described == 1


def test_position_added_in_a_sidecar_is_noticed(catalog, folder, decoded):
    catalog.scan(folder)
    (folder / "palace.jpg.json").write_text('{"geoData": {"latitude": 40.0, "longitude": 116.3}}')
    assert [entry.position for entry in catalog.scan(folder).entries] == [None, (40.0, 116.3)]
    assert len(decoded) == 2


def test_new_landmark_shows_up_without_decoding_the_other_photos(catalog, folder, gallery, decoded):
    catalog.scan(folder, Criteria())
    decoded.clear()
    flower, palace = catalog.scan(folder, Criteria(gallery, atlas=False)).entries
    expected = Recognizer(gallery, atlas=False).recognize(PALACE).landmarks
    assert [seen.to_dict() for seen in palace.sightings] == [seen.to_dict() for seen in expected]
    assert (palace.sightings[0].name, flower.sightings) == (NAME, ()) and "flower.jpg" not in decoded
    again = Criteria(gallery, atlas=False)
    assert catalog.scan(folder, again).entries == [flower, palace] and "recognizer" not in vars(again)
    gallery.add(FLOWER, "Dahlia")
    assert catalog.scan(folder, Criteria(gallery, atlas=False)).entries[0].sightings[0].name == "Dahlia"


def test_preview_write_second_run_and_untag_without_the_catalog(run, tag, folder, tmp_path):
    before = contents(folder)
    for _ in range(2):
        code, out, _ = tag("--format", "csv")
        assert [(row["action"], row["name"]) for row in csv.DictReader(io.StringIO(out))] == [("add", f"'{NAME}")]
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
def test_deleted_tag_does_not_come_back(run, tag, folder, by_untag):
    sidecar = folder / "palace.jpg.xmp"
    tag("--write")
    run("untag", folder, "--landmark", "Other", "--write")
    assert sidecar.exists()
    run("untag", folder / "palace.jpg", "--landmark", NAME.upper(), "--write") if by_untag else sidecar.unlink()
    for _ in range(2):
        assert "1 left out" in tag("--write")[2] and not sidecar.exists()
    assert "1 added" in tag("--write", "--restore")[2] and sidecar.exists()


def test_pair_shares_the_sidecar_that_exists(data, tag, folder):
    shutil.copyfile(data / "formats/photoprism/canon_eos_6d.dng", folder / "palace.dng")
    shutil.copyfile(data / "formats/photoprism/canon_eos_6d.xmp", folder / "palace.xmp")
    assert "1 added" in tag("--write")[2] and "1 already in place" in tag("--write")[2]
    assert [path.name for path in folder.glob("*.xmp")] == ["palace.xmp"]


def test_unreadable_photo_keeps_its_tags_and_failures_are_named(tag, folder):
    tag("--write")
    shutil.copyfile(PALACE, folder / "copy.jpg")
    (folder / "copy.jpg.xmp").write_text("<broken")
    (folder / "palace.jpg").write_bytes(PALACE.read_bytes()[:9000])
    before = contents(folder)
    draft = folder / ".vedute-0123456789ab.tmp"
    draft.touch()
    os.utime(draft, (time.time() - 60,) * 2)
    code, _, err = tag("--write")
    assert (code, contents(folder)) == (1, before)
    assert "palace.jpg: the file is cut off" in err and "copy.jpg.xmp: not changed: it does not parse" in err


def test_review_keeps_names_as_text(tag, folder, tmp_path):
    (folder / "palace.jpg").rename(folder / "<img src=x>\udcff.jpg")
    assert tag("--review", tmp_path / "review.html")[0] == 0
    page = html.parse(tmp_path / "review.html")
    assert page.xpath("//h2")[0].text.strip() == NAME
    assert [source[:15] for source in page.xpath("//img/@src")] == ["data:image/webp"]
    assert tag("--review", folder / "flower.jpg")[0] == 2


def test_search_by_photo_and_by_words(run, folder, gallery, tmp_path):
    def found(*arguments):
        code, out, _ = run("search", *arguments, "--format", "jsonl")
        assert code == 0
        return [(hit["photo"].rpartition("/")[2], hit["landmark"]) for hit in map(json.loads, out.splitlines())]

    Image.open(PALACE).rotate(90, expand=True).save(tmp_path / "sideways.png")
    assert found(tmp_path / "sideways.png", "--in", folder) == [("palace.jpg", None), ("flower.jpg", None)]
    assert found("--text", "an orange flower", "--in", folder, "--top", 1) == [("flower.jpg", None)]
    gallery.add(FLOWER, "Dahlia")
    assert found(FLOWER, "--in", gallery.store.folder)[0] == ("flower.jpg", "Dahlia")
    assert found("--text", "a Chinese temple by a lake", "--in", gallery.store.folder)[0][1] == NAME
    (folder / "flower.jpg").unlink()
    assert found(FLOWER, "--in", folder) == [("palace.jpg", None)]
    assert run("search", "--in", folder)[0] == run("search", FLOWER, "--text", "x", "--in", folder)[0] == 2


def test_search_in_a_gallery_without_a_model(run, tmp_path):
    with Gallery.open(tmp_path / "words", create=True, method="vlad") as gallery:
        gallery.add([PALACE, FLOWER], "Both")
    assert "flower.jpg" in run("search", FLOWER, "--in", tmp_path / "words", "--top", 1)[1]
    assert "only a neural gallery" in run("search", "--text", "flower", "--in", tmp_path / "words")[2]


@given(st.integers(0, 10**6), st.integers(11, 60))
def test_contextual_scores_follow_their_definition(seed, count):
    vectors = unit(np.random.default_rng(seed).normal(size=(count + 3, 8)))
    views, photos = vectors[:4], vectors[[0, *range(4, count + 3)]]
    expected = []
    for index, photo in enumerate(photos):
        distance = min(1 - photo @ view + 0.06 * bool(turn) for turn, view in enumerate(views))
        spread = np.mean(sorted(1 - photo @ other for other in np.delete(photos, index, axis=0))[:10])
        expected.append(1 - distance * np.sqrt(0.5 / max(spread, 0.25)))
    scores = contextual_scores(views, photos)
    assert scores == pytest.approx(expected) and scores.argmax() == 0
