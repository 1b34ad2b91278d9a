"""Finds the photos under some paths."""

import os
from collections.abc import Iterable, Iterator, Set
from operator import attrgetter
from pathlib import Path

STORE_FILE = "vedute.sqlite"
RAW_SUFFIXES = frozenset({".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"})
PHOTO_SUFFIXES = RAW_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif"),
    *(".tif", ".tiff", ".heic", ".heif", ".hif", ".gif", ".bmp"),
}
# Where NAS systems, Windows, macOS and Linux keep thumbnails, snapshots and deleted files. In lower case.
SYSTEM_FOLDERS = frozenset(
    {"@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "$recycle.bin"}
    | {"system volume information", "__macosx", "lost+found"}
)


def walk(paths: Iterable[str | os.PathLike[str]], suffixes: Set[str] = PHOTO_SUFFIXES) -> Iterator[Path]:
    """Yield the photos under `paths`, depth first and by name, following links and visiting each folder once.

    What ought to be a photo or a folder but cannot be read is yielded too, so that `read_photo` can name the cause.
    """
    visited: set[tuple[int, int]] = set()
    for given in paths:
        # Path("") would mean the current folder, and Path.is_dir raises where access is denied.
        if os.path.isdir(given):  # noqa: PTH112
            yield from _walk_folder(Path(given), suffixes, visited)
        else:
            yield Path(given)


def _walk_folder(root: Path, suffixes: Set[str], visited: set[tuple[int, int]]) -> Iterator[Path]:
    pending = [(root, True)]
    while pending:
        path, is_folder = pending.pop()
        if not is_folder:
            yield path
            continue
        try:
            status = path.stat()
            identity = (status.st_dev, status.st_ino)
            if status.st_ino and identity in visited:  # Some network drives give every folder the inode 0.
                continue
            visited.add(identity)
            with os.scandir(path) as listing:
                entries = sorted(listing, key=attrgetter("name"), reverse=True)
        except OSError:
            yield path
            continue
        if path is root or all(entry.name != STORE_FILE for entry in entries):
            pending.extend(_wanted(path, entries, suffixes))


def _wanted(folder: Path, entries: list[os.DirEntry[str]], suffixes: Set[str]) -> Iterator[tuple[Path, bool]]:
    for entry in entries:
        name = entry.name.lower()
        if name.startswith(".") or name in SYSTEM_FOLDERS:
            continue
        try:
            is_folder = entry.is_dir()
        except OSError:  # A link to itself, or into a folder that we may not enter.
            is_folder = False
        if is_folder or name[name.rfind(".") :] in suffixes:
            yield folder / entry.name, is_folder
