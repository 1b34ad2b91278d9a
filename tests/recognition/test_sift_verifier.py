import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from vedute.features.keypoints import Keypoints, encode_keypoints
from vedute.features.sift import extract_sift
from vedute.photos import read_photo
from vedute.recognition.sift_verifier import verify
from vedute.samples import sample_photos


def planted(seed, misses):
    """The inliers found where 30 matches fit an affine map, and 70 miss it by a number of pixels within `misses`."""
    rng = np.random.default_rng(seed)
    scale, angle, shear = rng.uniform((0.6, -3, -0.1), (2, 3, 0.1))
    there = rng.permutation((np.arange(10)[:, None] * 40 + np.arange(10) * 40j).ravel())
    turn, vectors = scale * np.exp(1j * angle), np.eye(100, dtype=np.float32)
    here = turn * (there + shear * there.conj()) + 17
    here[30:] += rng.uniform(*misses, 70) * np.exp(1j * rng.uniform(0, 7, 70))
    query = Keypoints((448, 448), here, np.full(100, turn), vectors)
    return sorted(verify(query, Keypoints((448, 448), there, np.ones(100, complex), vectors)).inliers[:, 0].tolist())


@given(st.integers(0, 499))
def test_a_planted_affine_map_is_found_among_outliers(seed):
    assert planted(seed, (400, 900)) == list(range(30))


def test_near_misses_seldom_spoil_the_fit():
    assert sum(planted(seed, (60, 400)) == list(range(30)) for seed in range(200)) >= 196


@pytest.mark.parametrize(("upright", "degrees"), [(False, 90), (True, 10)])
def test_a_turned_copy_is_verified_and_another_photo_is_not(upright, degrees):
    photo, other = (read_photo(path, 448).image for path in sample_photos())
    reference = Keypoints.decode(encode_keypoints(extract_sift(photo, upright)).tobytes())
    copy = ImageOps.scale(photo.rotate(degrees, Image.Resampling.BICUBIC), 0.6)
    same, different = (
        len(verify(Keypoints.of(extract_sift(one, upright)), reference).inliers) for one in (copy, other)
    )
    assert same > 40
    assert different < 9
