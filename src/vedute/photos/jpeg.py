"""Decodes a JPEG at 1/2, 1/4 or 1/8 scale, reading no more of it than that scale needs."""

import io
import re
import threading
from typing import IO

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

MAX_PIXELS = 300_000_000
START_OF_SCAN = re.compile(rb"\xff\xda\0[\x08\x0a\x0c\x0e]")
END_OF_IMAGE = b"\xff\xd9"
LOOKAHEAD = bytes(16)  # what libjpeg reads past the last block

_pillows_limit = threading.Lock()


def open_jpeg(file: IO[bytes]) -> JpegImageFile:
    """Pillow's limit is for images that are decoded whole, and lies below a 200-megapixel phone's.

    The limit belongs to the whole process, so it is raised only while the header of such a file is read.
    """
    try:
        return JpegImageFile(file)
    except Image.DecompressionBombError:
        file.seek(0)
    with _pillows_limit:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS // 2  # It refuses from twice this.
        try:
            return JpegImageFile(file)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def decode_jpeg(image: JpegImageFile, size: tuple[int, int]) -> Image.Image:
    """Decode a freshly opened JPEG at the smallest scale that covers `size`."""
    file, first_scan = image.fp, image.fp.tell() if image.fp else 0
    assert file is not None
    image.draft(None, size)
    if image.info.get("progressive") and image.decoderconfig[0] == 8:
        image.fp = _block_means(file, first_scan, len(image.getbands()))
    try:
        image.load()
    except OSError:
        # A file that lacks only its end marker is whole. One that is cut off fails again.
        file.seek(0)
        image = open_jpeg(io.BytesIO(file.read() + LOOKAHEAD))
        image.draft(None, size)
        image.load()
    return image


def _block_means(file: IO[bytes], first_scan: int, channels: int) -> IO[bytes]:
    """A progressive JPEG up to its first scan of detail: at 1/8 scale a pixel is the mean of a block."""
    file.seek(0)
    data = file.read()
    end = data.find(END_OF_IMAGE, first_scan)
    seen: set[int] = set()
    for scan in START_OF_SCAN.finditer(data, max(0, first_scan - 16), max(0, end)):
        header = data[scan.end() : scan.end() + scan[0][-1] - 2]
        if header[-3] == 0:  # The scan starts at coefficient 0, the mean.
            seen.update(header[1:-3:2])
        elif len(seen) == channels:
            return io.BytesIO(data[: scan.start()] + END_OF_IMAGE)
    return file
