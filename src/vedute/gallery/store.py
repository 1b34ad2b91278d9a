"""The SQLite file that is the one source of truth of a gallery or a catalog."""

import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vedute.errors import StoreError
from vedute.features.description import Description
from vedute.photos.walking import STORE_FILE, SYSTEM_FOLDERS

FORMAT = 1
DERIVED = "derived"
APPLICATION_ID = int.from_bytes(b"VEDU")
PATIENCE = 60  # seconds to wait for another process's transaction
GLANCE = 0.2  # seconds of that to wait inside SQLite, which is deaf to Ctrl-C
CHUNK = 2048  # vectors to a read: a reader keeps writers waiting for no longer than this takes

# Small rows, vectors and pictures lie in separate tables, so that a scan of one reads none of the others.
SCHEMA = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value)",
    """CREATE TABLE photos (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE, picture_digest BLOB,
        origin TEXT NOT NULL, landmark INTEGER)""",
    "CREATE INDEX photos_by_picture ON photos (picture_digest)",
    "CREATE INDEX photos_by_landmark ON photos (landmark)",
    "CREATE TABLE vectors (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, vector BLOB NOT NULL)",
    "CREATE TABLE details (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, local BLOB, picture BLOB)",
    # The history, from which a derived file tells whether it is current, behind, or of another gallery.
    "CREATE TABLE revisions (number INTEGER PRIMARY KEY AUTOINCREMENT, token TEXT NOT NULL UNIQUE, last_photo INTEGER)",
    "CREATE TABLE removals (photo INTEGER PRIMARY KEY, after_revision INTEGER NOT NULL)",
)


_CAUSES = {
    "SQLITE_BUSY": f"another process has kept it locked for {PATIENCE} s",
    "SQLITE_FULL": "the disk is full",
    "SQLITE_IOERR_WRITE": "it cannot be written; the disk or a quota may be full",
    "SQLITE_READONLY": "it is read-only",
    "SQLITE_READONLY_DIRECTORY": "its folder is read-only",
    "SQLITE_READONLY_ROLLBACK": "it is read-only, and a write was cut short: open it once with the right to write",
    "SQLITE_READONLY_DBMOVED": "it was moved or deleted while in use",
    "SQLITE_NOTADB": "it is not one of Vedute's, or is damaged",
    "SQLITE_CORRUPT": "it is damaged: restore it from a backup",
}


@dataclass(frozen=True)
class Revision:
    """A state of the content. `token` is random, so two copies of a store that diverge never share one."""

    number: int
    token: str
    last_photo: int


