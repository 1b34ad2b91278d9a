"""The whole path, with the real models."""

import csv
import io
from collections import defaultdict

import numpy as np
import pytest
from PIL import ExifTags, Image

import vedute
from vedute.photos import read_photo
from vedute.recognition import Look
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()


def ids(result):
    return [sighting.id for sighting in result.landmarks]


def taken_at(lat, lon):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.IFD.GPSInfo] = {1: "NS"[lat < 0], 2: (abs(lat), 0, 0), 3: "EW"[lon < 0], 4: (abs(lon), 0, 0)}
    with Image.open(PALACE) as image:
        image.save(file, "JPEG", quality=95, exif=exif)
    return file.getvalue()


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    with vedute.Gallery.open(tmp_path_factory.mktemp("two"), create=True) as gallery:
        gallery.add([PALACE], landmark="Our pagoda")
        gallery.add([FLOWER], landmark="Our flower")
        yield gallery


def test_the_atlas_names_the_summer_palace_from_every_kind_of_source():
    with Image.open(PALACE) as image:
        results = [vedute.recognize(photo) for photo in (PALACE, PALACE.read_bytes(), image, np.asarray(image))]
    for result in results:
        [sighting] = result.landmarks
        assert (sighting.name, sighting.city, sighting.source) == ("Summer Palace", "Beijing", "atlas")


def test_a_flower_is_refused_but_has_candidates():
    result = vedute.recognize(FLOWER, top=7)
    shares = [candidate.confidence for candidate in result.candidates]
    assert (result.landmarks, len(shares)) == ([], 7)
    assert shares == sorted(shares, reverse=True)
    assert len(vedute.recognize(FLOWER, min_confidence=0).landmarks) == 1


def test_gps_rules_out_a_replica_unless_it_is_ignored_or_zero():
    unplaced = vedute.recognize(taken_at(36.1, -115.2), use_gps=False)
    assert ids(unplaced) == ["summer-palace-beijing"]
    assert ids(vedute.recognize(taken_at(36.1, -115.2))) == []
    assert vedute.recognize(taken_at(0, 0)) == unplaced
    assert vedute.recognize(taken_at(40.0, 116.27)).landmarks[0].confidence > unplaced.landmarks[0].confidence


def test_results_keep_their_order_and_an_unreadable_photo_stops_nothing(tmp_path):
    results = list(vedute.Recognizer().recognize_many([PALACE, tmp_path / "gone.jpg", FLOWER]))
    assert [(ids(it), it.error) for it in results] == [
        (["summer-palace-beijing"], None),
        ([], "no such file"),
        ([], None),
    ]


@pytest.mark.parametrize("options", [{"top": 0}, {"min_confidence": 90}, {"min_confidence": np.nan}, {"atlas": False}])
def test_senseless_options_are_refused(options):
    with pytest.raises(vedute.UsageError):
        vedute.Recognizer(**options)


def test_the_users_name_wins_with_a_box_and_evidence(two):
    with Image.open(PALACE) as image:
        [sighting] = vedute.recognize(image.crop((20, 10, 520, 400)), two).landmarks
    assert (sighting.name, sighting.source, sighting.evidence) == ("Our pagoda", "gallery", (str(PALACE),))
    left, top, right, bottom = sighting.box
    assert 0 <= left < 180 < right <= 500 and 0 <= top < 200 < bottom <= 390


def test_a_clear_refusal_does_not_run_the_second_model(two):
    look = Look.at(read_photo(np.random.default_rng(0).integers(0, 255, (224, 224, 3), np.uint8)))
    result = vedute.Recognizer(two, atlas=False).judge(look)
    assert (result.landmarks, len(result.candidates), look.known_visual) == ([], 2, None)


def test_thorough_names_both_halves_each_in_its_place(two):
    joined = np.hstack([read_photo(photo, 448).image for photo in (PALACE, FLOWER)])
    boxes = {it.name: it.box for it in vedute.recognize(joined, two, thorough=True).landmarks}
    assert boxes.keys() == {"Our pagoda", "Our flower"}
    assert boxes["Our pagoda"][2] < 800 and boxes["Our flower"][0] > 480


def test_thorough_gives_an_atlas_answer_a_box():
    joined = np.hstack([read_photo(photo, 448).image for photo in (FLOWER, PALACE)])
    [sighting] = vedute.recognize(joined, thorough=True).landmarks
    assert sighting.id == "summer-palace-beijing" and sighting.box[0] >= 320


def test_an_empty_gallery_and_a_one_pixel_photo_are_refusals(tmp_path):
    with vedute.Gallery.open(tmp_path, create=True) as empty:
        assert vedute.recognize(PALACE, empty, atlas=False).candidates == []
        assert vedute.recognize(Image.new("RGB", (1, 1)), empty, thorough=True).landmarks == []


def test_real_landmarks_are_named_and_strangers_are_not(data, tmp_path):
    def table(name):
        with (data / "landmarks" / name).open(encoding="utf-8") as file:
            photos = defaultdict(list)
            for row in csv.DictReader(file):
                photos[row["landmark"]].append(data / "landmarks" / row["file"])
            return photos

    references, queries = table("references-45.csv"), table("queries.csv")
    known, strangers = list(references)[:6], list(references)[6:18]
    with vedute.Gallery.open(tmp_path, create=True) as gallery:
        for name in known:
            gallery.add(references[name][:5], landmark=name)
        recognizer = vedute.Recognizer(gallery, atlas=False)
        asked = [(name, photo) for name in known for photo in queries[name][:3]]
        found = recognizer.recognize_many(photo for _, photo in asked)
        named = [(name, it.name) for (name, _), result in zip(asked, found, strict=True) for it in result.landmarks]
        others = recognizer.recognize_many([queries[name][0] for name in strangers] + queries[""][:8])
        assert [ids(result) for result in others] == [[]] * 20
    assert len(named) >= 15
    assert all(truth == answer for truth, answer in named)
