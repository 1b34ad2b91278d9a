"""Files that are replaced whole or not at all, and where the rebuildable ones are kept."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

DRAFTS = ".vedute-*.tmp"  # what a process that is killed within `replacing` leaves behind


def cache_folder() -> Path:
    """The folder for all that can be made again: converted models, catalogs."""
    return Path(os.environ.get("VEDUTE_CACHE") or platformdirs.user_cache_dir("vedute"))


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    if not path.is_dir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())
        return
    with suppress(OSError):  # Windows and some network drives cannot do this for a folder.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. On success it becomes `path`, with the old file's permissions."""
    draft = path.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    try:
        yield draft
        sync(draft)
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
