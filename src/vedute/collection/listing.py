"""The photos in a folder, with what tells whether each has changed, and without opening any."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from vedute.errors import UsageError
from vedute.photos import takeout_names, xmp_names
from vedute.photos.walking import path_prefix, walk_as_text


class File(NamedTuple):
    """A photo's file. Paths are text here: making a Path costs as much as all the rest."""

    path: str  # under the folder as it was given
    key: bytes  # the absolute path, by which the catalog knows it
    stamp: str  # changes with the content; empty if the file cannot be reached
    sidecars: tuple[str, ...] = ()  # the paths of the XMP files that it has, the first in rank first
    beside: str = ""  # changes with those, and with Google Takeout's files


def key_range(path: Path) -> tuple[bytes, bytes]:
    """The keys of all files under a folder lie between these two, and start with the first."""
    base = os.fsencode(path.resolve()).rstrip(os.fsencode(os.sep))
    return base + os.fsencode(os.sep), base + bytes([ord(os.sep) + 1])


def split_key(key: bytes) -> tuple[bytes, bytes]:
    """The folder, with a separator at its end, and the name."""
    cut = key.rfind(os.sep.encode()) + 1
    return key[:cut], key[cut:]


def stamp_of(path: str) -> str:
    """With the time of the last change of status, since some editors keep the size and put the date back."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns};"


def list_files(folder: Path) -> list[File]:
    """In the order of `walk`, and without their companions."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder" if folder.exists() else f"there is no folder {folder}")
    start, base = len(path_prefix(folder)), key_range(folder)[0]
    return [File(path, base + os.fsencode(path[start:]), stamp_of(path)) for path in walk_as_text([folder])]


def with_companions(files: Iterable[File]) -> Iterator[File]:
    """The same files with their `sidecars` and `beside`."""
    companions = cache(_companions)
    for path, key, stamp, _, _ in files:
        parent, separator, name = path.rpartition(os.sep)
        xmp, takeout = companions(parent + separator)
        sidecars = _among(parent + separator, xmp_names(name), xmp) if xmp else ()
        records = _among(parent + separator, takeout_names(name), takeout) if takeout else ()
        yield File(path, key, stamp, sidecars, "".join(map(stamp_of, records + sidecars)))


def _companions(folder: str) -> tuple[set[str], set[str]]:
    """The names of a folder's XMP and JSON files: one listing is far cheaper than asking for each possible name."""
    names = []
    with suppress(OSError):
        names = os.listdir(folder or os.curdir)  # noqa: PTH208
    xmp = {name for name in names if name.endswith((".xmp", ".XMP"))}
    return xmp, {name for name in names if name.endswith(".json")}


def _among(folder: str, names: list[str], present: Collection[str]) -> tuple[str, ...]:
    return tuple(folder + name for name in names if name in present)
