"""One reader for paths, bytes, images and arrays."""

import errno
import io
import math
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile

from vedute.errors import MissingExtraError, PhotoError
from vedute.photos.colour import from_array, to_eight_bits, to_srgb
from vedute.photos.formats import Opened, open_image
from vedute.photos.jpeg import MAX_PIXELS, decode_jpeg
from vedute.photos.metadata import Facts, exif_directories, place_and_time
from vedute.photos.quiet import quietly

Source = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_WHOLE_PIXELS = 150_000_000  # for formats that cannot be decoded at reduced scale: 4 bytes each
LARGE_PIXELS = 30_000_000  # Larger images are held whole by one thread at a time, so memory does not grow with cores.
LONGEST = 32  # times `side`: a longer panorama is reduced further, below `side` in height
UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_one_large_image = threading.Lock()


@dataclass(frozen=True)
class Photo:
    """A decoded photo."""

    image: Image.Image  # upright, sRGB, mode "RGB", at reduced scale
    size: tuple[int, int]  # width and height of the upright original
    position: tuple[float, float] | None = None  # latitude and longitude of the camera
    taken: datetime | None = None  # without a zone: the camera's clock, or UTC from Google Takeout


def read_photo(source: Source, side: int = 224, max_pixels: int = MAX_PIXELS) -> Photo:
    """Decode at the cheapest scale that leaves both sides at least `side` pixels. Raises only PhotoError."""
    with opening(source) as opened:
        path = Path(source) if isinstance(source, str | os.PathLike) else None
        return _read(opened, path, side, max_pixels, borrowed=opened.image is source)


def read_place_and_time(path: Path) -> Facts:
    """A photo's `position` and `taken`, without decoding it. Raises only PhotoError."""
    with opening(path) as opened:
        return _place_and_time(opened, path)


@contextmanager
def opening(source: Source) -> Iterator[Opened]:
    """Open a source without decoding it. Any failure, in the body too, becomes a PhotoError."""
    try:
        with quietly(), _open(source) as opened:
            yield opened
    except PhotoError:
        raise
    except Exception as error:  # Decoders raise nearly every type on damaged input.
        raise PhotoError(_cause(error)) from error


@contextmanager
def _open(source: Source) -> Iterator[Opened]:
    if isinstance(source, np.ndarray):
        source = from_array(source)
    if isinstance(source, Image.Image):
        yield Opened(source, source.size, orientation=1 if source.format == "TIFF" else None)
    elif isinstance(source, bytes | bytearray | memoryview):
        yield open_image(io.BytesIO(source))
    elif isinstance(source, str | os.PathLike):
        path = Path(source)
        _check_is_file(path)
        with path.open("rb") as file:
            yield open_image(file)
    else:
        raise PhotoError(f"a photo is a path, bytes, a PIL image or an array, not {type(source).__name__}")


def _check_is_file(path: Path) -> None:
    """Opening a named pipe would block for ever."""
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        raise PhotoError("a link to a file that is missing" if path.is_symlink() else "no such file") from None
    if stat.S_ISDIR(mode):
        os.scandir(path).close()  # `walk` yields a folder that it cannot list: this raises the cause.
        raise PhotoError("a folder, not a photo")
    if not stat.S_ISREG(mode):
        raise PhotoError("not a regular file")


def _cause(error: Exception) -> str:
    if isinstance(error, MissingExtraError):
        return f"a HEIC photo; {error}"
    if isinstance(error, Image.DecompressionBombError):
        return f"too large: the limit is {MAX_PIXELS / 1e6:g} megapixels for JPEG, else {MAX_WHOLE_PIXELS / 1e6:g}"
    if isinstance(error, MemoryError):
        return "too large to hold in memory"
    if isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:  # EINVAL: a seek to a bad offset
        return error.strerror.lower()
    detail = " ".join(str(error).split()) or type(error).__name__
    return "the file is cut off" if "truncated" in detail.lower() else f"the file is damaged or cut off ({detail})"


def _read(opened: Opened, path: Path | None, side: int, max_pixels: int, borrowed: bool) -> Photo:
    """A `borrowed` image is the caller's, and is left as it is."""
    source = opened.image
    for size in (opened.size, source.size):
        _check_size(size, max_pixels)
    position, taken = _place_and_time(opened, path)
    image = _reduced(source, side) if borrowed else _decoded(source, side)
    image = to_srgb(image, source.info.get("icc_profile"), opened.code_points)
    orientation, size = opened.orientation, opened.size
    with suppress(Exception):  # Viewers show a photo whose EXIF is damaged.
        orientation = orientation or int(_exif(source).get(ExifTags.Base.Orientation, 1))
    if orientation in UPRIGHT:
        image = image.transpose(UPRIGHT[orientation])
        size = (size[1], size[0]) if orientation >= 5 else size
    # A plain copy holds no file and no metadata, so that reading it again does not turn or convert it again.
    image = image.copy()
    image.info = {}
    return Photo(image, size, position, taken)


def _place_and_time(opened: Opened, path: Path | None) -> Facts:
    image, tags = opened.image, opened.tags
    with suppress(Exception):
        tags = tags or exif_directories(_exif(image))
    return place_and_time(tags or ({}, {}), image.info.get("xmp"), path)


def _exif(image: Image.Image) -> Image.Exif:
    """Without the PNG plugin's search for it, which decodes the image: `open_image` has done that search."""
    return Image.Image.getexif(image)


def _check_size(size: tuple[int, int], limit: int) -> None:
    if not all(size):
        raise PhotoError("the image has no pixels")
    if size[0] * size[1] > limit:
        raise PhotoError(f"too large: {size[0]} x {size[1]} pixels, and the limit is {limit / 1e6:g} megapixels")


def _decoded(image: Image.Image, side: int) -> Image.Image:
    scale = max(min(image.size) / side, max(image.size) / (LONGEST * side), 1)
    wanted = (max(1, round(image.width / scale)), max(1, round(image.height / scale)))
    if isinstance(image, JpegImageFile):
        # libjpeg keeps all coefficients of a progressive file, at any scale.
        with _one_large_image if image.info.get("progressive") and _is_large(image) else nullcontext():
            return _reduced(decode_jpeg(image, wanted), side)
    image.draft(None, wanted)  # A HEIC file's own thumbnail, if that is large enough.
    with _holding(image):
        return _reduced(image, side)


def _holding(image: Image.Image) -> AbstractContextManager[object]:
    """The right to decode an image at full scale."""
    _check_size(image.size, MAX_WHOLE_PIXELS)
    return _one_large_image if _is_large(image) else nullcontext()


def _is_large(image: Image.Image) -> bool:
    return image.width * image.height > LARGE_PIXELS


def _reduced(image: Image.Image, side: int) -> Image.Image:
    image.load()
    image = to_eight_bits(image)
    factor = max(min(image.size) // side, math.ceil(max(image.size) / (LONGEST * side)))
    return image.reduce(factor) if factor > 1 else image
