"""Removing references, by way of the trash."""

import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from vedute.errors import StoreError, UsageError
from vedute.files import sync
from vedute.gallery import landmarks
from vedute.gallery.adding import digest_of
from vedute.gallery.exporting import export
from vedute.gallery.labels import printable
from vedute.gallery.store import Store
from vedute.photos import walk

_AMONG = "FROM photos WHERE id IN (SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class Removal:
    """How many photos were removed, and the export that holds them."""

    photos: int
    trash: Path


def remove(store: Store, choose: Callable[[], Iterable[int]]) -> Removal:
    """Remove the photos that `choose` names once no other writer can change them."""
    trash = store.folder / "trash" / datetime.now().strftime("%Y-%m-%d-%H%M%S-%f")
    ids: list[int] = []
    try:
        with store.writing():
            ids = sorted(set(choose()))
            rows = [row for (row,) in store.query(f"SELECT DISTINCT landmark {_AMONG}", [json.dumps(ids)])]
            _put_in_trash(store, ids, trash)
            store.delete(ids)
            landmarks.drop_empty(store, rows)
    except BaseException:
        # Ctrl-C can also come just after the commit, and then the trash holds the only copy.
        with suppress(StoreError):
            if ids and store.value(f"SELECT count(*) {_AMONG}", [json.dumps(ids)]) == len(ids):
                shutil.rmtree(trash, ignore_errors=True)
        raise
    return Removal(len(ids), trash)


def _put_in_trash(store: Store, ids: list[int], folder: Path) -> None:
    """The export appears whole or not at all, and is on the disk before anything is deleted."""
    draft = folder.with_name(".vedute-draft")
    shutil.rmtree(draft, ignore_errors=True)  # We hold the store's lock, so only a killed process can have left one.
    export(store, ids, draft)
    try:
        for path in (*draft.rglob("*"), draft):
            sync(path)
        draft.rename(folder)
        sync(folder.parent)
        sync(store.folder)
    except OSError as error:
        raise StoreError(f"cannot write to {folder}: {error.strerror}") from error


def matching(store: Store, photo: str | os.PathLike[str] | int) -> list[int]:
    """A file is known by its content or, once it is gone or edited, by the path that it was added by.

    A folder stands for the photos in it, and for those that were added from it.
    """
    if isinstance(photo, str | os.PathLike):
        found = _at(store, Path(photo)) if os.fspath(photo) else []
    else:
        found = [id for (id,) in store.query(f"SELECT id {_AMONG}", [json.dumps([int(photo)])])]
    if not found:
        raise UsageError(f"the gallery has no photo {photo}")
    return found


def _at(store: Store, path: Path) -> list[int]:
    found = []
    for file in walk([path]):
        with suppress(OSError):
            found.append(store.find(digest_of(file)))
    if any(found) and not path.is_dir():
        return [id for id in found if id]
    for origin in {printable(str(path)), printable(str(path.absolute()))}:
        same = store.query("SELECT id FROM photos WHERE origin = ?", [origin])
        if len(same) > 1:
            raise UsageError(f"{len(same)} photos were added as {path}: export the gallery, and name the one's picture")
        sql = "SELECT id FROM photos WHERE origin > ? AND origin < ?"
        found += [id for (id,) in same + store.query(sql, [origin + os.sep, origin + chr(ord(os.sep) + 1)])]
    return [id for id in found if id]
