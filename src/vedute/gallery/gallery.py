"""A folder of a user's landmarks and their reference photos."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from vedute.atlas import Landmark, load_atlas
from vedute.errors import UsageError
from vedute.gallery import landmarks, methods
from vedute.gallery.adding import AddReport, add_entries, digest_of
from vedute.gallery.exporting import export
from vedute.gallery.labels import Entry, Label, entries, printable
from vedute.gallery.landmarks import COLUMNS, Reference, landmark_of
from vedute.gallery.store import FORMAT, Store
from vedute.photos import STORE_FILE, Source, walk

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Info:
    """`bytes` counts the store and its derived files, not the trash."""

    landmarks: int
    photos: int
    method: str
    format: int
    bytes: int


@dataclass(frozen=True)
class Removal:
    """How many photos were removed, and the export that holds them."""

    photos: int
    trash: Path


class Gallery:
    """Safe to share between threads, and to open from several processes."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.method = methods.open_method(store)

    @classmethod
    def open(cls, folder: PathLike, create: bool = False, method: str | None = None, words: int | None = None) -> Self:
        """With `create`, a missing or empty folder becomes a gallery. `method` and `words` are fixed from then on."""
        exists = Path(folder, STORE_FILE).exists()
        settings = methods.settings(method or "neural", words if method or not exists else None) if create else None
        store = Store.open(Path(folder), "gallery", settings, landmarks.TABLES)
        for key, wanted in (("method", method), ("words", words)):
            if wanted is not None and (stored := store.get(key)) != wanted:
                store.close()
                raise UsageError(f"{folder} has {key} {stored}, not {wanted}: export it, and add that to a new gallery")
        return cls(store)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add(
        self,
        sources: Source | Iterable[Source | Entry],
        landmark: str | Label | None = None,
        progress: Callable[[AddReport], None] = lambda report: None,
    ) -> AddReport:
        """Add photos of `landmark`; or, without one, folders of one sub-folder a landmark, CSV files and exports.

        All labels are checked before any photo is added. `progress` is called after each commit.
        """
        if isinstance(sources, str | os.PathLike | bytes | Image.Image | np.ndarray):
            sources = [sources]
        found = list(entries(sources, Label(landmark) if isinstance(landmark, str) else landmark))
        with self.method.adding(found) as describer:
            return add_entries(self.store, describer, found, progress)

    def remove(self, photos: PathLike | Iterable[PathLike | int] = (), landmark: str | None = None) -> Removal:
        """Remove a landmark, by name or id, or photos, by file, origin or id. They are first exported to the trash."""
        given = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
        if bool(given) == (landmark is not None):
            raise UsageError("name either a landmark or photos to remove")
        trash = self.store.folder / "trash" / datetime.now().strftime("%Y-%m-%d-%H%M%S-%f")
        with self.store.writing():
            if landmark is None:
                found = [reference for photo in given for reference in self._matching(photo)]
            else:
                found = self.references_of(self.landmark(landmark).id)
            ids = sorted({reference.id for reference in found})
            export(self.store, ids, trash, durable=True)
            rows = {self.store.value("SELECT landmark FROM photos WHERE id = ?", [photo]) for photo in ids}
            self.store.delete(ids)
            landmarks.drop_empty(self.store, rows)
        return Removal(len(ids), trash)

    def export(self, folder: PathLike) -> int:
        """Write every picture, and a CSV of their labels, into a new or empty folder. Returns how many."""
        return export(
            self.store, [photo for (photo,) in self.store.query("SELECT id FROM photos ORDER BY id")], Path(folder)
        )

    def info(self) -> Info:
        size = 0
        for path in (self.store.folder / STORE_FILE, *self.store.folder.glob("derived/*")):
            with suppress(FileNotFoundError):  # Another process has replaced it.
                size += path.stat().st_size
        sql = "SELECT (SELECT count(DISTINCT slug) FROM landmarks), (SELECT count(*) FROM photos)"
        landmark_count, photo_count = self.store.query(sql)[0]
        return Info(landmark_count, photo_count, self.store.get("method"), FORMAT, size)

    def landmarks(self, offset: int = 0, limit: int = -1) -> list[tuple[Landmark, int]]:
        """The landmarks in order of id, each with its number of photos."""
        sql = f"""SELECT min(l.id), sum((SELECT count(*) FROM photos WHERE landmark = l.id)), {COLUMNS}
            FROM landmarks l GROUP BY slug ORDER BY slug LIMIT ? OFFSET ?"""
        return [(landmark_of(*row[2:]), row[1]) for row in self.store.query(sql, [limit, offset])]

    def landmark(self, name: str) -> Landmark:
        """The one landmark with this id, name or atlas alias."""
        by_slug = f"SELECT {COLUMNS} FROM landmarks WHERE slug = ? LIMIT 1"
        found = [landmark_of(*row) for row in self.store.query(by_slug, [printable(name)])]
        found = found or list({known.id: known for known in landmarks.named(self.store, name).values()}.values())
        found = found or [
            landmark_of(*r) for twin in load_atlas().named(name) for r in self.store.query(by_slug, [twin.id])
        ]
        if not found:
            raise UsageError(f"the gallery has no landmark '{name}'")
        if len(found) > 1:
            raise UsageError(f"several landmarks are named '{name}': give an id, {' or '.join(k.id for k in found)}")
        return found[0]

    def references(self, ids: Iterable[int]) -> dict[int, Reference]:
        """Those of these photos that the gallery still has, by id."""
        found = self._select("p.id IN (SELECT value FROM json_each(?))", json.dumps([int(id) for id in ids]))
        return {reference.id: reference for reference in found}

    def references_of(self, landmark_id: str) -> list[Reference]:
        return self._select("slug = ?", landmark_id)

    def picture(self, id: int) -> bytes | None:
        """A reference's stored picture, as WebP."""
        return self.store.picture(id)

    def _select(self, condition: str, parameter: object) -> list[Reference]:
        sql = f"SELECT p.id, origin, {COLUMNS} FROM photos p JOIN landmarks l ON l.id = landmark WHERE {condition}"
        return [Reference(row[0], row[1], landmark_of(*row[2:])) for row in self.store.query(sql, [parameter])]

    def _matching(self, photo: PathLike | int) -> list[Reference]:
        """A file is known by its content or, once it is gone or edited, by the path that it was added by."""
        found = list(self.references([photo]).values()) if isinstance(photo, int) else []
        for path in [] if isinstance(photo, int) else walk([photo]):
            known = None
            with suppress(OSError):
                known = self.store.find(digest_of(path))
            found += self._select("p.id = ?", known) if known else self._select("origin = ?", printable(str(path)))
        if not found:
            raise UsageError(f"the gallery has no photo {photo}")
        return found
