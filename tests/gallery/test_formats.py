"""Galleries that earlier releases wrote. Never make one again: add a folder when the format changes."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.faults import check_search
from vedute import Gallery, Recognizer, StoreError
from vedute.features import neural
from vedute.gallery.store import FORMAT
from vedute.photos import read_photo
from vedute.samples import sample_photos

PALACE, FLOWER = sample_photos()


@pytest.fixture(params=range(1, FORMAT + 1))
def old(request, tmp_path):
    kept = Path(__file__).with_name("kept") / f"format-{request.param}"
    with Gallery.open(shutil.copytree(kept, tmp_path / "old")) as gallery:
        yield gallery


def sighted(gallery, photo):
    return [found.name for found in Recognizer(gallery, atlas=False).recognize(photo).landmarks]


def agreement(gallery, id, photo):
    """The mean cosine between a reference's patches and those that this release makes of its original."""
    fresh = neural.patch_vectors(neural.visual_features(read_photo(photo, 448).image)[1])
    return np.sum(neural.patch_vectors(gallery.method.codes(id)) * fresh, axis=1).mean()


def test_it_opens_whole_and_can_be_changed(old, photos):
    found = [(known.id, known.name, known.city, count) for known, count in old.landmarks()]
    assert found == [
        ("dahlia-bed", "Dahlia Bed", "Zürich", 1),
        ("summer-palace-beijing", "Summer Palace", "Beijing", 1),
    ]
    assert old.landmark("Dahlia Bed").position == (47.37, 8.54)
    assert sighted(old, PALACE) == ["Summer Palace"]
    assert agreement(old, 1, PALACE) > 0.8, "the patch projection has changed: raise LOCAL_VERSION"
    assert old.add(PALACE, "Summer Palace").known == old.add(photos[0], "Gate").added == 1
    assert old.add(old.remove(FLOWER).trash).added == 1
    check_search(old)


def test_codes_of_another_projection_are_made_again_from_the_pictures(old, photos):
    old.store.set("local", 0)
    old.store.query("UPDATE details SET local = randomblob(1000)")
    assert agreement(old, 1, PALACE) > 0.8 and sighted(old, PALACE) == ["Summer Palace"]
    assert old.store.get("local") == 0
    old.add(photos[0], "Gate")
    assert old.method.codes(3) == old.store.local(3) and agreement(old, 2, FLOWER) > 0.8
    assert old.method.codes(4) is None


def test_a_gallery_of_other_models_is_refused_and_its_export_is_not(old, tmp_path):
    old.store.set("models", "others")
    with pytest.raises(StoreError, match="export it"):
        sighted(old, PALACE)
    assert old.export(tmp_path / "out") == old.info().photos == 2
    with Gallery.open(tmp_path / "new", create=True) as new:
        new.add(tmp_path / "out")
        assert new.landmarks() == old.landmarks() and sighted(new, PALACE) == ["Summer Palace"]
