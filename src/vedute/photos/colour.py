"""Any mode, depth and colour space to 8-bit sRGB, as a viewer shows it."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from vedute.errors import PhotoError

# Code points of ITU-T H.273, by which AVIF and HEIC files may name their colour space in place of an ICC profile.
PQ, HLG = 16, 18
TO_SRGB_PRIMARIES = {
    9: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],  # BT.2020
    12: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],  # Display P3
}
PAPER_WHITE = 203  # cd/m², ITU-R BT.2408
KNEE = 0.6  # of paper white: brighter HDR tones are compressed


def from_array(array: np.ndarray) -> Image.Image:
    """An 8-bit image from (h, w) or (h, w, 1 to 4) values: uint8, uint16, or floats from 0 to 1 or to 255."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise PhotoError(f"an array must be height x width, with 1, 3 or 4 channels last, not {array.shape}")
    if array.dtype.kind == "f":
        array = np.nan_to_num(array, posinf=0, neginf=0)
        # Resampling leaves values a little over 1 in an image whose white is 1.
        brightest = array.max()
        white = 1 if brightest < 2 else 255 if brightest < 512 else 65535
        array = np.rint(np.clip(array / np.float32(white), 0, 1) * 255).astype(np.uint8)
    elif array.dtype.kind == "u" and array.itemsize == 2:
        array = (array >> 8).astype(np.uint8)
    elif array.dtype != np.uint8:
        raise PhotoError(f"an array must hold uint8, uint16 or floats, not {array.dtype}")
    return Image.fromarray(array)


def to_eight_bits(image: Image.Image) -> Image.Image:
    """The image in a mode whose pixels can be averaged: L, LA, RGB, RGBA, CMYK or LAB."""
    if image.mode.startswith("I;16"):
        return from_array(np.asarray(image))
    if image.mode in ("I", "F"):
        return from_array(np.asarray(image, np.float32))
    if image.mode in ("L", "LA", "RGB", "RGBA", "CMYK", "LAB") and "transparency" not in image.info:
        return image
    if image.mode in ("1", "La"):
        return image.convert("L" if image.mode == "1" else "LA")
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def to_srgb(image: Image.Image, profile: bytes | None, code_points: tuple[int, int] | None) -> Image.Image:
    """An RGB image from one of `to_eight_bits`, by its ICC profile or (primaries, transfer). Clear parts are white."""
    alpha = None
    if image.mode in ("LA", "RGBA"):
        alpha, image = image.getchannel("A"), image.convert(image.mode[:-1])
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        image = transform.apply(image)
    image = image if image.mode == "RGB" else image.convert("RGB")
    if code_points and not profile:
        image = _from_code_points(image, *code_points)
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB, and for a profile that is broken or made for another mode, which viewers ignore too."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if (source.profile.profile_description or "").startswith("sRGB IEC61966"):
            return None
        return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None


def _from_code_points(image: Image.Image, primaries: int, transfer: int) -> Image.Image:
    if primaries not in TO_SRGB_PRIMARIES and transfer not in (PQ, HLG):
        return image
    light = _linear(transfer).astype(np.float32)[np.asarray(image)]
    if primaries in TO_SRGB_PRIMARIES:
        light = np.maximum(light @ np.array(TO_SRGB_PRIMARIES[primaries], np.float32).T, 0)
    if transfer in (PQ, HLG):
        excess = np.maximum(light - KNEE, 0)
        light += excess / (1 + excess / (1 - KNEE)) - excess
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return from_array(np.minimum(signal, 1))


def _linear(transfer: int) -> np.ndarray:
    """(256,) linear light for each 8-bit value, where paper white is 1. PQ and HLG are as in ITU-R BT.2100."""
    signal = np.linspace(0, 1, 256)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        return (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610) * 1e4 / PAPER_WHITE
    if transfer == HLG:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return scene**1.2 * 1000 / PAPER_WHITE
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
