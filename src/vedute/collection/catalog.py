"""What is known of a user's own photos. One catalog serves all folders, so that a photo is described only once."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from vedute.collection.criteria import Criteria, decode_sightings
from vedute.collection.examining import Finding, Known, NewPhoto, decode_place, examine
from vedute.collection.listing import File, key_range, list_files, split_key, with_companions
from vedute.errors import StoreError
from vedute.features.neural import LOCAL_VERSION
from vedute.files import cache_folder
from vedute.gallery.store import Store
from vedute.models import REVISIONS
from vedute.parallel import ordered_map
from vedute.photos import xmp_names
from vedute.recognition import Candidate

T = TypeVar("T")
Progress = Callable[[int, int], None]
Errors = list[tuple[File, str]]  # the files that cannot be read, each with the cause

COMMIT_SECONDS = 1.0  # the most work that a killed run loses
GRACE_SECONDS = 30 * 86400  # for which a missing file is remembered: its drive may come back, or it may have moved
KEPT_CRITERIA = 6
TABLES = (
    """CREATE TABLE files (key BLOB PRIMARY KEY, stamp TEXT NOT NULL, beside TEXT NOT NULL,
        photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE, place TEXT NOT NULL, taken TEXT, missing_since REAL)
        WITHOUT ROWID""",
    "CREATE INDEX files_by_photo ON files (photo)",
    "CREATE TABLE sizes (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, width INTEGER, height INTEGER)",
    "CREATE TABLE criteria (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, used REAL)",
    """CREATE TABLE verdicts (photo INTEGER REFERENCES photos ON DELETE CASCADE, criteria INTEGER, place TEXT,
        sightings TEXT NOT NULL, PRIMARY KEY (photo, criteria, place)) WITHOUT ROWID""",
    # See `memory`.
    "CREATE TABLE sidecars (key BLOB PRIMARY KEY, written TEXT NOT NULL, state TEXT, outcome TEXT) WITHOUT ROWID",
)


@dataclass(frozen=True, slots=True)
class Entry:
    """A readable photo in a folder. Copies of one file share an `id`, which `Catalog.thumbnail` takes."""

    file: File
    id: int
    position: tuple[float, float] | None
    taken: datetime | None
    sightings: tuple[Candidate, ...]

    @property
    def path(self) -> str:
        return self.file.path


@dataclass(frozen=True)
class Scan:
    """A folder as it is now, in the order of `walk`. `described` counts the photos that the models had to look at."""

    entries: list[Entry]
    errors: Errors
    described: int


@dataclass(frozen=True)
class Contents:
    """The id of each readable photo in a folder, by its path."""

    ids: dict[str, int]
    errors: Errors


class Catalog:
    """It lies in the cache folder, and may be opened by several processes at once."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @staticmethod
    def default_folder() -> Path:
        return cache_folder() / "catalog"

    @classmethod
    def open(cls, folder: str | os.PathLike[str] | None = None) -> Self:
        """Open the catalog, or start it."""
        folder = Path(folder or cls.default_folder())
        describer = json.dumps(REVISIONS)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)  # It holds thumbnails and positions.
            settings: dict[str, str | int] = {"method": "neural", "describer": describer, "local": LOCAL_VERSION}
            store = Store.open(folder, "catalog", settings, TABLES)
        except (OSError, StoreError) as error:
            cause = f"cannot make {folder}: {error.strerror}" if isinstance(error, OSError) else error
            raise StoreError(f"{cause}. This is the catalog: VEDUTE_CACHE names another folder for it") from error
        if store.get("describer") != describer:
            with store.writing():
                store.delete([photo for (photo,) in store.query("SELECT id FROM photos")])
                store.set("describer", describer)
        if store.get("local") != LOCAL_VERSION:  # The vectors still hold. A photo is decoded if its patches are needed.
            with store.writing():
                store.query("UPDATE details SET local = x''")
                store.set("local", LOCAL_VERSION)
        return cls(store)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def thumbnail(self, id: int) -> bytes | None:
        """A photo at 160 pixels, without metadata, as `vedute.photos.PICTURE_MIME`."""
        return self.store.picture(id)

    def scan(
        self, folder: str | os.PathLike[str], criteria: Criteria | None = None, progress: Progress = lambda *_: None
    ) -> Scan:
        """Bring a folder's photos up to date. Without `criteria` none is recognised, and no entry has sightings."""
        folder = Path(folder)
        files = list(with_companions(list_files(folder)))
        criteria_id = self._criteria_id(criteria.key()) if criteria else 0
        known = self._recall(folder, files, criteria_id)
        due = [file for file in files if not _is_current(file, known.get(file.key), bool(criteria))]
        errors, described = self._examine(due, known, criteria, criteria_id, progress)
        return Scan([_entry(*pair) for pair in self._settle(files, known, errors, bool(due))], errors, described)

    def contents(self, folder: str | os.PathLike[str], progress: Progress = lambda *_: None) -> Contents:
        """As `scan`, for those who need only the pictures: it looks at no sidecar of an unchanged photo."""
        files = list_files(Path(folder))
        known = self._recall(Path(folder), files, 0)
        due = list(with_companions(file for file in files if not _is_unchanged(file, known.get(file.key))))
        errors, _ = self._examine(due, known, None, 0, progress)
        return Contents({file.path: row.photo for file, row in self._settle(files, known, errors, bool(due))}, errors)

    def insert(self, new: NewPhoto) -> int:
        """Keep a described photo, within `Store.writing`, and return its id."""
        if (copy := self.store.find(new.digest)) is not None:
            return copy
        photo = self.store.insert(new.digest, "", new.description, new.thumbnail)
        self.store.query("INSERT INTO sizes VALUES (?, ?, ?)", [photo, *new.size])
        return photo

    def note_own_write(self, file: File, before: str, after: str) -> None:
        """Take a sidecar's new stamp as known, within `Store.writing`: our tags change no position and no time."""
        sql = "UPDATE files SET beside = iif(?1 = '', beside || ?2, replace(beside, ?1, ?2)) WHERE key = ?3"
        self.store.query(sql, [before, after, file.key])

    def _criteria_id(self, key: str) -> int:
        newest = self.store.query("SELECT id, key FROM criteria ORDER BY used DESC LIMIT 1")
        if newest and newest[0][1] == key:
            return int(newest[0][0])
        with self.store.writing():
            sql = "INSERT INTO criteria (key, used) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET used = ?2 RETURNING id"
            id: int = self.store.value(sql, [key, time.time()])
            surplus = f"SELECT id FROM criteria ORDER BY used DESC LIMIT -1 OFFSET {KEPT_CRITERIA}"
            if self.store.query(f"DELETE FROM criteria WHERE id IN ({surplus}) RETURNING id"):
                self.store.query("DELETE FROM verdicts WHERE criteria NOT IN (SELECT id FROM criteria)")
        return id

    def _recall(self, folder: Path, files: list[File], criteria_id: int) -> dict[bytes, Known]:
        known = self._known(folder, criteria_id)
        moved = self._follow_moves([file for file in files if file.key not in known])
        return self._known(folder, criteria_id) if moved else known

    def _known(self, folder: Path, criteria_id: int) -> dict[bytes, Known]:
        sql = """SELECT key, stamp, beside, f.photo, f.place, taken, missing_since, sightings FROM files f
            LEFT JOIN verdicts v ON v.photo = f.photo AND criteria = ? AND v.place = f.place
            WHERE key >= ? AND key < ?"""
        return {row[0]: Known._make(row[1:]) for row in self.store.query(sql, [criteria_id, *key_range(folder)])}

    def _follow_moves(self, unknown: list[File]) -> bool:
        """A folder that is moved, or mounted elsewhere, keeps its files' names and stamps: they need not be read."""
        stamps = json.dumps([file.stamp for file in unknown])
        sql = "SELECT key, stamp FROM files WHERE stamp IN (SELECT value FROM json_each(?))"
        rows = self.store.query(sql, [stamps]) if unknown else []
        gone = {(split_key(key)[1], stamp): key for key, stamp in rows if not os.path.lexists(key)}
        moves = [(old, file.key) for file in unknown if (old := gone.pop((split_key(file.key)[1], file.stamp), None))]
        if moves:
            with self.store.writing():
                for old, new in moves:
                    self._move(old, new)
        return bool(moves)

    def _move(self, old: bytes, new: bytes) -> None:
        self.store.query("UPDATE OR REPLACE files SET key = ?, missing_since = NULL WHERE key = ?", [new, old])
        (source, name), target = split_key(old), split_key(new)[0]
        for sidecar in map(os.fsencode, xmp_names(os.fsdecode(name))):
            self.store.query(
                "UPDATE OR REPLACE sidecars SET key = ? WHERE key = ?", [target + sidecar, source + sidecar]
            )

    def _examine(
        self,
        due: list[File],
        known: dict[bytes, Known],
        criteria: Criteria | None,
        criteria_id: int,
        progress: Progress,
    ) -> tuple[Errors, int]:
        """Brings the store and `known` up to date. Returns the errors, and how many photos were described."""
        errors: Errors = []
        described = done = 0
        if tasks := [(file, known.get(file.key)) for file in due]:
            progress(0, len(tasks))
            for batch in timed_batches(ordered_map(partial(examine, self.store, criteria, criteria_id), tasks)):
                with self.store.writing():
                    known.update((found.file.key, self._keep(found, criteria_id)) for found in batch if not found.error)
                errors += [(found.file, found.error) for found in batch if found.error]
                described += sum(isinstance(found.photo, NewPhoto) for found in batch)
                progress(done := done + len(batch), len(tasks))
        return errors, described

    def _keep(self, found: Finding, criteria_id: int) -> Known:
        photo = found.photo if isinstance(found.photo, int) else self.insert(found.photo)
        row = Known(found.file.stamp, found.file.beside, photo, found.place, found.taken, None, found.sightings)
        self.store.query("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", [found.file.key, *row[:-1]])
        if found.sightings is not None:
            sql = "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?)"
            self.store.query(sql, [photo, criteria_id, found.place, found.sightings])
        return row

    def _settle(
        self, files: list[File], known: dict[bytes, Known], errors: Errors, changed: bool
    ) -> Iterator[tuple[File, Known]]:
        """Yields the readable files. The rest of `known` counts as missing."""
        failed = {file.key for file, _ in errors}
        yield from ((file, known.pop(file.key)) for file in files if file.key not in failed)
        if len(failed) < len(files) and (known or changed):  # A folder without a photo may be a bare mount point.
            self._forget(known)

    def _forget(self, missing: dict[bytes, Known]) -> None:
        now = time.time()
        with self.store.writing():
            for key, row in missing.items():
                if row.missing_since is None:
                    self.store.query("UPDATE files SET missing_since = ? WHERE key = ?", [now, key])
                elif now - row.missing_since > GRACE_SECONDS:
                    self.store.query("DELETE FROM files WHERE key = ?", [key])
            unused = self.store.query("SELECT id FROM photos WHERE id NOT IN (SELECT photo FROM files)")
            self.store.delete(photo for (photo,) in unused)


def _is_unchanged(file: File, row: Known | None) -> bool:
    return row is not None and row.stamp == file.stamp and row.missing_since is None


def _is_current(file: File, row: Known | None, judged: bool) -> bool:
    if row is None or (judged and row.sightings is None):
        return False
    return row.beside == file.beside and _is_unchanged(file, row)


def _entry(file: File, row: Known) -> Entry:
    taken = datetime.fromisoformat(row.taken) if row.taken else None
    return Entry(file, row.photo, decode_place(row.place), taken, decode_sightings(row.sightings))


def timed_batches(items: Iterable[T]) -> Iterator[list[T]]:
    """What has come in each `COMMIT_SECONDS`."""
    batch, start = [], time.monotonic()
    for item in items:
        batch.append(item)
        if time.monotonic() - start >= COMMIT_SECONDS:
            yield batch
            batch, start = [], time.monotonic()
    if batch:
        yield batch
