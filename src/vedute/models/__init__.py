"""Weights to a runnable model: SigLIP2 and DINOv2-S in int8, on ONNX Runtime."""

from vedute.models.pretrained import (
    DINO,
    REVISIONS,
    SIGLIP_TEXT,
    SIGLIP_VISION,
    DinoOutput,
    embed_image,
    embed_text,
    run_dino,
    unit,
)

__all__ = [
    "DINO",
    "REVISIONS",
    "SIGLIP_TEXT",
    "SIGLIP_VISION",
    "DinoOutput",
    "embed_image",
    "embed_text",
    "run_dino",
    "unit",
]
