"""SIFT (Lowe, 2004): a photo as a set of points p = (x, y, s, d)."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from vedute.models import unit

SIDE = 448  # pixels; that of a gallery's pictures, from which references are described
MOST_POINTS = 2000  # bounds the time and the bytes that a finely patterned photo takes
MOST_UPRIGHT_POINTS = 800
WHITENING = Path(__file__).with_name("sift_whitening.npy")  # fitted by benchmarks.paper.fit_whitening

cv2.setNumThreads(1)  # Photos are described side by side, one to a core.
# Once it has freed a block this large, glibc keeps the scale pyramid's memory from one photo to the next. Otherwise
# page faults take nearly a third of the time.
np.empty(31 << 20, np.uint8)


@dataclass(frozen=True)
class Sift:
    """The features of one photo, strongest first."""

    points: np.ndarray  # (P, 2) float32: x, y in pixels of the photo reduced to at most SIDE
    scales: np.ndarray  # (P,) float32: sigma, in the same pixels
    angles: np.ndarray  # (P,) float32: radians
    descriptors: np.ndarray  # (P, 128) uint8
    size: tuple[int, int] = (SIDE, SIDE)  # width and height of the reduced photo
    upright: bool = False

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: slice | np.ndarray) -> "Sift":
        columns = self.points[which], self.scales[which], self.angles[which], self.descriptors[which]
        return Sift(*columns, self.size, self.upright)


def extract_sift(image: Image.Image, upright: bool = False) -> Sift:
    """Lowe's features at OpenCV's defaults, or `upright` ones.

    Landmarks stand upright, so a descriptor that does not turn with its patch tells more of them apart. Upright
    features also admit fainter points, for photos taken in haze or at dusk.
    """
    factor = min(1, SIDE / max(image.size))
    size = max(1, round(image.width * factor)), max(1, round(image.height * factor))
    grey = np.asarray(image.convert("L").resize(size, Image.Resampling.BICUBIC, reducing_gap=2))
    if upright:
        sift = cv2.SIFT.create(contrastThreshold=0.015)
        # A point with several dominant directions is listed once for each.
        distinct = {(point.pt, point.size): point for point in sift.detect(grey, None)}.values()
        found = sorted(distinct, key=lambda point: -point.response * point.size)[:MOST_UPRIGHT_POINTS]
        for point in found:
            point.angle = 0
        found, descriptors = sift.compute(grey, found) if found else ((), None)  # type: ignore[assignment]
    else:
        found, descriptors = cv2.SIFT.create().detectAndCompute(grey, None)  # type: ignore[assignment]
    table = np.array([(*point.pt, point.size, point.angle, point.response) for point in found], np.float32)
    x, y, diameter, degrees, response = table.reshape(-1, 5).T
    descriptors = np.empty((0, 128), np.uint8) if descriptors is None else descriptors.astype(np.uint8)
    features = Sift(np.column_stack([x, y]), diameter / 2, np.radians(degrees), descriptors, size, upright)
    # Large points outlast a change of distance or of camera, so size counts towards strength.
    return features[np.argsort(-response * diameter, kind="stable")[:MOST_POINTS]]


def root_sift(descriptors: np.ndarray) -> np.ndarray:
    """RootSIFT (Arandjelović and Zisserman, 2012): (P, 128) unit vectors whose products are Hellinger's kernel."""
    values = descriptors.astype(np.float32)
    return np.sqrt(values / np.maximum(values.sum(axis=1, keepdims=True), 1))


def whitened(features: Sift) -> np.ndarray:
    """RootSIFT as (P, 64) unit vectors, on axes that vary alike, so that every sign is worth a bit."""
    matrix = _whitening()[int(features.upright)]
    return unit(root_sift(features.descriptors) @ matrix[:-1] + matrix[-1])


@cache
def _whitening() -> np.ndarray:
    """(2, 129, 64): for Lowe's features and for upright ones, a matrix whose last row is the offset."""
    return np.load(WHITENING).astype(np.float32)
