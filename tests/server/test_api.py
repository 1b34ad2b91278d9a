import io
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image
from prometheus_client.parser import text_string_to_metric_families

from vedute import Recognizer
from vedute.server.shapes import file_name


def recognize(client, photo, name="a.jpg", **options):
    return client.post("/v1/recognize", files={"photo": (name, photo)}, params=options)


def teach(client, name, *photos, **facts):
    files = [("photo", ("image.jpg", photo)) for photo in photos]
    return client.post("/v1/landmarks", data={"name": name, **facts}, files=files)


def listed(client, **query):
    return {row["name"]: row["photos"] for row in client.get("/v1/landmarks", params=query).json()["landmarks"]}


def vedute(*arguments):
    return subprocess.run([sys.executable, "-m", "vedute", *arguments], check=True, capture_output=True).stdout


def test_the_answer_is_the_command_lines_but_for_the_servers_folders(shared, original_gallery, palace, tmp_path):
    (tmp_path / "a.jpg").write_bytes(palace)
    line = vedute("recognize", tmp_path / "a.jpg", "--gallery", original_gallery, "--no-atlas", "--format", "jsonl")
    for folder in (tmp_path, original_gallery.parent):
        line = line.replace(f"{folder}/".encode(), b"")
    answer = recognize(shared, palace).json()
    assert answer == json.loads(line)
    assert [found["name"] for found in answer["landmarks"]] == ["Old Pagoda"]


def test_options_reach_the_recognizer(serve, flower):
    client = serve()
    refused = recognize(client, flower, top=3).json()
    assert (refused["landmarks"], len(refused["candidates"])) == ([], 3)
    expected = Recognizer(min_confidence=0).recognize(flower).to_dict()["landmarks"]
    assert recognize(client, flower, min_confidence=0).json()["landmarks"] == expected != []


def test_a_photo_may_be_the_whole_body_or_a_file_of_any_name(shared, palace):
    expected = recognize(shared, palace, name="photo").json()
    for kind in ("image/jpeg", "application/x-www-form-urlencoded"):
        assert shared.post("/v1/recognize", content=palace, headers={"Content-Type": kind}).json() == expected
    assert shared.post("/v1/recognize", files={"file": ("photo", palace)}).json() == expected


def test_a_misspelt_or_misplaced_option_is_refused(shared, palace):
    for answer, cause in (
        (recognize(shared, palace, **{"min-confidence": 1}), "min-confidence"),
        (shared.post("/v1/recognize", files={"photo": palace}, data={"top": 1}), "options go in the query"),
        (teach(shared, "Bed", palace, latitude=1), "latitude"),
    ):
        assert answer.status_code == 400 and cause in answer.json()["error"]["message"]


def test_details_lead_to_the_pictures_that_matched(shared, palace):
    answer = recognize(shared, palace, details=True).json()
    assert answer["size"] == [640, 427]
    picture = shared.get(f"/v1/references/{answer['landmarks'][0]['references'][0]}/picture")
    assert picture.headers["content-type"] == "image/webp"
    assert Image.open(io.BytesIO(picture.content)).width == 448


def test_search_ranks_the_photo_itself_first(shared, palace, view):
    matches = shared.post("/v1/search", files={"photo": view(palace, 30)}).json()["matches"]
    assert [match["reference"]["name"] for match in matches] == ["pagoda-30.jpg", "pagoda-10.jpg"]
    assert matches[0]["score"] > matches[1]["score"]
    assert matches[0]["landmark"]["city"] == "Beijing"


def test_a_preview_is_upright(shared, palace, view):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    preview = shared.post("/v1/preview", files={"photo": view(palace, 0, exif=exif)})
    assert Image.open(io.BytesIO(preview.content)).size == (427, 640)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"hello", "not a photo"), (b"\xff\xd8\xff\xe0\0", "cut off")]
)
def test_a_bad_photo_is_refused_with_its_cause(shared, content, cause):
    for route in ("recognize", "search", "preview"):
        answer = shared.post(f"/v1/{route}", files={"photo": ("a.jpg", content)})
        assert answer.status_code == 400
        assert cause in answer.json()["error"]["message"]


def test_a_path_in_a_request_is_not_read(shared, original_gallery):
    path = str(original_gallery.parent / "pagoda-10.jpg")
    assert shared.post("/v1/recognize", data={"photo": path}).status_code == 400
    assert "not a photo" in recognize(shared, path.encode(), name=path).json()["error"]["message"]
    assert shared.get("/page/..%2Fapp.py").status_code == 404


