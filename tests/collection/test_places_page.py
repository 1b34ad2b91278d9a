"""The page: what it holds, and how it behaves in Chromium."""

import base64
import io
import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from lxml import html
from PIL import Image
from playwright.sync_api import expect

from tests.collection.places_records import COLOSSEUM, EIFFEL, LEEDS, MONTMARTRE, NAME, TRASTEVERE, photo
from vedute.atlas import Landmark, load_atlas
from vedute.collection.places import group_photos, write_map
from vedute.gallery import Gallery, Label
from vedute.photos import to_picture
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
PATIENCE = 120_000  # ms


def pictures(page):
    sources = html.parse(page).xpath("//img/@src")
    return [Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))) for source in sources]


def family():
    odd = Landmark("odd", NAME, city="Rome", country="Italy", lat=41.93, lon=12.52)
    return [
        photo(EIFFEL, on="2019-05-01", path=PALACE),
        photo(EIFFEL, on="2019-05-02", path=PALACE),
        photo(at=MONTMARTRE, on="2019-05-02", path=FLOWER),
        photo(COLOSSEUM, odd, at=TRASTEVERE, on="2021-08-09", path=PALACE),
        photo(at=LEEDS, path=FLOWER),
    ]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    page = tmp_path_factory.mktemp("page") / "places.html"
    write_map(group_photos(family()), page, NAME, lambda id: None)
    return page


@pytest.fixture
def visit(browser):
    """Opens a file. Afterwards: no script failed, and nothing else was asked for."""
    faults, pages = [], []

    def open_page(path, **device):
        pages.append(page := browser.new_page(reduced_motion="reduce", **device))
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda r: r.url.startswith((path.as_uri(), "data:")) or faults.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


def test_the_page_is_the_same_wherever_in_its_town_a_photo_was_taken_and_whatever_it_shows(file, tmp_path):
    moved = [*family()[:-1], photo(at=(LEEDS[0] - 0.011, LEEDS[1] + 0.013), path=PALACE)]
    write_map(group_photos(moved), tmp_path / "moved.html", NAME, lambda id: None)
    assert (tmp_path / "moved.html").read_bytes() == file.read_bytes()
    assert PALACE.name not in file.read_text() and str(PALACE.parent) not in file.read_text()
    assert [picture.size for picture in pictures(file)] == [(640, 427)] * 4


def test_a_lifetime_of_landmarks_fits_in_15_megabytes(tmp_path):
    noise = to_picture(Image.fromarray(np.random.default_rng(0).integers(0, 256, (160, 160, 3), np.uint8)), 160)
    landmarks = load_atlas().landmarks
    places = group_photos(photo(landmark, on="2020-01-01") for landmark in landmarks for _ in range(2))
    write_map(places, tmp_path / "all.html", "All", lambda id: noise)
    assert 13e6 < (tmp_path / "all.html").stat().st_size < 15e6
    albums = html.parse(tmp_path / "all.html").xpath("//div[starts-with(@id, 'pictures-')]")
    assert len(albums) == len(landmarks) and max(map(len, albums)) == 1


@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_from_the_world_to_a_picture_and_back(visit, file, device):
    page = visit(file, **device)
    panel = page.locator("#panel")
    expect(panel.locator("h1")).to_have_text(NAME)
    expect(panel.locator(".tallies b")).to_have_text(["3", "3", "3", "5"])
    expect(page.locator("#credit")).to_be_in_viewport()
    for name in ("France", "Paris"):
        panel.get_by_role("link", name=name).first.click()
        expect(panel.locator("h1")).to_have_text(name)
    expect(panel).to_contain_text("1 other photo taken near Paris.")
    panel.get_by_role("link", name="Eiffel Tower").click()
    page.get_by_label("Enlarge: Eiffel Tower").first.click()
    expect(page.locator("figcaption")).to_have_text("Eiffel Tower · 1 May 2019")
    page.keyboard.press("ArrowRight")
    expect(page.locator("figcaption")).to_have_text("Eiffel Tower · 2 May 2019")
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    expect(panel.locator("h1")).to_have_text("Paris")
    page.locator("#timeline a").last.click()
    expect(panel.locator(".chips a")).to_have_text([NAME, "Colosseum"])
    assert panel.evaluate("panel => panel.scrollWidth <= panel.clientWidth")


