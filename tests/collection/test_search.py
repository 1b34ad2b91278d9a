"""Search in folders and galleries."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vedute.collection import search_folder
from vedute.collection.examining import NewPhoto
from vedute.collection.ranking import Query, contextual_scores, rank
from vedute.features.description import Description
from vedute.gallery import Gallery
from vedute.models import unit
from vedute.photos import read_photo
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()


def test_search_by_photo_and_by_words(run, folder, gallery, tmp_path, name):
    def found(*arguments):
        code, out, _ = run("search", *arguments, "--format", "jsonl")
        assert code == 0
        return [(hit["photo"].rpartition("/")[2], hit["landmark"]) for hit in map(json.loads, out.splitlines())]

    Image.open(PALACE).rotate(90, expand=True).save(tmp_path / "sideways.png")
    assert found(tmp_path / "sideways.png", "--in", folder) == [("palace.jpg", None), ("flower.jpg", None)]
    assert found("--text", "an orange flower", "--in", folder, "--top", 1) == [("flower.jpg", None)]
    gallery.add(FLOWER, "Dahlia")
    assert found(FLOWER, "--in", gallery.store.folder)[0] == ("flower.jpg", "Dahlia")
    assert found("--text", "a Chinese temple by a lake", "--in", gallery.store.folder)[0][1] == name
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


def test_copies_all_come_and_unreadable_files_are_named(run, folder, monkeypatch):
    shutil.copyfile(FLOWER, folder / "=copy.jpg")
    (folder / "empty.jpg").touch()
    monkeypatch.chdir(folder)
    code, out, err = run("search", FLOWER, "--in", ".", "--top", 2, "--format", "csv")
    rows = [(row["photo"], float(row["score"])) for row in csv.DictReader(io.StringIO(out))]
    assert rows == [("'=copy.jpg", pytest.approx(1, abs=0.02)), ("flower.jpg", rows[0][1])]
    assert code == 1 and "empty.jpg: the file is empty" in err
    assert run("search", "empty.jpg", "--in", ".")[:2] == (1, "")


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_photo_on_its_side_is_verified_as_it_lies(catalog, folder, turn):
    upright = read_photo(PALACE).image
    upright.rotate(turn, expand=True).save(folder / "turned.png")
    scores = {hit.photo: hit.score for hit in search_folder(catalog, folder, photo=upright)[0]}
    assert scores[str(folder / "turned.png")] > 0.9 > 0.3 > scores[str(folder / "flower.jpg")]


def test_other_folders_in_the_catalog_are_not_found(catalog, folder, tmp_path):
    catalog.scan(folder)
    (other := tmp_path / "photos2").mkdir()
    assert search_folder(catalog, other, photo=FLOWER) == ([], [])
    shutil.copyfile(PALACE, other / "a.jpg")
    assert [hit.photo for hit in search_folder(catalog, other, photo=FLOWER)[0]] == [str(other / "a.jpg")]


def test_ranking_over_many_chunks_agrees_with_brute_force(catalog):
    random = np.random.default_rng(0)
    vectors = unit(random.normal(size=(4500, 1152))).astype(np.float16)
    with catalog.store.writing():
        ids = np.array(
            [catalog.insert(NewPhoto(v.tobytes()[:16], Description(v, v[:0]), (1, 1), b"")) for v in vectors]
        )
    query, among = unit(random.normal(size=1152)).astype(np.float32), np.arange(7, 4500, 2)
    best = among[np.argsort(-(vectors[among].astype(float) @ query))[:20]]
    assert [id for id, _ in rank(catalog.store, Query(query[None]), 20, ids[among].tolist())] == ids[best].tolist()
