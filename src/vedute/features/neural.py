"""The default method's descriptors: SigLIP2 for what a photo shows, DINOv2 for how it looks, patch by patch."""

import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from vedute.features.description import Description
from vedute.models import embed_image, run_dino, unit

PROJECTIONS = Path(__file__).with_name("projections.npz")
# The stored vector, float16: SigLIP2's embedding, then DINOv2's class token, each of unit length.
SEMANTIC, VISUAL = slice(0, 768), slice(768, 1152)
WIDTH = 512
GRID = 16  # patches to a side
LOCAL_VERSION = 1


@dataclass(frozen=True)
class Whitening:
    """Fixed projections, each a matrix whose last row is the offset."""

    semantic: np.ndarray
    visual: np.ndarray
    patches: np.ndarray
    version: str

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """Stored vectors (..., 1152) to the unit vectors (..., WIDTH) that are searched."""
        halves = [project(raw[..., SEMANTIC], self.semantic), project(raw[..., VISUAL], self.visual)]
        return unit(np.concatenate(halves, axis=-1))


def project(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return unit(vectors.astype(np.float32) @ matrix[:-1] + matrix[-1])


@cache
def whitening() -> Whitening:
    with np.load(PROJECTIONS) as stored:
        semantic, visual, patches = (stored[name].astype(np.float32) for name in ("semantic", "visual", "patches"))
    return Whitening(semantic, visual, patches, f"{zlib.crc32(semantic.tobytes() + visual.tobytes()):08x}")


def raw_vectors(stored: list[bytes]) -> np.ndarray:
    """Stored vectors as (n, 1152)."""
    return np.frombuffer(b"".join(stored), np.float16).reshape(len(stored), VISUAL.stop).astype(np.float32)


def semantic_vector(image: Image.Image) -> np.ndarray:
    return embed_image(image).astype(np.float16)


def visual_features(image: Image.Image) -> tuple[np.ndarray, np.ndarray]:
    """DINOv2's part of the stored vector, and the patches' codes."""
    output = run_dino(image)
    return unit(output.vector).astype(np.float16), np.rint(project(output.values, whitening().patches) * 127).astype(
        np.int8
    )


def patch_vectors(codes: bytes | np.ndarray) -> np.ndarray:
    """Stored codes as unit vectors (GRID², d), row by row."""
    return unit(np.frombuffer(codes, np.int8).reshape(GRID**2, -1).astype(np.float32))


class NeuralDescriber:
    def describe(self, image: Image.Image) -> Description:
        visual, codes = visual_features(image)
        return Description(np.concatenate([semantic_vector(image), visual]), codes)
