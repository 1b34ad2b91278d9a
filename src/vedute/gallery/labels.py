"""What a user says of a reference photo, and where that comes from: folders, a CSV, or a name."""

import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from vedute.errors import UsageError
from vedute.photos import PHOTO_SUFFIXES, STORE_FILE, Source, walk
from vedute.tables import Row, read_table

EXPORT_FILE = "vedute-export.csv"
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
LONGEST_NAME = 200  # characters
LABEL_COLUMNS = ("city", "country", "lat", "lon", "latitude", "longitude", "lng")
_DEGREES = re.compile(r"([+-]?\d*\.?\d+(?:E[+-]?\d+)?)\s*°?\s*([NSEW]?)")


@dataclass(frozen=True)
class Label:
    """A landmark as a user names it. Only the place tells two of one name apart."""

    name: str
    city: str | None = None
    country: str | None = None
    lat: float | None = None
    lon: float | None = None

    def __post_init__(self) -> None:
        for field in ("name", "city", "country"):
            text = " ".join(printable(getattr(self, field) or "").split())
            if len(text) > LONGEST_NAME:
                raise UsageError(f"a landmark's {field} has at most {LONGEST_NAME} characters")
            object.__setattr__(self, field, unicodedata.normalize("NFC", text) or None)
        if not self.name:
            raise UsageError("a landmark needs a name")
        if (self.lat is None) != (self.lon is None):
            raise UsageError("give both lat and lon, or neither")
        if self.position and not (abs(self.position[0]) <= 90 and abs(self.position[1]) <= 180):
            raise UsageError(f"lat {self.lat}, lon {self.lon} is no position: lat is within ±90, lon within ±180")
        if self.position == (0, 0):  # what programs write for "unknown"
            object.__setattr__(self, "lat", None)
            object.__setattr__(self, "lon", None)

    @property
    def position(self) -> tuple[float, float] | None:
        return None if self.lat is None or self.lon is None else (self.lat, self.lon)


@dataclass(frozen=True)
class Entry:
    """A photo to add. `origin` is shown as evidence. An exported picture brings its original's `digest`."""

    photo: Source
    label: Label
    origin: str
    digest: bytes | None = None


def printable(text: str) -> str:
    """Text that any database, terminal and XML file takes: control characters as spaces, stray bytes as escapes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", text).encode(errors="backslashreplace").decode()


def entries(sources: Iterable[Source | Entry], label: Label | None) -> Iterator[Entry]:
    """The photos that sources name. With a `label`, all show that landmark."""
    for source in sources:
        if isinstance(source, Entry):
            yield source
        elif isinstance(source, str | os.PathLike):
            yield from _from_path(Path(source), label)
        elif label:
            yield Entry(source, label, "")
        else:
            raise UsageError("say which landmark the photo shows")


def row_label(row: Row) -> Label:
    name, cells = row.required("landmark"), row.cells
    lat = _degrees(row, cells.get("lat") or cells.get("latitude"), "NS")
    lon = _degrees(row, cells.get("lon") or cells.get("longitude") or cells.get("lng"), "EW")
    try:
        return Label(name, cells.get("city"), cells.get("country"), lat, lon)
    except UsageError as error:
        raise row.error(str(error)) from None


def _degrees(row: Row, text: str | None, hemispheres: str) -> float | None:
    if text is None or text.upper() in ("NA", "N/A", "NAN", "NULL", "NONE", "-"):
        return None
    match = _DEGREES.fullmatch(text.upper().replace(",", ".").replace("−", "-"))
    if not match or match[2] not in hemispheres:
        raise row.error(f"'{text}' is no coordinate: write decimal degrees, such as -33.8568")
    return math.copysign(float(match[1]), -1) if match[2] in ("S", "W") else float(match[1])


def _from_path(path: Path, label: Label | None) -> Iterator[Entry]:
    is_table = path.suffix.lower() in TABLE_SUFFIXES and not path.is_dir()
    if (path / STORE_FILE).exists():
        raise UsageError(f"{path} is a gallery: export it, and add the export")
    if label and is_table:
        raise UsageError(f"{path} names its own landmarks: leave out --landmark")
    if label:
        yield from (Entry(photo, label, str(photo)) for photo in walk([path]))
    elif is_table:
        yield from _from_table(path)
    elif path.is_dir():
        yield from _from_folder(path)
    elif path.exists():
        raise UsageError(f"say which landmark {path} shows, with --landmark")
    else:
        raise UsageError(f"there is no {path}")


def _from_table(path: Path) -> Iterator[Entry]:
    for row in read_table(path, ("file", "landmark"), (*LABEL_COLUMNS, "vedute_origin", "vedute_digest")):
        photo = row.file("file")
        entry = Entry(photo, row_label(row), row.cells.get("vedute_origin", str(photo)))
        digest = row.cells.get("vedute_digest", "")
        yield replace(entry, digest=bytes.fromhex(digest)) if re.fullmatch(r"[0-9a-f]{32}", digest) else entry


def _from_folder(folder: Path) -> Iterator[Entry]:
    """One sub-folder for each landmark; or an export; or the trash, which holds exports."""
    if exports := [*folder.glob(EXPORT_FILE)] or sorted(folder.glob(f"*/{EXPORT_FILE}")):
        for export in exports:
            yield from _from_table(export)
    exported = {export.parent for export in exports}
    for photo in () if folder in exported else walk([folder]):
        parts = photo.relative_to(folder).parts
        if not parts or (len(parts) == 1 and photo.suffix.lower() in PHOTO_SUFFIXES):
            raise UsageError(f"{photo} lies in no landmark's sub-folder: move it into one, or name it with --landmark")
        if folder / parts[0] not in exported:
            yield Entry(photo, Label(parts[0]), str(photo))