def test_the_map_zooms_and_moves_and_its_pins_lead_to_places(visit, file):
    page = visit(file, **DESKTOP)
    paris, rome = (page.locator(".pin", has_text=name) for name in ("Paris", "Rome"))
    expect(paris).to_have_attribute("title", "Paris · 3\xa0photos")
    expect(rome).to_have_attribute("title", "Rome · 1\xa0photo")  # of two landmarks

    def apart():
        page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return np.array([rome.bounding_box()[axis] - paris.bounding_box()[axis] for axis in "xy"])

    before = apart()
    assert before[1] / before[0] == pytest.approx(0.98, abs=0.03)  # 10.2° east, and 9.9° south in Mercator
    page.get_by_label("Zoom out").click()
    np.testing.assert_allclose(apart(), before / 2, atol=1)
    start = paris.bounding_box()
    page.mouse.move(start["x"] + 20, start["y"] + 20)
    page.mouse.down()
    page.mouse.move(start["x"] + 120, start["y"] + 20, steps=2)
    page.mouse.up()
    apart()
    assert paris.bounding_box()["x"] == pytest.approx(start["x"] + 100, abs=1) and "#" not in page.url
    paris.click()
    expect(page.locator("#panel h1")).to_have_text("Paris")


def test_without_a_script_the_places_are_still_listed(visit, file):
    text = visit(file, java_script_enabled=False, **PHONE).locator("#plain").inner_text()
    assert all(part in text for part in ("Eiffel Tower 2 photos", "near Leeds 1 photo", NAME, "Natural Earth"))


def test_a_collection_with_nowhere_to_show_says_so(visit, tmp_path):
    write_map(group_photos([photo()]), tmp_path / "none.html", "None")
    expect(visit(tmp_path / "none.html").locator("#panel")).to_contain_text("None of these photos")


def test_the_command_on_real_photos(program, run, tmp_path):
    folder, page = tmp_path / "secret", tmp_path / "places.html"
    folder.mkdir()
    for sample in (PALACE, FLOWER):
        shutil.copyfile(sample, folder / sample.name)
    tags = ["-GPSLatitude*=48.88671", "-GPSLongitude*=2.34313", "-DateTimeOriginal=2019:05:02 10:00:00", "-Artist=Ann"]
    subprocess.run([program("exiftool"), "-q", "-overwrite_original", *tags, folder], check=True)
    with Gallery.open(tmp_path / "gallery", create=True) as gallery:
        gallery.add(PALACE, Label("Our Pagoda"))
    options = ("--gallery", tmp_path / "gallery", "--no-atlas", "--min-confidence", 0.8, "--output")

    code, _, said = run("places", folder, *options, page)
    assert code == 0 and "2 photos: 1 with a landmark, 1 more by their GPS, 0 with neither" in said
    [shown] = pictures(page)
    assert not shown.getexif() and "secret" not in page.read_text()
    assert not re.search(r"48\.88|2\.343", html.parse(page).getroot().get_element_by_id("journal").text)

    (folder / "broken.jpg").write_bytes(b"no photo")
    code, _, said = run("places", folder, *options, tmp_path / "places.geojson")
    records = [feature["properties"] for feature in json.loads((tmp_path / "places.geojson").read_text())["features"]]
    assert code == 1 and "broken.jpg" in said
    assert [(r["name"], r["city"], r["first"]) for r in records] == [
        ("Our Pagoda", "Paris", "2019-05-02"),
        ("near Paris", "Paris", "2019-05-02"),
    ]

    assert "Wrote 1 place to" in run("places", folder, "--without", "our pagoda", *options, tmp_path / "places.csv")[2]
    assert "Pagoda" not in (tmp_path / "places.csv").read_text()

    before = page.read_bytes()
    (tmp_path / "unmounted").mkdir()
    assert run("places", tmp_path / "unmounted", *options, page)[0] == 2 and page.read_bytes() == before
    assert run("places", folder, *options, folder / PALACE.name)[0] == 2
