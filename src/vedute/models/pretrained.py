"""The pretrained models, pinned, and what each takes and gives."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vedute.models.cache import cached
from vedute.models.hub import Source, fetched
from vedute.models.runtime import Model, Recipe
from vedute.samples import sample_photos

SIDE = 224
TOKENS = 64
REVISIONS = {
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
_siglip, _dino = (partial(Source, repo, revision) for repo, revision in REVISIONS.items())
_WEIGHTS = "model.safetensors"
_SIGLIP_HEADER = _siglip(_WEIGHTS, 8, 49024, "c131f2c0f44415b5469e9c9415c7d47cff3d45ee1330ed4f1eb650983ac13eb8")
_TEXT = _siglip(_WEIGHTS, 49032, 1129264008, "3603bc231e76de98d0788015815ef63dc1e893dea80c742c1b8e5e7565a5ff5a")
_VISION = _siglip(_WEIGHTS, 1129264008, 1500800904, "18961e504f32bb65c0c1bb0ae3d0b23b7b2d587c733644d3df1be655b4a52fb5")
_TOKENIZER = _siglip("tokenizer.model", 0, 4241003, "61a7b147390c64585d6c3543dd6fc636906c9af3865a5548f27f31aee1d4c8e2")
_DINO_HEADER = _dino(_WEIGHTS, 8, 23656, "ebba863e53d0dc21eead30eaa0dfe419b51d9fc0419acaa3bc8a1de094ceed69")
_DINO_BODY = _dino(_WEIGHTS, 23656, 88249960, "b1820a25d8ef5e4c63a42f8f534586d66ec4b5e7d44c7c01598dff6b292c121e")


@dataclass(frozen=True)
class DinoOutput:
    """The class token (384,), and each patch's value vector (256, 384), row by row."""

    vector: np.ndarray
    values: np.ndarray


def pixels(image: Image.Image) -> np.ndarray:
    """An RGB image squashed to uint8 (224, 224, 3). Nothing is cropped, since a landmark may stand at the edge."""
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def tokens(text: str) -> np.ndarray:
    """Token ids (1, 64), in lower case and padded, as SigLIP2 was trained."""
    ids = [*_tokenizer().encode(text.lower())[: TOKENS - 1], _tokenizer().eos_id()]
    return np.array([ids + [_tokenizer().pad_id()] * (TOKENS - len(ids))], np.int64)


def embed_image(image: Image.Image) -> np.ndarray:
    """SigLIP2's embedding (768,) of an RGB image, of unit length."""
    return unit(SIGLIP_VISION.run(pixels(image))[0])


def embed_text(text: str) -> np.ndarray:
    """SigLIP2's embedding (768,) of a text's first 63 tokens, of unit length."""
    return unit(SIGLIP_TEXT.run(tokens(text))[0])


def run_dino(image: Image.Image) -> DinoOutput:
    return DinoOutput(*DINO.run(pixels(image)))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors scaled to length 1 along the last axis."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@cache
def _tokenizer() -> Any:
    from sentencepiece import SentencePieceProcessor

    def fetch(folder: Path) -> bytes:
        with fetched(_TOKENIZER, folder) as path:
            return path.read_bytes()

    return SentencePieceProcessor(model_proto=cached("tokenizer.model", fetch).read_bytes())


def _example_pixels() -> np.ndarray:
    with Image.open(sample_photos()[0]) as image:
        return pixels(image)


SIGLIP_VISION = Model(Recipe("siglip_vision", _SIGLIP_HEADER, _VISION, _example_pixels))
SIGLIP_TEXT = Model(Recipe("siglip_text", _SIGLIP_HEADER, _TEXT, partial(tokens, "a photo of a church.")))
DINO = Model(Recipe("dino", _DINO_HEADER, _DINO_BODY, _example_pixels))
