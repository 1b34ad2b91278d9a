import shutil

import pytest

from benchmarks.faults import crops, remembered
from vedute import Gallery
from vedute.features.neural import NeuralDescriber

DESCRIBE = remembered(NeuralDescriber.describe)


@pytest.fixture(scope="package", autouse=True)
def each_photo_described_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(NeuralDescriber, "describe", DESCRIBE)
        yield


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    crops(folder := tmp_path_factory.mktemp("originals"), 12, 3)
    return folder


@pytest.fixture
def photos(originals, tmp_path):
    """Twelve photos: four in each of refs/Landmark 0, 1 and 2."""
    return sorted(shutil.copytree(originals, tmp_path / "refs").glob("*/*"))


@pytest.fixture
def empty(tmp_path):
    with Gallery.open(tmp_path / "gallery", create=True) as opened:
        yield opened


@pytest.fixture
def gallery(empty, photos, tmp_path):
    empty.add(tmp_path / "refs")
    return empty


@pytest.fixture
def vedute(run, monkeypatch, tmp_path):
    """Runs the command line in `tmp_path`, and returns its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    return run
