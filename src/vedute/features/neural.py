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
# The searched vector has the same two parts, whitened. The first counts for this share of a similarity.
SEMANTIC_WIDTH, WIDTH, SEMANTIC_SHARE = 320, 512, 0.6
GRID = 16  # patches to a side
PATCH_WIDTH = 128  # whitened dimensions of a patch, stored in two bits each
# Raise this with any change to the patches' codes or their projection: galleries store them.
LOCAL_VERSION = 1

_SHIFTS = np.array([0, 2, 4, 6], np.uint8)
_LEVELS = ((np.arange(256)[:, None] >> _SHIFTS & 3) - 1.5).astype(np.float32)  # the four values in each byte


@dataclass(frozen=True)
class Whitening:
    """Fixed projections, each a matrix whose last row is the offset."""

    semantic: np.ndarray
    visual: np.ndarray
    patches: np.ndarray
    version: str = ""

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """Stored vectors (..., 1152) to the unit vectors (..., WIDTH) that are searched."""
        semantic = project(raw[..., SEMANTIC], self.semantic) * SEMANTIC_SHARE**0.5
        return np.concatenate([semantic, project(raw[..., VISUAL], self.visual) * (1 - SEMANTIC_SHARE) ** 0.5], -1)

    def apply_semantic(self, embedding: np.ndarray) -> np.ndarray:
        """A unit vector (WIDTH,) that searches by SigLIP2's embedding alone."""
        return np.pad(project(embedding, self.semantic), (0, WIDTH - SEMANTIC_WIDTH))

    def encode(self, values: np.ndarray) -> np.ndarray:
        """DINOv2's value vectors (GRID², 384) as uint8 codes (GRID², PATCH_WIDTH / 4)."""
        # Each dimension is then near a standard Gaussian, for which four levels are best one apart.
        standard = project(unit(values.astype(np.float32)), self.patches) * PATCH_WIDTH**0.5
        levels = np.clip(np.floor(standard) + 2, 0, 3).astype(np.uint8).reshape(len(values), -1, 4)
        return (levels << _SHIFTS).sum(axis=-1, dtype=np.uint8)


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
    return unit(output.vector).astype(np.float16), whitening().encode(output.values)


def patch_vectors(codes: bytes | np.ndarray) -> np.ndarray:
    """Stored codes as unit vectors (GRID², PATCH_WIDTH), row by row."""
    vectors = _LEVELS.take(np.frombuffer(codes, np.uint8), axis=0).reshape(GRID**2, PATCH_WIDTH)
    vectors /= np.sqrt(np.einsum("pd,pd->p", vectors, vectors))[:, None]
    return vectors


def detail(patches: np.ndarray) -> np.ndarray:
    """For patch vectors (n, PATCH_WIDTH): from 0, for sky or a blank wall, to 1."""
    probe = _detail_probe()
    chances: np.ndarray = 1 / (1 + np.exp(-(patches @ probe[:-1] + probe[-1])))
    return chances


@cache
def _detail_probe() -> np.ndarray:
    with np.load(PROJECTIONS) as stored:
        probe: np.ndarray = stored["detail"].astype(np.float32)
    return probe


class NeuralDescriber:
    def describe(self, image: Image.Image) -> Description:
        visual, codes = visual_features(image)
        return Description(np.concatenate([semantic_vector(image), visual]), codes)
