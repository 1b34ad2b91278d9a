"""The index file: arrays that are mapped, and checked against their CRCs a page at a time as they come into use.

Layout: the preamble; the body, which is a JSON header and then the arrays; one CRC-32 for each page of the body.
"""

import json
import math
import mmap
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vedute.errors import StoreError
from vedute.files import replacing
from vedute.index.layout import PAGE, PASSED, TOUCHED

MAGIC = b"VEDUTEBI"
VERSION = 1
PREAMBLE = struct.Struct("<8sQQQ32x")  # magic, version, bytes of header, bytes of body
ALIGNMENT = 64  # a cache line, and the widest vector register
TYPES = {"|b1", "|u1", "<f2", "<f4", "<i4", "<i8"}


def _padded(size: int) -> int:
    return size + -size % ALIGNMENT


def _pages(parts: list[memoryview]) -> Iterator[int]:
    """The CRC of each page of `parts` laid end to end."""
    crc = filled = 0
    for part in parts:
        while len(part):
            taken, part = part[: PAGE - filled], part[PAGE - filled :]
            crc, filled = zlib.crc32(taken, crc), filled + len(taken)
            if filled == PAGE:
                yield crc
                crc = filled = 0
    if filled:
        yield crc


def write(path: Path, settings: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    header = json.dumps({"settings": settings, "arrays": layout}).encode()
    contents = [header, *(np.ascontiguousarray(array).reshape(-1).view(np.uint8) for array in arrays.values())]
    body = [memoryview(part) for data in contents for part in (data, bytes(-len(data) % ALIGNMENT))]  # type: ignore[arg-type]
    try:
        with replacing(path) as draft, draft.open("wb") as file:
            file.write(PREAMBLE.pack(MAGIC, VERSION, len(header), sum(map(len, body))))
            file.writelines(body)
            file.write(np.fromiter(_pages(body), "<u4").tobytes())
    except OSError as error:
        raise StoreError(f"cannot write the index {path}: {error.strerror}") from error


class MappedFile:
    """An open index file. Nothing in `arrays` may be believed until `verify` has passed it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                preamble = file.read(PREAMBLE.size)
                if len(preamble) < PREAMBLE.size or not preamble.startswith(MAGIC):
                    raise StoreError(f"{path} is not a Vedute index, or is cut off")
                self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise StoreError(f"cannot read the index {path}: {error.strerror}") from error
        _, version, header_size, size = PREAMBLE.unpack(preamble)
        if version != VERSION:
            raise StoreError(f"{path} has index format {version}, and this release reads {VERSION}: build it again")
        pages = -(-size // PAGE)
        if len(self._map) != PREAMBLE.size + size + 4 * pages or header_size > size:
            raise self.damaged("it is cut off, or has grown")
        self._body = np.frombuffer(self._map, np.uint8, size, PREAMBLE.size)
        self._crcs = np.frombuffer(self._map, "<u4", pages, PREAMBLE.size + size)
        self.pages = np.zeros(pages, np.uint8)  # the state of each
        try:
            header = json.loads(self.verify(self._body[:header_size]).tobytes())
            self.settings: dict[str, Any] = header["settings"]
            self.arrays = dict(self._laid_out(header["arrays"], _padded(header_size)))
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise self.damaged("its header is malformed") from error

    def _laid_out(self, layout: dict[str, Any], start: int) -> Iterator[tuple[str, np.ndarray]]:
        for name, (dtype, shape) in layout.items():
            if dtype not in TYPES or min(shape) < 0:
                raise ValueError(name)
            size = np.dtype(dtype).itemsize * math.prod(shape)
            yield name, self._body[start : start + size].view(dtype).reshape(shape)
            start += _padded(size)

    def damaged(self, cause: str) -> StoreError:
        return StoreError(f"the index {self.path} is damaged ({cause}): build it again")

    def check_length(self) -> None:
        """Reading a mapped page that has since been cut off the file would kill the process."""
        if self._map.size() < len(self._map):
            raise self.damaged("it was cut off while in use")

    def offset(self, part: np.ndarray) -> int:
        """Where a slice of one of the arrays starts, in bytes from the first page."""
        return int(part.ctypes.data - self._body.ctypes.data)

    def verify(self, part: np.ndarray) -> np.ndarray:
        """Check the pages under `part`, a contiguous slice of one of the arrays, and return it."""
        start = self.offset(part)
        self._verify_pages(range(start // PAGE, -(-(start + part.nbytes) // PAGE)) if part.size else ())
        return part

    def verify_touched(self) -> None:
        """Check the pages that a kernel has marked."""
        self._verify_pages(np.flatnonzero(self.pages == TOUCHED).tolist())

    def _verify_pages(self, pages: Iterable[int]) -> None:
        self.check_length()
        states = self.pages.data
        for page in pages:
            if states[page] != PASSED:
                if zlib.crc32(self._body[page * PAGE : (page + 1) * PAGE].data) != self._crcs[page]:
                    raise self.damaged("a checksum differs")
                states[page] = PASSED