def test_a_landmark_is_taught_listed_recognised_and_removed(serve, gallery, flower, view):
    client = serve(gallery, atlas=False)
    taught = teach(client, "Dahlia / Bed №1", view(flower, 5), view(flower, 20), city="Zürich", lat="47.4", lon="8.5")
    assert (taught.status_code, taught.json()["added"]) == (201, 2)
    landmark = taught.json()["landmark"]
    assert (landmark["city"], landmark["country"], landmark["lat"]) == ("Zürich", None, 47.4)
    assert listed(client) == {"Dahlia / Bed №1": 2, "Old Pagoda": 2}
    assert listed(client, q="zür") == {"Dahlia / Bed №1": 2}
    assert listed(client, q="%") == {}
    assert recognize(client, flower).json()["candidates"][0]["id"] == landmark["id"]

    first, second = client.get(f"/v1/landmarks/{landmark['id']}").json()["references"]
    assert client.delete(f"/v1/references/{first['id']}").json() == {"removed": 1}
    assert client.get(f"/v1/landmarks/{landmark['id']}").json()["references"] == [second]
    assert client.delete(f"/v1/landmarks/{landmark['id']}").json() == {"removed": 1}
    for path in (f"/v1/landmarks/{landmark['id']}", f"/v1/references/{first['id']}"):
        assert client.delete(path).status_code == 404
    assert listed(client) == {"Old Pagoda": 2}
    gallery.add(gallery.store.folder / "trash")
    assert listed(client) == {"Dahlia / Bed №1": 2, "Old Pagoda": 2}


def test_pages_follow_one_another(serve, gallery, flower):
    client = serve(gallery)
    teach(client, "Bed", flower)
    for path, key in (("/v1/landmarks", "landmarks"), ("/v1/landmarks/old-pagoda", "references")):
        first = client.get(path, params={"limit": 1}).json()
        second = client.get(path, params={"limit": 1, "offset": first["next"]}).json()
        assert (len(first[key]), second["next"]) == (1, None)
        assert first[key] + second[key] == client.get(path).json()[key]


def test_one_unreadable_photo_adds_nothing(serve, gallery, flower):
    client = serve(gallery)
    refused = teach(client, "Bed", flower, flower[:3000])
    assert (refused.status_code, refused.json()["error"]["message"][:10]) == (400, "image.jpg:")
    assert listed(client) == {"Old Pagoda": 2}


def test_a_photo_belongs_to_one_landmark(serve, gallery, palace, flower, view):
    client = serve(gallery)
    again = teach(client, "old pagoda", view(palace, 10)).json()
    assert (again["added"], again["known"], again["landmark"]["id"]) == (0, 1, "old-pagoda")
    refused = teach(client, "Bed", view(palace, 10))
    assert refused.status_code == 409
    assert "Old Pagoda" in refused.json()["error"]["message"]
    mixed = teach(client, "Bed", view(palace, 10), flower).json()
    assert (mixed["added"], len(mixed["conflicts"]), mixed["landmark"]["name"]) == (1, 1, "Bed")


def test_uploads_are_kept_only_if_taught_and_then_without_metadata(serve, gallery, flower, view):
    def on_disk():
        return b"".join(path.read_bytes() for path in sorted(gallery.store.folder.rglob("*")) if path.is_file())

    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "Giovanni Antonio Canal"
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (45.0, 26.0, 0.0), 3: "E", 4: (12.0, 20.0, 0.0)}
    photo, client = view(flower, 0, exif=exif), serve(gallery)
    before = on_disk()
    assert recognize(client, photo).status_code == 200
    assert on_disk() == before
    taught = teach(client, "Bed", photo, city="", lat="", lon="").json()
    assert taught["landmark"]["lat"] is taught["landmark"]["city"] is None
    assert b"Giovanni" in photo and b"Giovanni" not in on_disk()
    stored = Image.open(io.BytesIO(gallery.picture(taught["references"][0]["id"])))
    assert not stored.getexif()


