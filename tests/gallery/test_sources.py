"""What `add` takes: folders, tables, and Google Landmarks v2 as it is distributed."""

import csv
import json
import shutil
from collections import defaultdict
from urllib.parse import quote

import pytest

from vedute import Gallery
from vedute.errors import UsageError
from vedute.gallery import Label
from vedute.gallery.listing import Listing


def labels(folder, text):
    (folder / "labels.csv").write_text(text, encoding="utf-8")
    return [entry.label for entry in Listing([folder / "labels.csv"])]


@pytest.mark.parametrize(
    "position", ["-33.85;151.2", "-33,85;151,2", "−33.85;+151.2", "33.85° S;151.2°E", "(33.85);1.512E+02"]
)
def test_coordinates_as_people_type_them(tmp_path, position):
    assert labels(tmp_path, f"file;landmark;Latitude;lng\na.jpg;Gate;{position}") == [
        Label("Gate", lat=-33.85, lon=151.2)
    ]


def test_one_row_may_hold_the_facts_for_all(tmp_path):
    found = labels(tmp_path, "file,landmark,city,lat,lon\na.jpg,gate,N/A,0,0\nb.jpg,Gate,Lima,,\nc.jpg,Gate,,-12,-77")
    assert found == [Label("Gate", "Lima", None, -12, -77)] * 3


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("b.jpg,,,,", "line 3: the cell in column 'landmark' is empty"),
        ("b.jpg,Gate,,151.2,-33.8", "line 3: .* lat is within ±90"),
        ("b.jpg,Gate,,12,", "line 3: lon has no value"),
        ("b.jpg,Gate,,12E,13N", "line 3: '12E' is no coordinate"),
        ("b.jpg,Gate,York,,\nc.jpg,Gate,,,", "'Gate' could be 'Gate, Lima' or 'Gate, York'"),
    ],
)
def test_a_bad_label_stops_the_run_before_any_photo(tmp_path, rows, cause):
    with pytest.raises(UsageError, match=cause):
        labels(tmp_path, f"file,landmark,city,lat,lon\na.jpg,Gate,Lima,,\n{rows}")


def test_a_folder_names_its_landmarks_at_any_depth(tmp_path):
    for name in ("Gate/a.jpg", "Gate/night/b.JPG", "Gate/notes.txt", "Mill/c.png", "@eaDir/d.jpg", ".old/e.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = [(entry.photo.name, entry.label.name) for entry in Listing([tmp_path])]
    assert found == [("a.jpg", "Gate"), ("b.JPG", "Gate"), ("c.png", "Mill")]


def lay_out(root, photos, names):
    """`photos` holds lists of files by landmark_id. The clean table leaves out each landmark's last."""
    full, clean = ["id,url,landmark_id"], ["landmark_id,images"]
    for number, files in photos.items():
        ids = [place(root / "train", file, f"{number:03x}{n:013x}"[::-1]) for n, file in enumerate(files)]
        full += [f'{id},"https://example.org/a,b.jpg",{number}' for id in ids]
        clean.append(f"{number},{' '.join(ids[:-1])}")
    commons = "http://commons.wikimedia.org/wiki/Category:"
    named = ["landmark_id,category", *(f"{n},{commons}{quote(name.replace(' ', '_'))}" for n, name in names.items())]
    for name, lines in {"train": full, "train_clean": clean, "train_label_to_category": named}.items():
        (root / f"{name}.csv").write_text("\n".join(lines))


def place(folder, file, id):
    (folder / id[0] / id[1] / id[2]).mkdir(parents=True, exist_ok=True)
    shutil.copy(file, folder / id[0] / id[1] / id[2] / f"{id}.jpg")
    return id


def test_google_landmarks_keeps_numbers_apart_and_tells_of_missing_archives_once(empty, photos, tmp_path):
    root = tmp_path / "gldv2"
    lay_out(root, {0: photos[:4], 7: photos[4:8], 9: photos[8:]}, {0: "Église, Nord", 7: "Église, Nord"})
    shutil.rmtree(root / "train/1")
    report = empty.add(root)
    assert report.added == 6
    assert [cause for _, cause in report.errors] == ["no such file, nor 2 more that train_clean.csv lists"]
    assert empty.add(root / "train.csv").added == 3
    expected = {"gldv2-0": ("Église, Nord", 3), "gldv2-7": ("Église, Nord", 3), "gldv2-9": ("Landmark 9", 3)}
    empty.export(tmp_path / "out")
    with Gallery.open(tmp_path / "second", create=True) as second:
        second.add(tmp_path / "out")
        for gallery in (empty, second):
            assert {known.id: (known.name, count) for known, count in gallery.landmarks()} == expected
            assert (gallery.number("gldv2-0"), gallery.numbered(7).id) == (0, "gldv2-7")


def test_google_landmarks_from_training_set_to_submission(vedute, data, tmp_path):
    by_name = defaultdict(list)
    with (data / "landmarks/references-45.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            by_name[row["landmark"]].append(data / "landmarks" / row["file"])
    names = dict(zip((0, 12, 203093), by_name, strict=False))
    lay_out(tmp_path / "gldv2", {number: by_name[name][:5] for number, name in names.items()}, names)
    truth = {place(tmp_path / "gldv2/test", by_name[name][5], f"abc{n:013x}"): n for n, name in names.items()}
    rows = "".join(f"{id},{number},Private\n" for id, number in truth.items())
    (tmp_path / "gldv2/solution.csv").write_text(f"id,landmarks,Usage\n{rows}")
    assert vedute("add", "gallery", "gldv2")[0] == 0
    facts = json.loads(vedute("info", "gallery", "--format", "json")[1])
    assert (facts["landmarks"], facts["photos"]) == (3, 12)
    assert vedute("evaluate", "gldv2/solution.csv", "--gallery", "gallery", "--submission", "out.csv")[0] == 0
    with (tmp_path / "out.csv").open() as file:
        assert {row["id"]: int(row["landmarks"].split()[0]) for row in csv.DictReader(file)} == truth
