"""Converted models on disk: made once, under a lock, and made again if damaged."""

import zlib
from collections.abc import Callable
from pathlib import Path

from vedute.errors import ModelError
from vedute.files import cache_folder, replacing


def cached(name: str, make: Callable[[Path], bytes]) -> Path:
    """The cached file of this name. `make` gives its content, and may keep downloads in the folder that it is passed.

    The file's checksum is part of its name, so that one rename publishes both.
    """
    folder = cache_folder() / "models"
    if path := _intact(folder, name):
        return path
    from filelock import FileLock

    try:
        folder.mkdir(parents=True, exist_ok=True)
        # A singleton is re-entrant: making one file may need another.
        with FileLock(folder / "lock", is_singleton=True):
            if path := _intact(folder, name):
                return path
            for leftover in [*folder.glob(f"*-{name}"), *folder.glob(".*.tmp")]:
                leftover.unlink()
            content = make(folder)
            path = folder / f"{zlib.crc32(content):08x}-{name}"
            with replacing(path) as draft:
                draft.write_bytes(content)
            return path
    except OSError as error:
        raise ModelError(
            f"cannot keep models in {folder}: {error.strerror}. VEDUTE_CACHE names another folder"
        ) from error


def _intact(folder: Path, name: str) -> Path | None:
    for path in folder.glob(f"*-{name}"):
        checksum = 0
        try:
            with path.open("rb") as file:
                while chunk := file.read(1 << 20):
                    checksum = zlib.crc32(chunk, checksum)
        except OSError:  # Another process is replacing it.
            continue
        if path.name.startswith(f"{checksum:08x}"):
            return path
    return None