class Store:
    """Photos' descriptions and pictures. Safe to share between threads and processes.

    It keeps SQLite's rollback journal: unlike a write-ahead log, that leaves one file, which reads from a read-only
    folder or a network drive.
    """

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self._connection = connection
        self._lock = threading.RLock()
        self._made: list[Path] = []  # the file and the folders that opening made, the innermost first

    @classmethod
    def open(
        cls, folder: Path, kind: str, create: Mapping[str, str | int] | None = None, tables: Sequence[str] = ()
    ) -> "Store":
        """Open a store of this `kind`. With `create`, its settings, a missing or empty folder becomes one."""
        file = folder.absolute() / STORE_FILE
        try:
            missing = [path for path in (file, *file.parents) if not path.exists()]
            if missing:
                _prepare(folder, kind, create is not None)
            uri = f"{file.as_uri()}?mode={'rw' if create is None else 'rwc'}"
            connection = sqlite3.connect(uri, GLANCE, isolation_level=None, check_same_thread=False, uri=True)
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"cannot open {folder}: {getattr(error, 'strerror', error)}") from error
        store = cls(file.parent, connection)
        try:
            store.query("PRAGMA foreign_keys = ON")
            store.query("PRAGMA synchronous = EXTRA")  # With less, a power cut can undo the last commit.
            made = create is not None and store._is_blank() and store._create({**create, "kind": kind}, tables)
            store._check(kind)
            if made:
                store._made = missing
            elif create is not None and store._is_unused():
                store.set("shared", 1)
        except BaseException:
            store.close()
            raise
        return store

    def _is_blank(self) -> bool:
        """Whether the file has no tables: it is being made just now, or its maker was killed."""
        return not self.query("SELECT 1 FROM sqlite_master LIMIT 1")

    def _is_unused(self) -> bool:
        """Whether it has never held a photo, and none but its maker has opened it to add one."""
        return not self.latest().last_photo and not self.get("shared")

    def _create(self, settings: Mapping[str, str | int], tables: Sequence[str]) -> bool:
        self.query("PRAGMA page_size = 8192")  # three neural vectors to a page
        with self._transaction("BEGIN IMMEDIATE"):
            if not self._is_blank():  # Another process was first.
                return False
            for statement in (*SCHEMA, *tables):
                self.query(statement)
            self.query(f"PRAGMA application_id = {APPLICATION_ID}")
            self.query(f"PRAGMA user_version = {FORMAT}")
            for key, value in settings.items():
                self.set(key, value)
            self._new_revision()
        return True

    def discard_if_unused(self) -> None:
        """Undo the making of a store that nothing came of. It must be closed next."""
        with suppress(OSError, StoreError):
            if self._made:
                with self._transaction("BEGIN IMMEDIATE"):
                    if not self._is_unused():
                        return
                    shutil.rmtree(self.folder / DERIVED, ignore_errors=True)
                    for file in (self._made[0], *self.folder.glob(".adding.lock")):
                        file.unlink()
                for folder in self._made[1:]:
                    folder.rmdir()

    def _check(self, kind: str) -> None:
        if self._is_blank():
            raise StoreError(f"there is no {kind} at {self.folder} yet")
        ours = self.value("PRAGMA application_id") == APPLICATION_ID
        if ours and (version := self.value("PRAGMA user_version")) > FORMAT:
            raise StoreError(f"{self.folder} is from a newer release of Vedute (format {version}): upgrade Vedute")
        if not ours or self.get("kind") != kind:
            raise StoreError(f"{self.folder} is not a {kind}")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run one statement, and return all its rows."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                with self._lock:
                    return self._connection.execute(sql, parameters).fetchall()
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorname", "")
                if code != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise StoreError(f"cannot use {self.folder / STORE_FILE}: {_CAUSES.get(code, error)}") from error

    def define(self, name: str, function: Callable[..., Any]) -> None:
        """Make a function callable from SQL."""
        self._connection.create_function(name, -1, function, deterministic=True)

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first column of the first row, or None."""
        return next(iter(self.query(sql, parameters)), [None])[0]

    def get(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", [key])

    def set(self, key: str, value: str | int | bytes) -> None:
        self.query("INSERT OR REPLACE INTO meta VALUES (?, ?)", [key, value])

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock:
            try:
                self.query(begin)
                yield
                self.query("COMMIT")
            finally:
                with suppress(sqlite3.Error):  # What cannot be rolled back now is when the file is next read.
                    self._connection.rollback()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction: all of its changes are kept, as a new revision, or none."""
        with self._transaction("BEGIN IMMEDIATE"):
            before = self._connection.total_changes
            yield
            if self._connection.total_changes != before:
                self._new_revision()

    def _new_revision(self) -> None:
        last_photo = self.value("SELECT seq FROM sqlite_sequence WHERE name = 'photos'") or 0
        self.query("INSERT INTO revisions (token, last_photo) VALUES (?, ?)", [secrets.token_hex(8), last_photo])

    def revision(self, token: str) -> Revision | None:
        """The revision in this store's history that has this token."""
        rows = self.query("SELECT * FROM revisions WHERE token = ?", [token])
        return Revision(*rows[0]) if rows else None

    def latest(self) -> Revision:
        return Revision(*self.query("SELECT * FROM revisions ORDER BY number DESC LIMIT 1")[0])

    def removed_between(self, old: Revision, new: Revision) -> list[int]:
        """The photos that `old` had and `new` has not."""
        sql = "SELECT photo FROM removals WHERE after_revision >= ? AND after_revision < ? AND photo <= ?"
        return [photo for (photo,) in self.query(sql, [old.number, new.number, old.last_photo])]

    def find(self, digest: bytes) -> int | None:
        """The photo whose original or stored picture has this digest."""
        photo: int | None = self.value("SELECT id FROM photos WHERE digest = ?1 OR picture_digest = ?1", [digest])
        return photo

    def insert(
        self,
        digest: bytes,
        origin: str,
        description: Description,
        picture: bytes | None,
        picture_digest: bytes | None = None,
        landmark: int | None = None,
    ) -> int:
        """Add a photo, within `writing`. Ids only grow, and are never used again."""
        sql = "INSERT INTO photos (digest, picture_digest, origin, landmark) VALUES (?, ?, ?, ?) RETURNING id"
        photo: int = self.value(sql, [digest, picture_digest, origin, landmark])
        self.query("INSERT INTO vectors VALUES (?, ?)", [photo, description.vector.tobytes()])
        self.query("INSERT INTO details VALUES (?, ?, ?)", [photo, description.local.tobytes(), picture])
        return photo

    def delete(self, photos: Iterable[int]) -> None:
        """Remove photos, within `writing`."""
        revision = self.latest().number
        for photo in photos:
            if self.query("DELETE FROM photos WHERE id = ? RETURNING id", [photo]):
                self.query("INSERT INTO removals VALUES (?, ?)", [photo, revision])

    def picture(self, photo: int) -> bytes | None:
        picture: bytes | None = self.value("SELECT picture FROM details WHERE photo = ?", [photo])
        return picture

    def local(self, photo: int) -> bytes | None:
        local: bytes | None = self.value("SELECT local FROM details WHERE photo = ?", [photo])
        return local

    def vector(self, photo: int) -> bytes | None:
        vector: bytes | None = self.value("SELECT vector FROM vectors WHERE photo = ?", [photo])
        return vector

    def vectors(self, after: int = 0, last: int = 2**63 - 1) -> Iterator[tuple[np.ndarray, list[bytes]]]:
        """Chunks of ids (n,) in (`after`, `last`], rising, with their vectors."""
        sql = f"SELECT photo, vector FROM vectors WHERE photo > ? AND photo <= ? ORDER BY photo LIMIT {CHUNK}"
        while rows := self.query(sql, [after, last]):
            yield np.array([row[0] for row in rows], np.int64), [row[1] for row in rows]
            after = rows[-1][0]


def _prepare(folder: Path, kind: str, create: bool) -> None:
    if not folder.exists() and not create:
        raise StoreError(f"there is no {kind} at {folder}")
    if folder.exists() and not (create and folder.is_dir() and _is_vacant(folder)):
        raise StoreError(f"{folder} is not a {kind}" + (", and not an empty folder to make one in" if create else ""))
    folder.mkdir(parents=True, exist_ok=True)


def _is_vacant(folder: Path) -> bool:
    """Whether a folder holds only what systems leave everywhere, or the store that another process has just made."""
    names = {entry.name.lower() for entry in folder.iterdir() if not entry.name.startswith(".")}
    return names <= SYSTEM_FOLDERS | {"desktop.ini", "thumbs.db"} or (folder / STORE_FILE).exists()
