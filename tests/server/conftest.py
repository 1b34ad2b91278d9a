import io
import re
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager

import httpx
import pytest
from google.auth.credentials import AnonymousCredentials
from google.cloud.vision import ImageAnnotatorClient
from PIL import Image

from vedute import Gallery, Label
from vedute.samples import sample_photos
from vedute.server import Listener, Service

PAGODA = Label("Old Pagoda", "Beijing", "China", 39.9, 116.2)


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("VEDUTE_TOKEN", raising=False)


@pytest.fixture(scope="session")
def palace():
    return sample_photos()[0].read_bytes()


@pytest.fixture(scope="session")
def flower():
    return sample_photos()[1].read_bytes()


@pytest.fixture(scope="session")
def view():
    """Makes another photo of the same thing: a crop, less `margin` pixels on each side."""

    def crop(photo, margin, format="JPEG", **options):
        image, encoded = Image.open(io.BytesIO(photo)), io.BytesIO()
        image.crop((margin, margin, image.width - margin, image.height - margin)).save(encoded, format, **options)
        return encoded.getvalue()

    return crop


@pytest.fixture(scope="session")
def original_gallery(tmp_path_factory, palace, view):
    """Two views of the palace, added from a folder whose name no client should see."""
    root = tmp_path_factory.mktemp("private")
    for margin in (10, 30):
        (root / f"pagoda-{margin}.jpg").write_bytes(view(palace, margin))
    with Gallery.open(root / "gallery", create=True) as gallery:
        gallery.add(sorted(root.glob("*.jpg")), PAGODA)
    return root / "gallery"


@pytest.fixture
def gallery(original_gallery, tmp_path):
    with Gallery.open(shutil.copytree(original_gallery, tmp_path / "gallery")) as gallery:
        yield gallery


@contextmanager
def running(gallery, token=None, **settings):
    with closing(Listener("127.0.0.1", 0, token)) as listener:
        service, ready = Service(gallery, **settings), threading.Event()
        thread = threading.Thread(target=listener.serve, args=(service, ready.set))
        thread.start()
        try:
            assert ready.wait(600)
            with httpx.Client(base_url=listener.urls()[0], trust_env=False, timeout=600) as client:
                client.url, client.port = listener.urls()[0], listener.port
                yield client
        finally:
            listener.stop()
            thread.join()


@pytest.fixture
def serve():
    """Starts a server on loopback, and gives a client of it."""
    with ExitStack() as stack:
        yield lambda gallery=None, **settings: stack.enter_context(running(gallery, **settings))


@pytest.fixture(scope="session")
def shared(original_gallery):
    """A client of one server with the gallery and no atlas, for tests that change nothing."""
    with Gallery.open(original_gallery) as gallery, running(gallery, atlas=False) as client:
        yield client


@pytest.fixture(scope="session")
def official():
    """Makes Google's client. Never without credentials: it would look for a cloud's metadata server."""
    return lambda server, credentials=None: ImageAnnotatorClient(
        transport="rest", credentials=credentials or AnonymousCredentials(), client_options={"api_endpoint": server.url}
    )


@pytest.fixture
def command():
    """Starts `vedute serve`, and gives the process, its loopback address, and what it said."""
    with ExitStack() as stack:

        def start(*arguments):
            line = [sys.executable, "-m", "vedute", "serve", "--port", "0", *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(line, stderr=subprocess.PIPE, text=True))
            stack.callback(process.kill)
            said = ""
            while "Ctrl+C" not in said:
                said += (more := process.stderr.readline())
                assert more, said
            return process, re.search(r"http://127\.0\.0\.1:\d+", said)[0], said

        yield start
