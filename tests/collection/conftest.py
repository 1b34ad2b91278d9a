import shutil

import pytest

from vedute.collection import Catalog
from vedute.gallery import Gallery, Label
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()


@pytest.fixture
def name():
    """The palace's name in the gallery."""
    return '=Tom\'s "<b>" A|B/東京'


@pytest.fixture(autouse=True)
def own_catalog(tmp_path, monkeypatch):
    monkeypatch.setattr(Catalog, "default_folder", lambda: tmp_path / "catalog")


@pytest.fixture
def catalog():
    with Catalog.open() as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    shutil.copyfile(PALACE, tmp_path / "photos/palace.jpg")
    shutil.copyfile(FLOWER, tmp_path / "photos/flower.jpg")
    return tmp_path / "photos"


@pytest.fixture
def gallery(tmp_path, name):
    with Gallery.open(tmp_path / "gallery", create=True) as opened:
        opened.add(PALACE, Label(name, "Utopia", "Nowhere"))
        yield opened


@pytest.fixture
def tag(run, folder, gallery):
    return lambda *more: run("tag", folder, "--gallery", gallery.store.folder, "--no-atlas", *more)
