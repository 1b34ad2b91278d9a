"""A camera's RAW file, by the preview that the camera put in it."""

import io
from typing import BinaryIO

import rawpy
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from vedute.errors import PhotoError
from vedute.photos.formats import HEADER_BYTES, Opened, Tags
from vedute.photos.metadata import exif_directories

ORIENTATION_OF_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)  # LibRaw's flip to EXIF's orientation
MAX_DEVELOPED_PIXELS = 120_000_000


def open_raw(file: BinaryIO) -> Opened | None:
    """None if LibRaw does not know the file."""
    file.seek(0)
    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(file)
        except rawpy.LibRawError:
            return None
        sizes = raw.sizes
        return Opened(_preview(raw), (sizes.width, sizes.height), ORIENTATION_OF_FLIP[sizes.flip & 7], _tags(file))


def _preview(raw: rawpy.RawPy) -> Image.Image:
    """It lies as the sensor does."""
    try:
        preview = raw.extract_thumb()
    except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
        # Some phones write a DNG without a preview.
        if raw.sizes.width * raw.sizes.height > MAX_DEVELOPED_PIXELS:
            raise PhotoError("too large for a RAW file without a preview") from None
        return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0))
    return JpegImageFile(io.BytesIO(preview.data)) if isinstance(preview.data, bytes) else Image.fromarray(preview.data)


def _tags(file: BinaryIO) -> tuple[Tags, Tags] | None:
    """The EXIF and GPS directories. None for RAF, which keeps them in its preview."""
    file.seek(0)
    head = file.read(HEADER_BYTES)
    if head[4:8] == b"ftyp":  # CR3 has each directory as a TIFF file in a box.
        return _directory(head.partition(b"CMT2")[2]), _directory(head.partition(b"CMT4")[2])
    if head[:2] not in (b"II", b"MM"):
        return None
    exif = Image.Exif()
    # ORF and RW2 are TIFF but for the magic number.
    exif.load((b"II*\0" if head[:2] == b"II" else b"MM\0*") + head[4:] + file.read())
    return exif_directories(exif)


def _directory(tiff: bytes) -> Tags:
    exif = Image.Exif()
    exif.load(tiff)
    return dict(exif)
