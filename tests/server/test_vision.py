import base64
import socket

import pytest
from google.api_core import exceptions
from google.auth import api_key
from google.auth.credentials import AnonymousCredentials
from google.cloud import vision
from hypothesis import given
from hypothesis import strategies as st

from vedute.server.vision import Image, _content

LANDMARKS = [{"type_": vision.Feature.Type.LANDMARK_DETECTION}]


def annotate(server, *requests):
    return server.post("/v1/images:annotate", json={"requests": requests})


def request(photo, **feature):
    return {"image": {"content": base64.b64encode(photo).decode()}, "features": [{"type": 2} | feature]}


def test_the_official_client_gets_name_place_score_and_box(official, shared, palace):
    (found,) = official(shared).landmark_detection(image=vision.Image(content=palace)).landmark_annotations
    (own,) = shared.post("/v1/recognize", files={"photo": palace}).json()["landmarks"]
    assert (found.mid, found.description) == ("old-pagoda", "Old Pagoda")
    assert found.score == pytest.approx(own["confidence"])
    assert (found.locations[0].lat_lng.latitude, found.locations[0].lat_lng.longitude) == (39.9, 116.2)
    left, top, right, bottom = own["box"] or (0, 0, 640, 427)
    corners = [(vertex.x, vertex.y) for vertex in found.bounding_poly.vertices]
    assert corners == [(left, top), (right, top), (right, bottom), (left, bottom)]


def test_the_token_is_an_api_key_and_a_landmark_without_a_box_fills_the_photo(official, serve, palace):
    server = serve(token="sesame", min_confidence=0)
    answer = official(server, api_key.Credentials("sesame")).landmark_detection(image={"content": palace})
    corners = [(vertex.x, vertex.y) for vertex in answer.landmark_annotations[0].bounding_poly.vertices]
    assert corners == [(0, 0), (640, 0), (640, 427), (0, 427)]
    for credentials in (AnonymousCredentials(), api_key.Credentials("other")):
        with pytest.raises(exceptions.Forbidden, match="needs its token"):
            official(server, credentials).landmark_detection(image={"content": palace})


@pytest.mark.parametrize("parent", ["", "projects/p", "projects/p/locations/eu"])
def test_each_image_of_a_batch_has_its_own_answer(official, shared, palace, flower, parent):
    requests = [{"image": {"content": photo}, "features": LANDMARKS} for photo in (flower, b"text", palace)]
    answers = official(shared).batch_annotate_images({"requests": requests, "parent": parent}).responses
    assert [(len(answer.landmark_annotations), answer.error.code) for answer in answers] == [(0, 0), (0, 3), (1, 0)]


def test_the_client_may_ask_for_every_feature(official, shared, palace):
    answer = official(shared).annotate_image({"image": {"content": palace}})
    assert (len(answer.landmark_annotations), len(answer.label_annotations)) == (1, 0)


def test_nothing_found_and_other_features_are_empty_objects(shared, palace, flower):
    assert annotate(shared, request(flower), request(palace, type="LABEL_DETECTION")).json() == {"responses": [{}, {}]}


def test_proto_json_has_several_spellings(shared, palace):
    spelt = {
        "image": {"content": base64.urlsafe_b64encode(palace).decode().rstrip("="), "source": None},
        "features": [{"type": "LANDMARK_DETECTION", "max_results": "3", "model": "builtin/stable"}],
        "image_context": {"language_hints": ["en"]},
    }
    plain, other = annotate(shared, request(palace, maxResults=None), spelt).json()["responses"]
    assert plain == other
    assert plain["landmarkAnnotations"][0]["locations"] == [{"latLng": {"latitude": 39.9, "longitude": 116.2}}]


@given(st.binary(min_size=1), st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes]))
def test_any_base64_is_read_padded_or_not(content, encode):
    text = encode(content).decode()
    assert _content(Image(content=text)) == _content(Image(content=text.replace("=", ""))) == content


def test_a_source_is_not_fetched(official, shared, original_gallery):
    with socket.create_server(("127.0.0.1", 0)) as bait:
        for uri in (
            f"http://127.0.0.1:{bait.getsockname()[1]}/a.jpg",
            (original_gallery.parent / "pagoda-10.jpg").as_uri(),
        ):
            error = official(shared).landmark_detection(image={"source": {"image_uri": uri}}).error
            assert error.code == 3 and "fetches nothing" in error.message
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()


def test_faults_of_one_image_are_named(shared):
    faults = {
        "not base64": {"image": {"content": "é"}, "features": [{"type": 2}]},
        "no image": {"features": [{"type": 2}]},
        "no features": {"image": {"content": "AAAA"}},
        "at most 20 MiB": request(bytes((20 << 20) + 1)),
    }
    for cause, answer in zip(faults, annotate(shared, *faults.values()).json()["responses"], strict=True):
        assert answer["error"]["code"] == 3 and cause in answer["error"]["message"]


def test_the_client_raises_on_too_many_images(official, shared):
    with pytest.raises(exceptions.BadRequest, match="at most 16"):
        official(shared).batch_annotate_images(requests=[{"image": {"content": b"-"}, "features": LANDMARKS}] * 17)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "Invalid JSON"),
        (b'{"requests": "\xff"}', "Invalid JSON"),
        (b"{}", "requests: Field required"),
        (b'{"requests": [{"features": [{"maxResults": -1}]}]}', "requests.0.features.0.maxResults"),
        (b"[" * 5000, "recursion limit"),
        (b'{"requests": [' + b"{}," * 1_000_000 + b"{}]}", "at most 10,000 JSON values"),
    ],
    ids=lambda value: str(value[:24]),
)
def test_a_bad_request_has_googles_shape(shared, body, cause):
    answer = shared.post("/v1/images:annotate", content=body)
    error = answer.json()["error"]
    assert (answer.status_code, error["code"], error["status"]) == (400, 400, "INVALID_ARGUMENT")
    assert cause in error["message"]
