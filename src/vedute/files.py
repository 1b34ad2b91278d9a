"""Files that are replaced whole or not at all, and where the rebuildable ones are kept."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """The folder for all that can be made again: converted models, catalogs."""
    return Path(os.environ.get("VEDUTE_CACHE") or platformdirs.user_cache_dir("vedute"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. On success it becomes `path`, with the old file's permissions."""
    draft = path.with_name(f".vedute-{secrets.token_hex(6)}.tmp")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()
