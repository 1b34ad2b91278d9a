import numpy as np
import pytest
from PIL import Image

from vedute.features.keypoints import KEPT, Keypoints, encode_keypoints
from vedute.features.sift import extract_sift, root_sift
from vedute.photos import read_photo
from vedute.samples import sample_photos


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("zoom", [1, 3])
def test_a_blob_is_found_at_its_place_and_sigma_in_the_reduced_photo(upright, zoom):
    y, x = np.mgrid[: 300 * zoom, : 448 * zoom] / zoom
    blob = 255 * np.exp(-((x - 120) ** 2 + (y - 80) ** 2) / (2 * 8**2))
    features = extract_sift(Image.fromarray(blob.astype(np.uint8)), upright)
    assert features.size == (448, 300)
    assert features.points[0] == pytest.approx([120, 80], abs=1)
    assert features.scales[0] == pytest.approx(8, rel=0.15)


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (2, 3000), (300, 200)])
def test_a_blank_photo_has_no_features(upright, size):
    features = extract_sift(Image.new("RGB", size, "skyblue"), upright)
    assert features.descriptors.shape == (0, 128)
    assert len(Keypoints.decode(encode_keypoints(features).tobytes()).places) == 0


def test_root_sift_gives_hellingers_kernel():
    a, b = root_sift(np.array([[1, 3, 0], [9, 3, 4]], np.uint8))
    assert a @ b == pytest.approx(np.sqrt(1 / 4 * 9 / 16) + np.sqrt(3 / 4 * 3 / 16))


def test_stored_keypoints_keep_their_geometry_and_signs():
    features = extract_sift(read_photo(sample_photos()[0], 448).image)
    stored = encode_keypoints(features).tobytes()
    exact, decoded = Keypoints.of(features[:KEPT]), Keypoints.decode(stored)
    assert len(stored) == 4 + 12 * len(exact.places)
    assert decoded.size == features.size
    assert np.abs(decoded.places - exact.places).max() < 1.3
    assert np.abs(decoded.frames / exact.frames - 1).max() < 0.03
    assert np.array_equal(decoded.vectors > 0, exact.vectors > 0)
