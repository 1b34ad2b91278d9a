import http.client
import io
import json
import signal
import socket
import struct
import subprocess
import sys
import time
import urllib.error
import urllib.request
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from vedute import Gallery
from vedute.server.limits import Limits

FORM = "multipart/form-data; boundary=cut"


def form(photo):
    return b'--cut\r\nContent-Disposition: form-data; name="photo"; filename="a"\r\n\r\n' + photo + b"\r\n--cut--\r\n"


def begin_upload(port, length, start=b""):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=600)
    connection.putrequest("POST", "/v1/recognize")
    connection.putheader("Content-Type", FORM)
    connection.putheader("Content-Length", length)
    connection.endheaders(start)
    return closing(connection)


def wait_for_metric(url, text):
    for _ in range(3000):
        if text in httpx.get(f"{url}/metrics").text:
            return
        time.sleep(0.02)
    pytest.fail(f"never saw {text}")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000", "127.0.0.2"])
def test_loopback_names_are_let_in(shared, host):
    assert shared.get("/v1/landmarks", headers={"Host": host}).status_code == 200


@given(
    st.sampled_from(["{}.test", "localhost.{}", "127.0.0.1.{}", "{}@localhost", "localhost:80@{}", "[::1].{}", "[{}"]),
    st.from_regex(r"[a-z][a-z0-9]{0,8}", fullmatch=True),
)
def test_other_names_are_not(shared, pattern, word):
    assert shared.get("/v1/landmarks", headers={"Host": pattern.format(word)}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_a_foreign_page_can_neither_read_nor_write(shared, headers):
    for method in ("GET", "DELETE", "OPTIONS"):
        answer = shared.request(method, "/v1/landmarks/old-pagoda", headers=headers)
        assert answer.status_code == 403
        assert "access-control-allow-origin" not in answer.headers
    assert shared.get("/v1/landmarks/old-pagoda", headers={"Origin": shared.url}).status_code == 200


def test_a_foreign_page_may_link_to_the_page_but_not_frame_it(shared):
    for destination, status in (("document", 200), ("iframe", 403)):
        answer = shared.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination})
        assert answer.status_code == status


def test_a_token_guards_all_but_the_page_and_health(serve, gallery):
    client = serve(gallery, token="sesame")
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            assert client.request(method, path.format(id=1)).status_code == (200 if path == "/health" else 401)
    assert [client.get(path).status_code for path in ("/", "/page/main.js", "/docs")] == [200] * 3
    for key, status in (("sesame", 200), ("sesam", 401), ("sesamé", 401)):
        for given_as in (
            {"headers": {"Authorization": f"Bearer {key}".encode(), "Host": "photos.test"}},
            {"headers": {"x-goog-api-key": key.encode()}},
            {"params": {"key": key}},
        ):
            assert client.get("/v1/landmarks", **given_as).status_code == status


def test_any_other_address_gets_a_token(command):
    _, url, said = command("--host", "0.0.0.0")
    token = said.partition("Token: ")[2].split()[0]
    assert len(token) >= 22 and f"{url}/#token={token}" in said
    assert httpx.get(f"{url}/v1/info").status_code == 401
    assert httpx.get(f"{url}/v1/info", params={"key": token}).status_code == 200


def test_a_wrong_call_ends_with_one_line(shared, tmp_path):
    for arguments, cause in (
        (["--port", str(shared.port)], "address already in use"),
        (["--port", "0", "--token", ""], "a token consists of"),
        (["--port", "0", "--read-only", "--gallery", tmp_path / "none"], "there is no gallery"),
    ):
        run = subprocess.run([sys.executable, "-m", "vedute", "serve", *arguments], capture_output=True, text=True)
        assert (run.returncode, run.stderr.count("\n")) == (2, 1)
        assert cause in run.stderr


def test_sigterm_lets_an_upload_and_a_waiting_write_finish(command, palace, tmp_path):
    process, url, said = command("--gallery", tmp_path / "new")
    assert "a new, empty gallery" in said
    body, port = form(palace), httpx.URL(url).port
    with (
        begin_upload(port, len(body), body[:1000]) as connection,
        ThreadPoolExecutor(1) as pool,
        Gallery.open(tmp_path / "new") as gallery,
    ):
        wait_for_metric(url, "vedute_held_bytes 1000.0")
        with gallery.store.writing():  # It keeps the write waiting.
            lesson = {"data": {"name": "Pagoda"}, "files": {"photo": palace}, "timeout": 600}
            writing = pool.submit(httpx.post, f"{url}/v1/landmarks", **lesson)
            wait_for_metric(url, "vedute_held_photos 1.0")
            process.send_signal(signal.SIGTERM)
            with pytest.raises(ConnectionError):
                for _ in range(3000):
                    socket.create_connection(("127.0.0.1", port)).close()
                    time.sleep(0.02)
        connection.send(body[1000:])
        assert json.load(connection.getresponse())["candidates"]
        assert (writing.result().status_code, gallery.info().photos) == (201, 1)
    assert (process.wait(600), process.stderr.read()) == (0, "")


