import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedute.features import neural
from vedute.models import unit
from vedute.photos import read_photo
from vedute.recognition.verification import region, verify
from vedute.samples import sample_photos


def patches(image):
    return neural.patch_vectors(neural.visual_features(image)[1])


def noise(seed):
    return unit(np.random.default_rng(seed).normal(size=(16, 16, 128))).astype(np.float32)


@given(st.integers(0, 8), st.integers(0, 8), st.integers(0, 1000))
def test_a_shifted_block_is_found_among_noise(x, y, seed):
    photo, reference = noise(seed), noise(seed + 1)
    photo[y : y + 8, x : x + 8] = reference[4:12, 4:12]
    found = verify(photo.reshape(256, -1), reference.reshape(256, -1))
    pairs = {tuple(pair) for pair in found.patches[found.inliers].tolist()}
    block = {((y + row) * 16 + x + column, (4 + row) * 16 + 4 + column) for row in range(8) for column in range(8)}
    assert block <= pairs
    assert len(pairs - block) <= 8


def test_the_same_patches_in_another_order_match_but_do_not_verify():
    photo = noise(0).reshape(256, -1)
    found = verify(photo, np.random.default_rng(0).permutation(photo))
    assert len(found.strengths) == 256
    assert found.inliers.sum() < 25


def test_sky_has_no_detail_and_a_tower_has():
    detail = neural.detail(patches(read_photo(sample_photos()[0]).image)).reshape(16, 16)
    assert detail[:5, 10:].mean() < 0.3 < 0.7 < detail[5:11, 3:6].mean()


def test_the_region_is_where_the_reference_was_pasted_and_repeats():
    palace, flower = (read_photo(path, 448).image for path in sample_photos())
    flower.paste(palace.resize((320, 256)), (320, 171))
    first, second = (verify(patches(flower), patches(palace)) for _ in range(2))
    assert region([first]) == pytest.approx((0.5, 0.45, 1, 1), abs=0.15)
    assert np.array_equal(first.matches, second.matches)
