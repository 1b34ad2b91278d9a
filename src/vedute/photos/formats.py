"""Tells a photo's format from its first bytes, and opens it without decoding.

Pillow's plugins are called directly. `Image.open` would try formats that are no photos.
"""

import importlib
import re
import struct
from dataclasses import dataclass
from typing import BinaryIO

from PIL import ExifTags, Image

from vedute.errors import PhotoError, import_extra
from vedute.photos.jpeg import open_jpeg

Tags = dict[int, object]

PLUGINS = {
    "Jpeg": re.compile(rb"\xff\xd8\xff"),
    "Png": re.compile(rb"\x89PNG"),
    "WebP": re.compile(rb"RIFF....WEBP", re.DOTALL),
    "Tiff": re.compile(rb"II[*+]\0|MM\0[*+]"),
    "Avif": re.compile(rb"....ftyp(avi[fs]|m[is]f1(....){1,6}avi[fs])", re.DOTALL),
    "Gif": re.compile(rb"GIF8[79]a"),
    "Bmp": re.compile(rb"BM.{12}[\x0c-\x7c]\0\0\0", re.DOTALL),
}
HEIC = re.compile(rb"....ftyp(he[iv][cxms]|m[is]f1)", re.DOTALL)
RAW = re.compile(rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|....ftypcrx ", re.DOTALL)
HEADER_BYTES = 1 << 16
MAX_PNG_CHUNKS = 100_000
PNG_XMP = b"XML:com.adobe.xmp\0\0\0\0\0"


@dataclass(frozen=True)
class Opened:
    """An image that may not be decoded yet, and what its container says of it."""

    image: Image.Image
    size: tuple[int, int]  # of the original as stored, which a RAW file's preview may be smaller than
    orientation: int | None = None  # as in EXIF; None leaves it to the image's own metadata
    tags: tuple[Tags, Tags] | None = None  # the EXIF and GPS directories; None likewise
    code_points: tuple[int, int] | None = None  # colour primaries and transfer function


def open_image(file: BinaryIO) -> Opened:
    """Open a seekable file of any photo format."""
    head = file.read(64)
    file.seek(0)
    if not head:
        raise PhotoError("the file is empty")
    name = next((name for name, signature in PLUGINS.items() if signature.match(head)), None)
    if RAW.match(head) or (name == "Tiff" and _may_be_raw(file)):
        from vedute.photos.raw import open_raw

        if opened := open_raw(file):
            return opened
        if RAW.match(head):
            raise PhotoError("a RAW file that is cut off, damaged or from an unknown camera")
    file.seek(0)
    if name:
        code_points = _avif_code_points(file) if name == "Avif" else None
        plugin = getattr(importlib.import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
        image = open_jpeg(file) if name == "Jpeg" else plugin(file)
        if name == "Png":
            image.info |= _late_png_metadata(file)
        # Pillow turns a TIFF upright as it loads.
        return Opened(image, image.size, orientation=1 if name == "Tiff" else None, code_points=code_points)
    if HEIC.match(head):
        return _open_heic(file)
    raise PhotoError("not a photo in a known format")


def _open_heic(file: BinaryIO) -> Opened:
    has_rotation = re.search(rb"\0\0\0\x09(irot|imir)", file.read(HEADER_BYTES))
    file.seek(0)
    image = import_extra("pillow_heif", "heic").HeifImageFile(file)
    space = image.info.get("nclx_profile")
    code_points = (space["color_primaries"], space["transfer_characteristics"]) if space else None
    # libheif applies the container's rotation, which EXIF only repeats. Some camera apps write EXIF's alone; it still
    # holds if the image lies as EXIF describes it, and not if a converter has turned the pixels.
    orientation = 1
    if not has_rotation and image.info.get("original_orientation"):
        exif = image.getexif().get_ifd(ExifTags.IFD.Exif)
        if (exif.get(ExifTags.Base.ExifImageWidth), exif.get(ExifTags.Base.ExifImageHeight)) == image.size:
            orientation = image.info["original_orientation"]
    return Opened(image, image.size, orientation, code_points=code_points)


def _may_be_raw(file: BinaryIO) -> bool:
    """Most RAW formats are TIFF files whose first image is a thumbnail or has a maker's own compression."""
    tags, names = Image.Exif(), ExifTags.Base
    tags.load_from_fp(file)
    makers_own = names.SubIFDs in tags or tags.get(names.Compression) in (6, 32773, 65535)
    return names.DNGVersion in tags or (names.Make in tags and makers_own)


def _late_png_metadata(file: BinaryIO) -> dict[str, bytes]:
    """EXIF and XMP may lie behind the pixels, where Pillow gets only by decoding those."""
    found, position = {}, 8
    for _ in range(MAX_PNG_CHUNKS):
        file.seek(position)
        if len(header := file.read(8)) < 8 or header[4:] == b"IEND":
            break
        length, kind = struct.unpack(">I4s", header)
        if kind in (b"eXIf", b"iTXt"):
            content = file.read(min(length, 16 * HEADER_BYTES))
            if kind == b"eXIf":
                found["exif"] = content
            elif content.startswith(PNG_XMP):
                found["xmp"] = content.removeprefix(PNG_XMP)
        position += length + 12
    return found


def _avif_code_points(file: BinaryIO) -> tuple[int, int] | None:
    """Pillow does not pass on an AVIF file's `colr` box."""
    box = re.search(rb"colrnclx(....)", file.read(HEADER_BYTES), re.DOTALL)
    file.seek(0)
    return struct.unpack(">HH", box[1]) if box else None
