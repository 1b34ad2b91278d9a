"""Finds the photos under some paths."""

import os
from collections.abc import Iterable, Iterator, Set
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
    return map(Path, walk_as_text(paths, suffixes))


def walk_as_text(paths: Iterable[str | os.PathLike[str]], suffixes: Set[str] = PHOTO_SUFFIXES) -> Iterator[str]:
    """As `walk`, at a third of its cost, which lies in making each Path."""
    visited: set[tuple[int, int]] = set()
    for given in paths:
        # Path("") would mean the current folder, and Path.is_dir raises where access is denied.
        if os.path.isdir(given):  # noqa: PTH112
            yield from _walk_folder(str(Path(given)), suffixes, visited)
        else:
            yield os.fspath(given)


def _walk_folder(root: str, suffixes: Set[str], visited: set[tuple[int, int]]) -> Iterator[str]:
    pending = [(root, True)]
    while pending:
        path, is_folder = pending.pop()
        if not is_folder:
            yield path
            continue
        folder = Path(path)
        try:
            status = folder.stat()
            identity = (status.st_dev, status.st_ino)
            if status.st_ino and identity in visited:  # Some network drives give every folder the inode 0.
                continue
            visited.add(identity)
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            yield path
            continue
        if path is root or STORE_FILE not in entries:
            pending += sorted(_wanted(path_prefix(folder), entries, suffixes), reverse=True)


def path_prefix(folder: Path) -> str:
    """What the paths in a folder start with: nothing for the current one."""
    return str(folder / "x")[:-1]


def _wanted(prefix: str, entries: dict[str, os.DirEntry[str]], suffixes: Set[str]) -> Iterator[tuple[str, bool]]:
    for name, entry in entries.items():
        try:
            is_folder = entry.is_dir()
        except OSError:  # A link to itself, or into a folder that we may not enter.
            is_folder = False
        wanted = name.lower() not in SYSTEM_FOLDERS if is_folder else name[name.rfind(".") :].lower() in suffixes
        if wanted and not name.startswith("."):
            yield prefix + name, is_folder
