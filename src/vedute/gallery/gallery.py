"""A folder of a user's landmarks and their reference photos."""

import json
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from vedute.atlas import Landmark, fold, load_atlas
from vedute.errors import UsageError
from vedute.gallery import landmarks, methods, removing
from vedute.gallery.adding import AddReport, add_entries
from vedute.gallery.exporting import export
from vedute.gallery.identity import name_key
from vedute.gallery.labels import Entry, Label, printable
from vedute.gallery.landmarks import COLUMNS, Reference, landmark_of
from vedute.gallery.listing import Listing
from vedute.gallery.removing import Removal
from vedute.gallery.store import CHUNK, DERIVED, Store
from vedute.photos import STORE_FILE, Source

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Info:
    """`bytes` counts the store and its derived files, not the trash."""

    landmarks: int
    photos: int
    method: str
    format: int
    bytes: int


class Gallery:
    """Safe to share between threads, and to open from several processes."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._method: methods.Method | None = None
        self._lock = threading.Lock()
        store.define("holds", lambda text, part: part in name_key(text or ""))

    @classmethod
    def open(cls, folder: PathLike, create: bool = False, method: str | None = None, words: int | None = None) -> Self:
        """With `create`, a missing or empty folder becomes a gallery. `method` and `words` are fixed from then on."""
        method = method and method.lower()
        exists = os.path.exists(Path(folder, STORE_FILE))  # noqa: PTH110 (Path.exists raises where access is denied)
        settings = methods.settings(method or "neural", words if method or not exists else None) if create else None
        store = Store.open(Path(folder), "gallery", settings, landmarks.TABLES)
        for key, wanted in (("method", method), ("words", words)):
            if wanted is not None and (stored := store.get(key)) != wanted:
                store.close()
                had = f"no {key}" if stored is None else f"{key} {stored}"
                raise UsageError(f"{folder} has {had}, not {wanted}: export it, and add that to a new gallery")
        return cls(store)

    @property
    def method(self) -> methods.Method:
        """Opened on first use, so that a gallery whose descriptors this release cannot use can still be exported."""
        with self._lock:
            self._method = self._method or methods.open_method(self.store)
            return self._method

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
        scheduler: str | None = None,
    ) -> AddReport:
        """Add photos of `landmark`; or, without one, folders of one sub-folder a landmark, CSV files and exports.

        All labels are checked before any photo is added. `progress` is called after each commit. With the address
        of a Dask `scheduler`, its workers describe the photos.
        """
        if isinstance(sources, str | os.PathLike | bytes | Image.Image | np.ndarray):
            sources = [sources]
        found = sources if isinstance(sources, Listing) and landmark is None else Listing(sources, landmark)
        with self.method.adding(found) as describer:
            return add_entries(self.store, describer, found, progress, scheduler)

    def remove(self, photos: PathLike | int | Iterable[PathLike | int] = (), landmark: str | None = None) -> Removal:
        """Remove a landmark, by name or id, or photos, by file, folder or id. They are first exported to the trash."""
        given = [photos] if isinstance(photos, str | os.PathLike | int) else list(photos)
        if bool(given) == (landmark is not None):
            raise UsageError("name either a landmark or photos to remove")

        def chosen() -> list[int]:
            if landmark is None:
                return [id for photo in given for id in removing.matching(self.store, photo)]
            return [reference.id for reference in self.references_of(self.landmark(landmark).id)]

        return removing.remove(self.store, chosen)

    def export(self, folder: PathLike) -> int:
        """Write every picture, and a CSV of their labels, into a new or empty folder. Returns how many."""
        return export(self.store, self._photo_ids(), Path(folder))

    def info(self) -> Info:
        size = 0
        for path in (self.store.folder / STORE_FILE, *self.store.folder.glob(f"{DERIVED}/*")):
            with suppress(FileNotFoundError):  # Another process has replaced it.
                size += path.stat().st_size
        sql = "SELECT (SELECT count(DISTINCT slug) FROM landmarks), (SELECT count(*) FROM photos)"
        landmark_count, photo_count = self.store.query(sql)[0]
        format = self.store.value("PRAGMA user_version")
        return Info(landmark_count, photo_count, self.store.get("method"), format, size)

    def landmarks(self, offset: int = 0, limit: int = -1, containing: str = "") -> list[tuple[Landmark, int]]:
        """The landmarks whose name or city contains a text, in order of id, each with its number of photos."""
        part = name_key(printable(containing))
        twins = [known.id for known in load_atlas().landmarks if part in name_key(known.city or "")] if part else []
        sql = f"""SELECT min(l.id), sum((SELECT count(*) FROM photos WHERE landmark = l.id)), {COLUMNS} FROM landmarks l
            WHERE ?3 = '' OR slug IN (SELECT value FROM json_each(?4)) OR slug IN
                (SELECT slug FROM landmarks WHERE instr(key, ?3) OR (city IS NOT NULL AND holds(city, ?3)))
            GROUP BY slug ORDER BY slug LIMIT ?1 OFFSET ?2"""
        rows = self.store.query(sql, [limit, offset, part, json.dumps(twins)])
        return [(landmark_of(*row[2:]), row[1]) for row in rows]

    def landmark(self, name: str) -> Landmark:
        """The one landmark with this id, name or atlas alias."""
        by_name = {known.id: known for known in reversed(landmarks.named(self.store, name).values())}
        found = self._with_id(printable(name)) or [*reversed(by_name.values())]
        found = found or [known for twin in load_atlas().named(name) for known in self._with_id(twin.id)]
        if not found:
            alike = self.landmarks(limit=3, containing=max(fold(name).split(), key=len, default=name))
            hint = f"; it has {', '.join(repr(known.name) for known, _ in alike)}" if alike else ""
            raise UsageError(f"the gallery has no landmark '{name}'{hint}")
        if len(found) > 1:
            raise landmarks.ambiguous(name, found)
        return found[0]

    def number(self, landmark_id: str) -> int | None:
        """A landmark's `landmark_id` in Google Landmarks, if it came from there."""
        number: int | None = self.store.value("SELECT max(number) FROM landmarks WHERE slug = ?", [landmark_id])
        return number

    def numbered(self, number: int) -> Landmark | None:
        """The landmark with this `landmark_id` in Google Landmarks."""
        return next((stored.landmark for stored in landmarks.select(self.store, "number = ?", number)), None)

    def references(self, ids: Iterable[int]) -> dict[int, Reference]:
        """Those of these photos that the gallery still has, by id."""
        found = self._select("p.id IN (SELECT value FROM json_each(?))", json.dumps([int(id) for id in ids]))
        return {reference.id: reference for reference in found}

    def references_of(self, landmark_id: str, offset: int = 0, limit: int = -1) -> list[Reference]:
        """In the order in which they were added."""
        return self._select("slug = ? ORDER BY p.id LIMIT ? OFFSET ?", printable(landmark_id), limit, offset)

    def photo_counts(self, landmark_ids: Iterable[str]) -> dict[str, int]:
        """How many references each of these landmarks has. One that the gallery lacks is left out."""
        sql = """SELECT slug, sum((SELECT count(*) FROM photos WHERE landmark = l.id)) FROM landmarks l
            WHERE slug IN (SELECT value FROM json_each(?)) GROUP BY slug"""
        return dict(self.store.query(sql, [json.dumps(list(landmark_ids))]))

    def picture(self, id: int) -> bytes | None:
        """A reference's stored picture, as WebP."""
        return self.store.picture(int(id)) if 0 < id < 2**63 else None

    def _with_id(self, id: str) -> list[Landmark]:
        return [stored.landmark for stored in landmarks.select(self.store, "slug = ?", id)[:1]]

    def _select(self, condition: str, *parameters: object) -> list[Reference]:
        sql = f"SELECT p.id, origin, {COLUMNS} FROM photos p JOIN landmarks l ON l.id = landmark WHERE {condition}"
        return [Reference(row[0], row[1], landmark_of(*row[2:])) for row in self.store.query(sql, parameters)]

    def _photo_ids(self) -> Iterator[int]:
        after, last = 0, self.store.latest().last_photo
        sql = f"SELECT id FROM photos WHERE id > ? AND id <= ? ORDER BY id LIMIT {CHUNK}"
        while rows := self.store.query(sql, [after, last]):
            yield from (photo for (photo,) in rows)
            after = rows[-1][0]
