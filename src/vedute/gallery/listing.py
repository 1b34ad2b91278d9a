"""The photos and labels that sources name: folders, CSV files, exports, Google Landmarks, or photos of one landmark."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from vedute.errors import UsageError
from vedute.gallery import exporting, gldv2
from vedute.gallery.exporting import EXPORT_FILE
from vedute.gallery.identity import completed
from vedute.gallery.labels import LABEL_COLUMNS, Entry, Label, row_label
from vedute.photos import PHOTO_SUFFIXES, STORE_FILE, Source, walk
from vedute.tables import has_columns, read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
REQUIRED = ("file", "landmark")


class Listing:
    """Checks every label when it is made, and reads its sources again for each pass: they may list millions of photos.

    With a `landmark`, all photos show that one.
    """

    def __init__(self, sources: Iterable[Source | Entry], landmark: str | Label | None = None) -> None:
        self._sources = list(sources)
        self._label = Label(landmark) if isinstance(landmark, str) else landmark
        self._length = 0
        labels: dict[Label, None] = {}
        for entry in self._entries():
            self._length += 1
            if entry.label.number is None and entry.label.id is None:
                labels[entry.label] = None
        self._completed = completed(labels)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Entry]:
        for entry in self._entries():
            yield replace(entry, label=whole) if (whole := self._completed.get(entry.label)) else entry

    def _entries(self) -> Iterator[Entry]:
        for source in self._sources:
            if isinstance(source, Entry):
                yield source
            elif isinstance(source, str | os.PathLike):
                yield from _from_path(Path(source), self._label)
            elif self._label:
                yield Entry(source, self._label, "")
            else:
                raise UsageError("say which landmark the photo shows")


def _from_path(path: Path, label: Label | None) -> Iterator[Entry]:
    # Unlike Path's methods, these do not raise where access is denied.
    exists, is_folder = os.path.exists, os.path.isdir(path)  # noqa: PTH112
    is_table = path.suffix.lower() in TABLE_SUFFIXES and not is_folder
    if exists(path / STORE_FILE):
        raise UsageError(f"{path} is a gallery: export it, and add the export")
    if label and is_table:
        raise UsageError(f"{path} is no photo, and a CSV names its own landmarks: leave out it or --landmark")
    if label:
        yield from (Entry(photo, label, str(photo)) for photo in walk([path]))
    elif not exists(path):
        raise UsageError(f"there is no {path}")
    elif is_table:
        yield from gldv2.entries(path) if gldv2.is_table(path) and not has_columns(path, REQUIRED) else _table(path)
    elif is_folder:
        yield from gldv2.entries(table) if (table := gldv2.table_in(path)) else _folder(path)
    elif path.suffix.lower() in PHOTO_SUFFIXES:
        raise UsageError(f"say which landmark {path} shows, with --landmark")
    else:
        raise UsageError(f"{path} is neither a folder nor a CSV file; if it is a photo, name it with --landmark")


def _table(path: Path) -> Iterator[Entry]:
    for row in read_table(path, REQUIRED, (*LABEL_COLUMNS, *exporting.OWN_COLUMNS)):
        photo = row.file("file")
        yield exporting.restored(row, Entry(photo, row_label(row), str(photo)))


def _folder(folder: Path) -> Iterator[Entry]:
    """One sub-folder for each landmark; or an export; or the trash, which holds exports."""
    exports = [*folder.glob(EXPORT_FILE)] or sorted(folder.glob(f"[!.]*/{EXPORT_FILE}"))
    for export in exports:
        yield from _table(export)
    exported = {export.parent for export in exports}
    labels: dict[str, Label] = {}
    for photo in () if folder in exported else walk([folder]):
        parts = photo.relative_to(folder).parts
        if not parts:
            raise UsageError(f"{folder} cannot be read")
        if len(parts) == 1 and photo.suffix.lower() in PHOTO_SUFFIXES:
            raise UsageError(f"{photo} lies in no landmark's sub-folder: move it into one, or name it with --landmark")
        if folder / parts[0] not in exported:
            label = labels[parts[0]] = labels.get(parts[0]) or Label(parts[0])
            yield Entry(photo, label, str(photo))
    if len(labels) == 1:  # "photos", beside the table that labels them, is no landmark.
        for table in sorted(folder.glob("*.csv")):
            if has_columns(table, REQUIRED):
                raise UsageError(f"{folder} has one sub-folder and a table of labels: add the table, such as {table}")
