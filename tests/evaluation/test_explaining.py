"""Where `--explain` draws what."""

import numpy as np
from PIL import Image

from vedute.atlas import Landmark
from vedute.recognition.explaining import CAPTION, GAP, SIDE, draw
from vedute.recognition.results import Guess


def test_the_box_and_each_end_of_a_match_lie_where_they_belong():
    original = (4000, 2000)
    guess = Guess(
        Landmark("a", "東京"), 0.9, "gallery", (0.5, 0.5, 0.75, 1), matches=np.array([[0.25, 0.25, 0.5, 0.75]])
    )
    drawn = draw(Image.new("RGB", (400, 200)), original, Image.new("RGB", (100, 200)), guess.candidate(original))
    assert drawn.size == (SIDE + GAP + SIDE // 2, SIDE + CAPTION)
    red, green, _ = np.asarray(drawn)[:SIDE].transpose(2, 0, 1) > 150
    # The photo is half as high as the reference, and centred beside it.
    rows, columns = np.nonzero(red & green)
    np.testing.assert_allclose([columns.min(), rows.min(), columns.max(), rows.max()], [320, 320, 480, 480], atol=2)
    rows, columns = np.nonzero(red & ~green)
    np.testing.assert_allclose([columns.min(), rows.min()], [160, 240], atol=4)
    np.testing.assert_allclose([columns.max(), rows.max()], [SIDE + GAP + 160, 480], atol=4)
