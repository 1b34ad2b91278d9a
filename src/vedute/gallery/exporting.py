"""A gallery's pictures and labels as plain files, which adding takes back."""

import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vedute.errors import StoreError, UsageError
from vedute.files import replacing
from vedute.gallery.labels import Entry
from vedute.gallery.landmarks import COLUMNS, landmark_of
from vedute.gallery.store import Store
from vedute.photos import PICTURE_SUFFIX
from vedute.tables import Row, TableWriter

EXPORT_FILE = "vedute-export.csv"
PICTURES = "pictures"
OWN_COLUMNS = ("vedute_id", "vedute_number", "vedute_origin", "vedute_digest")
HEADER = ("file", "landmark", "city", "country", "lat", "lon", *OWN_COLUMNS)
_ROW = f"""SELECT number, origin, digest, picture, {COLUMNS} FROM photos p
    JOIN landmarks l ON l.id = landmark JOIN details ON photo = p.id WHERE p.id = ? AND picture IS NOT NULL"""


def export(store: Store, photos: Iterable[int], folder: Path) -> int:
    """Write these photos into a new or empty folder, and count them.

    The pictures stay hidden until their labels are written, so that a broken export is never taken for sub-folders
    of landmarks.
    """
    draft = folder / f".vedute-{PICTURES}"
    try:
        is_new = not folder.exists()
        if not is_new and (not folder.is_dir() or any(folder.glob("[!.]*"))):
            raise UsageError(f"{folder} is not an empty folder: export to a new one")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            written = _write(store, photos, folder / EXPORT_FILE, draft)
            draft.rename(folder / PICTURES)
        except BaseException:
            shutil.rmtree(folder if is_new else draft, ignore_errors=True)
            with suppress(OSError):
                (folder / EXPORT_FILE).unlink()
            raise
    except OSError as error:
        raise StoreError(f"cannot write to {folder}: {error.strerror}") from error
    return written


def _write(store: Store, photos: Iterable[int], table_path: Path, pictures: Path) -> int:
    written = 0
    with replacing(table_path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        table = TableWriter(file, HEADER)
        for photo in photos:
            for number, origin, digest, picture, *columns in store.query(_ROW, [photo]):
                known, (city, country) = landmark_of(*columns), columns[3:5]
                name = f"{known.id[:60]}/{digest.hex()[:16]}{PICTURE_SUFFIX}"
                (pictures / name).parent.mkdir(exist_ok=True)
                (pictures / name).write_bytes(picture)
                # With the atlas's position, a twin is one again wherever it is added.
                place = (city or known.city, country or known.country, known.lat, known.lon)
                table.write([f"{PICTURES}/{name}", known.name, *place, known.id, number, origin, digest.hex()])
                written += 1
    return written


def restored(row: Row, entry: Entry) -> Entry:
    """An entry with what its row remembers of the gallery that exported it, unless a user made the row from a copy."""
    digest = row.cells.get("vedute_digest", "")
    if not re.fullmatch(r"[0-9a-f]{32}", digest) or digest[:16] not in row.required("file"):
        return entry
    number = row.whole_number("vedute_number") if "vedute_number" in row.cells else None
    label = replace(entry.label, number=number, id=row.cells.get("vedute_id"))
    return Entry(entry.photo, label, row.cells.get("vedute_origin", entry.origin), bytes.fromhex(digest))