def test_a_declared_size_is_refused_before_the_body_is_sent(shared):
    with begin_upload(shared.port, 10**12) as connection:
        answer = connection.getresponse()
        assert (answer.status, json.load(answer)["error"]["message"]) == (413, "a request has at most 64 MiB")


def test_a_chunked_body_is_counted(serve, palace):
    body = form(palace)
    client = serve(limits=Limits(request_bytes=len(body)))
    for chunks, status in (([body[:999], body[999:]], 200), ([body, b" "], 413)):
        answer = client.post("/v1/recognize", content=iter(chunks), headers={"Content-Type": FORM})
        assert (answer.request.headers["transfer-encoding"], answer.status_code) == ("chunked", status)


def test_a_client_that_sends_before_it_reads_still_gets_the_refusal(serve):
    client = serve(limits=Limits(request_bytes=1000))
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.urlopen(f"{client.url}/v1/recognize", bytes(30 << 20))


def test_too_many_pixels_are_refused_from_the_header_alone(shared):
    encoded = io.BytesIO()
    Image.new("L", (1, 1)).save(encoded, "PNG")
    png = encoded.getvalue()
    header = b"IHDR" + struct.pack(">II", 9000, 8000) + png[24:29]
    claimed = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    for route in ("recognize", "search", "preview", "landmarks"):
        answer = shared.post(
            f"/v1/{route}", files={"photo": claimed}, data={"name": "x"} if route == "landmarks" else {}
        )
        assert "9000 x 8000 pixels, and the server takes 70 megapixels" in answer.json()["error"]["message"]


def test_a_baseline_jpeg_may_have_more_pixels(serve, palace, view):
    client = serve(limits=Limits(other_pixels=1000))
    for progressive, status in ((False, 200), (True, 400)):
        photo = view(palace, 0, progressive=progressive)
        assert client.post("/v1/preview", files={"photo": photo}).status_code == status


def test_too_many_photos_are_refused(shared):
    answer = shared.post("/v1/landmarks", data={"name": "x"}, files=[("photo", b"-")] * 17)
    assert answer.status_code == 400
    assert "16" in answer.json()["error"]["message"]


def test_when_full_it_says_so_stays_healthy_and_recovers(serve, gallery, palace):
    client = serve(gallery, limits=Limits(held_photos=1))
    upload = {"files": {"photo": palace}}
    with ThreadPoolExecutor(1) as pool, Gallery.open(gallery.store.folder) as other:
        with other.store.writing():  # It keeps the one admitted request waiting.
            waiting = pool.submit(client.post, "/v1/landmarks", data={"name": "Old Pagoda"}, **upload)
            wait_for_metric(client.url, "vedute_held_photos 1.0")
            refused = client.post("/v1/recognize", **upload)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert refused.json()["error"]["status"] == "UNAVAILABLE"
            assert client.get("/health").json() == {"status": "ok"}
        assert waiting.result().status_code == 201
    assert client.post("/v1/recognize", **upload).status_code == 200


def test_googles_client_waits_out_a_full_server(serve, official, palace):
    client = serve(limits=Limits(held_bytes=2 * len(palace)))
    with ThreadPoolExecutor(1) as pool:
        with begin_upload(client.port, 10**7, bytes(len(palace))):
            wait_for_metric(client.url, f"vedute_held_bytes {len(palace)}.0")
            requests = [{"image": {"content": palace}, "features": [{"type_": 2}]}]
            asking = pool.submit(official(client).batch_annotate_images, requests=requests)
            wait_for_metric(client.url, 'status="503"')
        assert asking.result().responses[0].error.code == 0


def test_a_slow_sender_holds_only_the_bytes_that_it_sent(serve, palace):
    client = serve(limits=Limits(held_photos=1, held_bytes=len(palace) + 5000))
    with begin_upload(client.port, 10**7, bytes(1000)) as connection:
        wait_for_metric(client.url, "vedute_held_bytes 1000.0")
        assert client.post("/v1/preview", files={"photo": palace}).status_code == 200
        connection.send(bytes(9000))
        wait_for_metric(client.url, "vedute_held_bytes 10000.0")
        assert client.post("/v1/preview", files={"photo": palace}).status_code == 503
    wait_for_metric(client.url, "vedute_held_bytes 0.0")


@pytest.mark.parametrize("limits", [Limits(silent_seconds=0.1), Limits(upload_seconds=0.1)])
def test_a_stalled_upload_is_ended(serve, limits):
    with begin_upload(serve(limits=limits).port, 1000, b"--") as connection:
        assert connection.getresponse().status == 408
