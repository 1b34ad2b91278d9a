"""The keywords that a photo carries inside it."""

import re
import struct
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags

from vedute.photos.reading import opening
from vedute.photos.walking import RAW_SUFFIXES

PACKET = re.compile(rb"<x:xmpmeta.{0,1000000}?</x:xmpmeta>", re.DOTALL)
RAW_HEADER_BYTES = 4 << 20
TIFF_LONG = 4  # the type of a field of 4-byte values
IPTC_RESOURCE = 0x0404  # among Photoshop's image resources
IPTC_KEYWORD = b"\x1c\x02\x19"  # the start of data set 2:25


def embedded_keywords(path: Path) -> tuple[bytes | None, list[str]]:
    """The photo's XMP packet, and its IPTC keywords. Raises only PhotoError."""
    with opening(path) as opened:
        image = opened.image
        xmp = image.info.get("xmp")
        iptc = image.info.get("photoshop", {}).get(IPTC_RESOURCE, b"")
        if path.suffix.lower() in RAW_SUFFIXES or image.format == "TIFF":
            with path.open("rb") as file:
                head = file.read(RAW_HEADER_BYTES)
                # Each maker has its own place for the packet. It is made to be found by a scan.
                xmp = xmp or ((packet := PACKET.match(head, max(0, head.find(b"<x:xmpmeta")))) and packet[0])
                if head[:4] in (b"II*\0", b"MM\0*"):
                    xmp = _tiff_block(file, head, ExifTags.Base.XMLPacket) or xmp
                    iptc = _tiff_block(file, head, ExifTags.Base.IPTCNAA)
        return xmp.strip(b"\0 \r\n") if isinstance(xmp, bytes) else None, _iptc_keywords(iptc)


def _tiff_block(file: BinaryIO, head: bytes, wanted: int) -> bytes:
    """A field of the first directory, as bytes. Photoshop declares IPTC as numbers, of which Pillow keeps the first."""
    order = "<" if head.startswith(b"II") else ">"
    file.seek(struct.unpack_from(f"{order}I", head, 4)[0])
    (fields,) = struct.unpack(f"{order}H", file.read(2))
    for tag, kind, count, offset in struct.iter_unpack(f"{order}HHII", file.read(12 * fields)):
        if tag == wanted and (length := count * (4 if kind == TIFF_LONG else 1)) > 4:
            file.seek(offset)
            return file.read(min(length, RAW_HEADER_BYTES))
    return b""


def _iptc_keywords(block: bytes) -> list[str]:
    keywords, start = [], 0
    while block[start : start + 1] == b"\x1c":
        end = start + 5 + int.from_bytes(block[start + 3 : start + 5])
        if block.startswith(IPTC_KEYWORD, start):
            try:
                keywords.append(block[start + 5 : end].decode())
            except UnicodeDecodeError:  # IPTC is older than UTF-8.
                keywords.append(block[start + 5 : end].decode("cp1252", "replace"))
        start = end
    return keywords
