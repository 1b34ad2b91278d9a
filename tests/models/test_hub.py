"""Downloads and the cache, against a small hub on loopback."""

import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants

from vedute.errors import ModelError
from vedute.models import hub
from vedute.models.cache import cached

CONTENT = np.random.default_rng(0).bytes(4_000_000)
WANTED = CONTENT[500:3_500_000]
SOURCE = hub.Source("owner/model", "abc123", "weights.bin", 500, 3_500_000, hashlib.sha256(WANTED).hexdigest())


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        start, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
        self.server.requests.append((self.path, start, last, dict(self.headers)))
        self.send_response(206)
        self.send_header("Content-Length", str(last + 1 - start))
        self.end_headers()
        self.wfile.write(CONTENT[start : last + 1][: self.server.cut_off])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.cut_off = [], None
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setenv("VEDUTE_CACHE", str(tmp_path))
    monkeypatch.setenv("HF_TOKEN", "secret")
    monkeypatch.delenv("VEDUTE_MODELS", raising=False)
    yield server
    server.shutdown()
    server.server_close()


def get(source=SOURCE):
    def make(folder):
        with hub.fetched(source, folder) as part:
            return part.read_bytes()

    return cached("model.bin", make)


def test_only_the_wanted_bytes_of_the_pinned_revision_are_fetched_once_and_anonymously(server):
    assert get().read_bytes() == get().read_bytes() == WANTED
    [(path, start, last, headers)] = server.requests
    assert (path, start, last) == ("/owner/model/resolve/abc123/weights.bin", 500, 3_499_999)
    assert "secret" not in str(headers)


def test_an_interrupted_download_resumes(server):
    server.cut_off = 2_500_000
    with pytest.raises(ModelError):
        get()
    server.cut_off = None
    assert get().read_bytes() == WANTED
    assert server.requests[-1][1] > 2_000_000
    assert not list(get().parent.glob("*.part"))


def test_first_runs_at_the_same_time_download_once(server):
    with ThreadPoolExecutor(4) as pool:
        assert {path.read_bytes() for path in pool.map(lambda _: get(), range(4))} == {WANTED}
    assert len(server.requests) == 1


def test_a_damaged_file_in_the_cache_is_made_again(server):
    get().write_bytes(WANTED[:-1] + b"?")
    assert get().read_bytes() == WANTED


def test_other_bytes_than_the_pinned_ones_are_refused(server, tmp_path):
    with pytest.raises(ModelError, match="damaged"):
        get(replace(SOURCE, sha256="0" * 64))
    assert not list(tmp_path.glob("models/*model.bin"))


def test_without_a_network_it_says_how_to_supply_a_folder_and_that_works(server, tmp_path, monkeypatch):
    server.shutdown()
    server.server_close()
    with pytest.raises(ModelError, match=r"(?s)hf download owner/model weights.bin --revision abc123.*VEDUTE_MODELS"):
        get()
    (tmp_path / "mine/model").mkdir(parents=True)
    (tmp_path / "mine/model/weights.bin").write_bytes(CONTENT)
    monkeypatch.setenv("VEDUTE_MODELS", str(tmp_path / "mine"))
    assert get().read_bytes() == WANTED
