"""SIFT features in twelve bytes each: what a gallery keeps of a reference in order to verify matches with it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from vedute.features.sift import SIDE, Sift, whitened
from vedute.index.inverted_signatures import BITS, signs, unpacked

KEPT = 500  # of a reference's strongest features; twice as many verify no more photos
CODE = np.dtype([("x", "u1"), ("y", "u1"), ("scale", "u1"), ("angle", "u1"), ("bits", "<i8")])
STEPS_AN_OCTAVE = 24
HEADER = np.dtype("<u2")  # the picture's width and height come first


@dataclass(frozen=True)
class Keypoints:
    """Places and directions are complex numbers, x + iy, so that to turn and scale is to multiply."""

    size: tuple[int, int]  # of the photo as it was described
    places: np.ndarray  # (P,) complex64, in pixels
    frames: np.ndarray  # (P,) complex64: sigma in the feature's direction
    vectors: np.ndarray  # (P, 64) float32, of unit length

    @classmethod
    def of(cls, features: Sift) -> Self:
        places = features.points[:, 0] + 1j * features.points[:, 1]
        return cls(features.size, places, features.scales * np.exp(1j * features.angles), whitened(features))

    @classmethod
    def decode(cls, stored: bytes) -> Self:
        width, height = np.frombuffer(stored, HEADER, 2).tolist()
        codes = np.frombuffer(stored, CODE, offset=2 * HEADER.itemsize)
        x, y, scale, angle = (codes[field].astype(np.float32) for field in ("x", "y", "scale", "angle"))
        frames = 2 ** (scale / STEPS_AN_OCTAVE - 1) * np.exp(2j * np.pi / 256 * angle)
        return cls((width, height), (x + 1j * y) * (SIDE / 255), frames, unpacked(codes["bits"]) / BITS**0.5)


def encode_keypoints(features: Sift) -> np.ndarray:
    """The bytes that `Keypoints.decode` reads."""
    kept = features[:KEPT]
    codes = np.empty(len(kept), CODE)
    codes["x"], codes["y"] = np.rint(kept.points.T * (255 / SIDE)).clip(0, 255)
    codes["scale"] = np.rint((np.log2(kept.scales) + 1) * STEPS_AN_OCTAVE).clip(0, 255)
    codes["angle"] = np.rint(kept.angles * (256 / (2 * np.pi))) % 256
    codes["bits"] = signs(whitened(kept))
    return np.concatenate([np.array(features.size, HEADER).view(np.uint8), codes.view(np.uint8)])
