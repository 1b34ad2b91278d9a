import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from sklearn.preprocessing import normalize

from vedute.features.keypoints import Keypoints, encode_keypoints
from vedute.features.sift import extract_sift
from vedute.photos import read_photo
from vedute.recognition.sift_verifier import verify
from vedute.samples import sample_photos


@given(st.integers(0, 999), st.floats(0.6, 2), st.floats(-3, 3), st.floats(-0.1, 0.1))
def test_a_planted_affine_map_is_found_among_outliers(seed, scale, angle, shear):
    rng = np.random.default_rng(seed)
    there = rng.permutation((np.arange(10)[:, None] * 40 + np.arange(10) * 40j).ravel())
    turn, vectors = scale * np.exp(1j * angle), normalize(rng.normal(size=(100, 64))).astype(np.float32)
    here, frames = turn * (there + shear * there.conj()) + 17, np.full(100, turn)
    here[30:] += rng.uniform(60, 400, 70) * np.exp(1j * rng.uniform(0, 7, 70))
    found = verify(
        Keypoints((448, 448), here, frames, vectors), Keypoints((448, 448), there, np.ones(100, complex), vectors)
    )
    assert sorted(found.inliers.tolist()) == [[at, at] for at in range(30)]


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
