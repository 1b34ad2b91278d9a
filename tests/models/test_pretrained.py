import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from vedute.features import neural
from vedute.models import DINO, SIGLIP_VISION, architectures, embed_image, hub, run_dino, unit
from vedute.models.graph import quantise_rows
from vedute.models.pretrained import pixels
from vedute.models.runtime import open_session
from vedute.photos import read_photo
from vedute.samples import sample_photos


@pytest.mark.parametrize("model", [SIGLIP_VISION, DINO], ids=["siglip", "dino"])
def test_int8_agrees_with_the_float_model_on_real_photos(model, data, tmp_path):
    photos = [pixels(read_photo(path).image) for path in sorted((data / "landmarks/photos").iterdir())[::800]]
    recipe = model.recipe
    with hub.tensors(recipe.header, recipe.body, tmp_path) as tensors:
        exact = open_session(getattr(architectures, recipe.architecture)(tensors, photos[0], int8=False))
    cosines = [unit(exact.run(None, {"input": photo})[0]) @ unit(model.run(photo)[0]) for photo in photos]
    assert np.mean(cosines) >= 0.99


def test_a_photo_gets_the_same_vector_whatever_came_before():
    palace, flower = (read_photo(path).image for path in sample_photos())
    first, other, again = map(embed_image, (palace, flower, palace))
    assert np.array_equal(first, again)
    assert first @ other < 0.7


def test_two_bit_codes_keep_the_patches_directions():
    values = run_dino(read_photo(sample_photos()[0]).image).values
    codes = neural.whitening().encode(values)
    exact = neural.project(unit(values), neural.whitening().patches)
    assert codes.nbytes == 8192
    # The best four-level quantiser of a Gaussian loses 12% of its variance.
    assert (neural.patch_vectors(codes.tobytes()) * exact).sum(axis=1).mean() == pytest.approx(0.88**0.5, abs=0.01)


@given(arrays(np.float32, (3, 8), elements=st.floats(-1000, 1000, width=32)))
def test_quantised_weights_are_within_half_a_step(matrix):
    codes, scales = quantise_rows(matrix)
    assert (np.abs(codes * scales[:, None] - matrix) <= scales[:, None] * 0.501).all()
