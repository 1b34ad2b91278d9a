"""A gallery's pictures and labels as plain files, which adding takes back."""

import os
from collections.abc import Iterable
from pathlib import Path

from vedute.errors import StoreError, UsageError
from vedute.files import replacing
from vedute.gallery.labels import EXPORT_FILE
from vedute.gallery.store import Store
from vedute.photos import PICTURE_SUFFIX
from vedute.tables import TableWriter

HEADER = ("file", "landmark", "city", "country", "lat", "lon", "vedute_origin", "vedute_digest")
_ROW = """SELECT slug, name, city, country, lat, lon, origin, digest, picture FROM photos p
    JOIN landmarks l ON l.id = landmark JOIN details ON photo = p.id WHERE p.id = ? AND picture IS NOT NULL"""


def export(store: Store, photos: Iterable[int], folder: Path, durable: bool = False) -> int:
    """Write these photos into a new or empty folder, and count them. `durable` waits until they are on the disk."""
    written = 0
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise UsageError(f"{folder} is not an empty folder: export to a new one")
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(folder / EXPORT_FILE) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
            table = TableWriter(file, HEADER)
            for photo in photos:
                for slug, *label, origin, digest, picture in store.query(_ROW, [photo]):
                    name = f"{slug[:60]}/{digest.hex()[:16]}{PICTURE_SUFFIX}"
                    _write(folder / name, picture, durable)
                    table.write([name, *label, origin, digest.hex()])
                    written += 1
    except OSError as error:
        raise StoreError(f"cannot write to {folder}: {error.strerror}") from error
    return written


def _write(path: Path, content: bytes, durable: bool) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(content)
        if durable:
            file.flush()
            os.fsync(file.fileno())
