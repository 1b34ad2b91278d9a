"""Fit the projection of RootSIFT to 64 axes that ships in the package, on photos that show no landmark.

python -m benchmarks.paper.fit_whitening DATA
"""

import csv
import sys
from pathlib import Path

import numpy as np

from vedute.features.sift import SIDE, WHITENING, extract_sift, root_sift
from vedute.index.inverted_signatures import BITS
from vedute.photos import read_photo

EVERY = 8  # One photo in eight gives some 100,000 descriptors.


def fit(descriptors: np.ndarray) -> np.ndarray:
    """The principal axes, half whitened, then turned at random so that they vary alike: (129, BITS)."""
    variances, axes = np.linalg.eigh(np.cov(descriptors.T))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(BITS, BITS)))[0]
    matrix = axes[:, -BITS:] * variances[-BITS:] ** -0.25 @ turn
    return np.vstack([matrix, -descriptors.mean(axis=0) @ matrix])


def main(data: Path) -> None:
    with (data / "landmarks/background.csv").open(encoding="utf-8") as file:
        photos = [read_photo(data / "landmarks" / row["file"], SIDE) for row in list(csv.DictReader(file))[::EVERY]]
    samples = ([extract_sift(photo.image, upright).descriptors for photo in photos] for upright in (False, True))
    np.save(WHITENING, np.array([fit(root_sift(np.concatenate(sample))) for sample in samples], np.float16))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
