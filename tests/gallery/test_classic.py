"""Galleries of the methods that need no model, from adding to the answer, with their classifiers and compaction."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

from vedute import Gallery, Recognizer
from vedute.errors import UsageError
from vedute.features import classic
from vedute.features.classic import TRAITS
from vedute.gallery import learning
from vedute.gallery.compact import apportion, compact, representatives
from vedute.gallery.labels import Entry, Label
from vedute.gallery.vectors import photos_by_landmark, stored_vectors
from vedute.photos import read_photo
from vedute.recognition import Look
from vedute.recognition.by_classifier import CLASSIFIERS, GalleryClassifier, neighbours
from vedute.recognition.matchers import Question
from vedute.recognition.svm import Svm

BLANK = Image.new("RGB", (200, 150), "white")


@cache
def view(scene, shift=0):
    """A 200 px window on a wall of shapes. Each `scene` is another wall."""
    rng, wall = np.random.default_rng(scene), Image.new("RGB", (400, 200), "grey")
    for _ in range(400):
        corners = rng.uniform(0, (400, 200)) + rng.normal(0, 9, (4, 2))
        ImageDraw.Draw(wall).polygon(corners.ravel().tolist(), tuple(rng.integers(256, size=3)))
    return wall.crop((shift, 0, shift + 200, 200))


def entries(scenes, shifts=(0, 10, 20)):
    return [
        Entry(view(scene, shift), Label(f"Wall {scene}"), f"{scene}-{shift}") for scene in scenes for shift in shifts
    ]


def names(gallery, photo, **options):
    return [found.name for found in Recognizer(gallery, atlas=False, **options).recognize(photo).landmarks]


def ranking(gallery, classifier, photo):
    vector = gallery.method.learned().describer.describe(photo).vector
    near = neighbours(gallery, gallery.method.learned().index, vector, Question(5))
    return GalleryClassifier(gallery, classifier).rank(vector, near)


@pytest.fixture
def make(tmp_path):
    opened = []

    def make(method="bow", found=(), name="gallery", **options):
        opened.append(Gallery.open(tmp_path / name, create=True, method=method, **options))
        opened[-1].add(found)
        return opened[-1]

    yield make
    for gallery in opened:
        gallery.close()


@pytest.mark.parametrize("method", TRAITS)
def test_each_method_and_classifier_names_what_it_knows_and_refuses_the_rest(make, method):
    gallery = make(method, entries([1, 2, 3]))
    assert [ranking(gallery, classifier, view(2, 35))[0] for classifier in CLASSIFIERS] == ["wall-2"] * 3
    for classifier in (None, "SVM"):
        assert names(gallery, view(2, 35), classifier=classifier) == ["Wall 2"]
        assert names(gallery, view(9), classifier=classifier) == names(gallery, BLANK, classifier=classifier) == []
    stranger = Recognizer(gallery, atlas=False).judge(Look.at(read_photo(view(2, 35), 448)), without="wall-2")
    assert not stranger.landmarks
    assert {found.id for found in stranger.candidates} == {"wall-1", "wall-3"}


@pytest.mark.parametrize("method", TRAITS)
def test_a_gallery_grows_from_nothing_through_a_featureless_photo(make, method):
    gallery = make(method)
    assert names(gallery, view(1), classifier="svm") == []
    gallery.add(BLANK, landmark="Fog")
    assert names(gallery, BLANK, classifier="nc") == []
    gallery.add(view(1), landmark="Wall")
    assert names(gallery, view(1, 30)) == ["Wall"]


def test_the_box_is_where_the_landmark_is(make):
    canvas = Image.new("RGB", (896, 600), "white")
    canvas.paste(view(1).resize((400, 400)), (450, 100))
    (found,) = Recognizer(make("asmk", entries([1], [0])), atlas=False).recognize(canvas).landmarks
    assert found.box == pytest.approx((450, 100, 850, 500), abs=50)
    assert found.evidence == ("1-0",)


def test_one_wall_under_two_names_is_refused(make):
    gallery = make("asmk", [*entries([1], [0]), Entry(view(1, 5), Label("Twin"), "twin")])
    assert names(gallery, view(1, 15)) == []


def test_two_walls_in_one_photo_are_both_named(make):
    canvas = Image.new("RGB", (440, 200), "white")
    canvas.paste(view(1, 30), (0, 0))
    canvas.paste(view(3, 30), (240, 0))
    assert sorted(names(make("asmk", entries([1, 2, 3])), canvas)) == ["Wall 1", "Wall 3"]


def test_learning_and_describing_share_the_features_of_a_photo(make, monkeypatch):
    extracted, extract = [], classic.extract_sift
    monkeypatch.setattr(classic, "extract_sift", lambda image, up: extracted.append(image.size) or extract(image, up))
    gallery = make("bow", entries([1]))
    assert extracted.count(view(1).size) == 3
    describer = gallery.method.learned().describer
    assert np.array_equal(stored_vectors(gallery, [2])[0], describer.describe(view(1, 10)).vector)


def test_the_vocabulary_is_learned_again_when_the_gallery_has_doubled(make, monkeypatch):
    monkeypatch.setattr(learning, "TOO_FEW_FEATURES", 0)
    gallery = make("bow", entries([1]))
    watcher, first = make(), gallery.method.learned()
    assert names(watcher, view(1, 30)) == ["Wall 1"]
    gallery.add(entries([1, 2]))
    assert gallery.method.learned() is first
    gallery.add(entries([3], [0]))
    describer = gallery.method.learned().describer
    assert len(describer.vocabulary) > 1.5 * len(first.describer.vocabulary)
    assert np.array_equal(
        stored_vectors(gallery, [1])[0], describer.describe(read_photo(gallery.picture(1), 448).image).vector
    )
    assert [ranking(watcher, "nc", view(scene, 5))[0] for scene in (1, 2, 3)] == ["wall-1", "wall-2", "wall-3"]
    assert len(list(gallery.store.folder.glob("derived/words-*"))) == 1


def test_an_interrupted_relearning_leaves_the_gallery_as_it_was(make, monkeypatch):
    gallery = make("bow", entries([1]))
    before = gallery.store.latest()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(learning, "_described", lambda describer, stored: (1, b"") if stored[0] == 1 else 1 / 0)
        gallery.add(entries([2, 3]))
    assert gallery.store.latest() == before
    assert len(stored_vectors(gallery, [1])[0]) > 10
    assert gallery.add(entries([2, 3])).added == 6


def test_two_writers_end_with_one_vocabulary(make):
    galleries = [make("asmk"), make("asmk")]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(Gallery.add, galleries, [entries([1]), entries([2, 3])]))
    assert [ranking(galleries[0], "nc", view(scene, 5))[0] for scene in (1, 2, 3)] == ["wall-1", "wall-2", "wall-3"]


def test_the_index_follows_additions_and_removals_and_survives_damage(make, monkeypatch):
    monkeypatch.setattr(learning, "TOO_FEW_FEATURES", 0)
    gallery = make("bow", entries(range(8)), words=50)
    (saved,) = gallery.store.folder.glob("derived/words-*")
    gallery.remove([2])
    gallery.add(view(9), landmark="Late")
    assert list(gallery.store.folder.glob("derived/words-*")) == [saved]
    ids = sorted(photo for photos in photos_by_landmark(gallery).values() for photo in photos)
    dense = np.array([np.bincount(one["bin"], one["share"], 50) for one in stored_vectors(gallery, ids)])
    expected = dict(zip(ids, np.minimum(dense, dense[0]).sum(axis=1), strict=True))
    for damaged in (False, True):
        if damaged:
            saved.write_bytes(saved.read_bytes()[:-200] + bytes(200))
        similarities, found = make().method.learned().index.search(stored_vectors(gallery, [1])[0], 99)
        assert dict(zip(found, similarities, strict=True)) == pytest.approx(expected)


def test_the_svm_is_stored_and_trained_again_after_a_change(make, monkeypatch):
    gallery, fits, fit = make("bow", entries([1, 2])), [], Svm.fit
    monkeypatch.setattr(Svm, "fit", lambda cosines, labels: fits.append(len(labels)) or fit(cosines, labels))
    assert ranking(gallery, "svm", view(2)) == ranking(make(), "svm", view(2)) == ["wall-2", "wall-1"]
    gallery.add(entries([3]))
    assert ranking(gallery, "svm", view(3))[0] == "wall-3"
    assert fits == [6, 9]


def test_wrong_settings_are_named(make):
    with pytest.raises(UsageError, match="from 1 to 65,000 words"):
        make("bop", words=70_000)
    with pytest.raises(UsageError, match="knn, nc, svm"):
        Recognizer(make(), atlas=False, classifier="tree")


@given(st.lists(st.integers(1, 40), max_size=12), st.floats(0, 1))
def test_apportioning_meets_the_total_and_keeps_the_order_of_sizes(sizes, share):
    counts = apportion(sizes, total := round(share * sum(sizes)))
    pairs = sorted(zip(sizes, counts, strict=True))
    assert sum(counts) == max(total, len(sizes))
    assert all(1 <= count <= size for size, count in pairs)
    assert [count for _, count in pairs] == sorted(counts)


def test_representatives_are_the_middles_of_clusters():
    places = np.array([0, 1, 2, 20, 21, 22])
    assert sorted(representatives(np.exp(-np.abs(places - places[:, None])), 2)) == [1, 4]


@pytest.mark.parametrize("method", ["asmk", "vlad", "bow"])
def test_compacting_keeps_each_side_of_a_landmark_and_leaves_the_source_alone(make, tmp_path, method):
    gallery = make(method, entries([1], [0, 4, 8, 192, 196, 200]) + entries([2], [0]))
    before = gallery.store.latest()
    info = compact(gallery, tmp_path / "small", keep=3 / 7)
    assert (info.landmarks, info.photos, gallery.store.latest()) == (2, 3, before)
    with pytest.raises(UsageError, match="not an empty folder"):
        compact(gallery, tmp_path / "small")
    shutil.rmtree(gallery.store.folder)
    small = make(method, entries([3], [0]), "small")
    seen = [names(small, photo) for photo in (view(1, 2), view(1, 198), view(2, 9), view(3, 9))]
    assert seen == [["Wall 1"], ["Wall 1"], ["Wall 2"], ["Wall 3"]]


def test_a_neural_gallery_takes_each_classifier_and_is_compacted(make, data, tmp_path):
    from vedute.evaluation import read_queries

    rows = read_queries(data / "landmarks/references-45.csv")
    eiffel, taj = ([row for row in rows if row.labels[0].name == name][:5] for name in ("Eiffel Tower", "Taj Mahal"))
    gallery = make("neural", [Entry(row.photo, row.labels[0], "") for row in eiffel[:4] + taj[:4]])
    assert compact(gallery, tmp_path / "half").photos == 4
    for one in (gallery, make("neural", name="half")):
        for classifier in CLASSIFIERS:
            candidates = Recognizer(one, atlas=False, classifier=classifier).recognize(taj[4].photo).candidates
            assert [found.name for found in candidates] == ["Taj Mahal", "Eiffel Tower"]


def test_the_command_line_needs_no_model(tmp_path, monkeypatch):
    monkeypatch.setenv("VEDUTE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")

    def vedute(line):
        command = [sys.executable, "-c", "from vedute.cli import main; main()", *line.split()]
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    for shift in (0, 10, 20):
        view(1, shift).save(tmp_path / f"{shift}.png")
    vedute("add whole 0.png 10.png --landmark Wall --method asmk --words 40")
    assert vedute("compact whole half").startswith("Kept 1 of 2 photos, of 1 landmark")
    assert '"landmarks": [{"id": "wall"' in vedute(
        "recognize 20.png --gallery half --no-atlas --classifier nc --format jsonl"
    )
    assert not list(tmp_path.glob("cache/**/*.onnx"))
