"""Vedute names the landmark in a photo, offline, or says that it knows none."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vedute.errors import ClusterError, ModelError, PhotoError, StoreError, UsageError, VeduteError

if TYPE_CHECKING:
    from vedute.gallery import Gallery, Label
    from vedute.photos import walk
    from vedute.recognition import Candidate, Recognizer, Result, recognize

# Imported on first use, so that `vedute --help` and `vedute.index` do not wait for what they do not need.
_LAZY = {"Gallery": "gallery", "Label": "gallery", "walk": "photos"} | dict.fromkeys(
    ("Candidate", "Recognizer", "Result", "recognize"), "recognition"
)

__all__ = [
    "Candidate",
    "ClusterError",
    "Gallery",
    "Label",
    "ModelError",
    "PhotoError",
    "Recognizer",
    "Result",
    "StoreError",
    "UsageError",
    "VeduteError",
    "recognize",
    "walk",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'vedute' has no attribute '{name}'")
    return getattr(import_module(f"vedute.{_LAZY[name]}"), name)