@pytest.mark.parametrize("writer", ["the API", "another process"])
def test_changes_show_at_once_whole_and_without_error(serve, gallery, flower, palace, view, tmp_path, writer):
    client, done = serve(gallery, atlas=False), threading.Event()
    photos = [view(flower, margin) for margin in (0, 5, 10)]

    files = [tmp_path / f"{number}.jpg" for number in range(3)]
    for file, photo in zip(files, photos, strict=True):
        file.write_bytes(photo)
    add, remove = {
        "the API": (lambda: teach(client, "Bed", *photos), lambda: client.delete("/v1/landmarks/bed")),
        "another process": (
            lambda: vedute("add", gallery.store.folder, *files, "--landmark", "Bed"),
            lambda: vedute("remove", gallery.store.folder, "--landmark", "Bed"),
        ),
    }[writer]

    def watch(look, pause):
        seen = {look()}
        while not done.wait(pause):
            seen.add(look())
        return seen

    def beds_found():
        matches = client.post("/v1/search", files={"photo": flower}).raise_for_status().json()["matches"]
        return sum(match["landmark"]["name"] == "Bed" for match in matches)

    def guessed():
        return [guess["name"] for guess in recognize(client, flower).raise_for_status().json()["candidates"]]

    looks = {
        lambda: listed(client).get("Bed", 0): 0.01,
        beds_found: 0.2,
        lambda: guessed()[0]: 0.2,
        lambda: recognize(client, palace).json()["landmarks"][0]["name"]: 0.2,
    }
    with ThreadPoolExecutor(len(looks)) as pool:
        watchers = [pool.submit(watch, *look) for look in looks.items()]
        try:
            add()
            assert (beds_found(), guessed()[0]) == (3, "Bed")
            remove()
            assert (beds_found(), guessed()) == (0, ["Old Pagoda"])
        finally:
            done.set()
    counts, found, guesses, names = (watcher.result() for watcher in watchers)
    assert counts | found <= {0, 3}
    assert guesses <= {"Bed", "Old Pagoda"} and names == {"Old Pagoda"}


def test_read_only_changes_nothing(serve, gallery, flower):
    client = serve(gallery, read_only=True)
    answers = (
        teach(client, "Bed", flower),
        client.delete("/v1/landmarks/old-pagoda"),
        client.delete("/v1/references/1"),
    )
    assert [answer.status_code for answer in answers] == [403] * 3
    assert listed(client) == {"Old Pagoda": 2}
    assert client.get("/v1/info").json()["writable"] is False


def test_without_a_gallery_it_says_how_to_get_one(serve, flower):
    client = serve()
    assert client.get("/v1/info").json()["gallery"] is None
    for answer in (teach(client, "Bed", flower), client.get("/v1/landmarks")):
        assert answer.status_code == 409
        assert "--gallery" in answer.json()["error"]["message"]


def test_a_broken_gallery_does_not_show_its_path(serve, gallery):
    client = serve(gallery)
    gallery.close()
    answer = client.get("/v1/landmarks")
    assert answer.status_code == 503
    assert str(gallery.store.folder) not in answer.text


def test_metrics_count_by_route_and_outcome(serve, gallery, palace, flower):
    client = serve(gallery, atlas=False)
    for photo in (palace, palace, flower, b"no"):
        recognize(client, photo)
    client.get("/v1/landmarks/users-text")
    text = client.get("/metrics").text
    samples = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples}
    assert [samples["vedute_photos_total", outcome] for outcome in ("named", "refused", "unreadable")] == [2, 1, 1]
    assert samples["vedute_requests_total", "/v1/recognize", "200"] == 3
    assert samples["vedute_requests_total", "/v1/landmarks/{id}", "404"] == 1
    assert samples["vedute_held_photos",] == samples["vedute_held_bytes",] == 0
    assert "users-text" not in text


@given(st.text("ab:/\\\n\udc80"), st.sampled_from("/\\"), st.text("aé .塔", min_size=1, max_size=40))
def test_a_file_name_loses_its_folders(folder, separator, name):
    assert file_name(folder + separator + name) == name


def test_schemathesis_finds_no_server_error_and_nothing_undocumented(serve, gallery, tmp_path):
    """FUZZ_EXAMPLES=100 makes a long run, with all of Schemathesis's phases."""
    client, examples = serve(gallery), os.environ.get("FUZZ_EXAMPLES")
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    line = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.url}/openapi.json", "--checks", checks]
    options = ["--max-examples", examples] if examples else ["--max-examples", "10", "--phases", "examples,fuzzing"]
    options += ["--seed", "1", "--workers", "1"]
    hooks = {"SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("fuzzing.py"))}
    run = subprocess.run(line + options, cwd=tmp_path, env=os.environ | hooks, capture_output=True, text=True)
    print(run.stdout)
    assert run.returncode == 0, run.stderr
    assert "Tested: 13" in run.stdout
    metrics = client.get("/metrics").text
    assert 'route="/v1/recognize",status="200"' in metrics and 'route="/v1/landmarks",status="201"' in metrics
    assert 'status="500"' not in metrics
