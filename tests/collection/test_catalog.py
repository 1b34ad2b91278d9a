"""The catalog, with the real models, on the two sample photos."""

import io
import os
import shutil

import pytest
from PIL import Image

from vedute.collection import Catalog, Criteria, examining
from vedute.collection import catalog as catalog_module
from vedute.errors import UsageError
from vedute.recognition import Recognizer
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()


@pytest.fixture
def decoded(monkeypatch):
    names, read = [], examining.read_photo
    monkeypatch.setattr(examining, "read_photo", lambda path, side: names.append(path.name) or read(path, side))
    return names


def ids(scan):
    return {os.path.basename(entry.path): entry.id for entry in scan.entries}  # noqa: PTH119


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


def test_new_landmark_shows_up_without_decoding_any_photo(catalog, folder, gallery, decoded, name):
    catalog.scan(folder, Criteria())
    decoded.clear()
    flower, palace = catalog.scan(folder, Criteria(gallery, atlas=False)).entries
    expected = Recognizer(gallery, atlas=False).recognize(PALACE).landmarks
    assert [seen.to_dict() for seen in palace.sightings] == [seen.to_dict() for seen in expected]
    assert (palace.sightings[0].name, flower.sightings) == (name, ()) and not decoded
    again = Criteria(gallery, atlas=False)
    assert catalog.scan(folder, again).entries == [flower, palace] and "recognizer" not in vars(again)
    gallery.add(FLOWER, "Dahlia")
    assert catalog.scan(folder, Criteria(gallery, atlas=False)).entries[0].sightings[0].name == "Dahlia"


def test_moved_folder_is_not_even_read(catalog, folder, monkeypatch):
    first = ids(catalog.scan(folder))
    monkeypatch.delattr(examining, "digest_of")
    assert ids(catalog.scan(folder.rename(folder.with_name("moved")))) == first


def test_search_and_tag_share_one_description(catalog, folder, decoded):
    (folder / "palace.jpg.json").write_text('{"geoData": {"latitude": 40.0, "longitude": 116.3}}')
    found = catalog.contents(folder)
    entries = catalog.scan(folder).entries
    assert found.ids == {entry.path: entry.id for entry in entries}
    assert (entries[1].position, len(decoded)) == ((40.0, 116.3), 2)


def test_other_patch_codes_cost_only_the_photos_that_need_them(folder, gallery, name, decoded, monkeypatch):
    with Catalog.open() as catalog:
        catalog.scan(folder)
    decoded.clear()
    monkeypatch.setattr(catalog_module, "LOCAL_VERSION", -1)
    with Catalog.open() as catalog:
        assert catalog.scan(folder, Criteria(gallery, atlas=False)).entries[1].sightings[0].name == name
    assert decoded == ["palace.jpg"]


def test_other_models_describe_anew(folder, monkeypatch):
    for revision, described in (("a", 2), ("a", 0), ("b", 2)):
        monkeypatch.setattr(catalog_module, "REVISIONS", {"model": revision})
        with Catalog.open() as catalog:
            assert catalog.scan(folder).described == described
