"""What a user says of a reference photo."""

import math
import re
import unicodedata
from dataclasses import dataclass

from vedute.errors import UsageError
from vedute.photos import Source
from vedute.tables import Row

LONGEST_NAME = 200  # characters
LABEL_COLUMNS = ("city", "country", "lat", "lon", "latitude", "longitude", "lng")
_UNKNOWN = {"N/A", "#N/A", "NA", "NaN", "nan", "n/a", "NULL", "null", "None", "-", "–", "—", "?"}
_ACCOUNTANTS_MINUS = re.compile(r"^(?:\(([\d.]+)\)|([\d.]+)-)$")
_DEGREES = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)?)\s*°?\s*([NSEW]?)")


@dataclass(frozen=True)
class Label:
    """A landmark as a user names it. Two of one name are told apart by their places.

    `number` is its `landmark_id` in Google Landmarks, and `id` the one that it had in the gallery that exported it.
    """

    name: str
    city: str | None = None
    country: str | None = None
    lat: float | None = None
    lon: float | None = None
    number: int | None = None
    id: str | None = None

    def __post_init__(self) -> None:
        for field in ("name", "city", "country"):
            text = unicodedata.normalize("NFC", " ".join(printable(getattr(self, field) or "").split()))
            if len(text) > LONGEST_NAME:
                raise UsageError(f"a landmark's {field} has at most {LONGEST_NAME} characters")
            object.__setattr__(self, field, text or None)
        if not self.name:
            raise UsageError("a landmark needs a name")
        if (self.lat is None) != (self.lon is None):
            raise UsageError(f"{'lat' if self.lat is None else 'lon'} has no value: give both lat and lon, or neither")
        if self.position and not (abs(self.position[0]) <= 90 and abs(self.position[1]) <= 180):
            raise UsageError(f"lat {self.lat}, lon {self.lon} is no position: lat is within ±90, lon within ±180")
        # Programs write 0, 0 for "unknown". SQLite would keep NumPy's floats as bytes.
        position = self.position if self.position != (0, 0) else None
        object.__setattr__(self, "lat", position and float(position[0]))
        object.__setattr__(self, "lon", position and float(position[1]))

    def __str__(self) -> str:
        place = self.city or self.country or (self.position and f"{self.lat:g} {self.lon:g}")
        return self.name + (f", {place}" if place else "") + ("" if self.number is None else f" (no. {self.number})")

    @property
    def position(self) -> tuple[float, float] | None:
        return None if self.lat is None or self.lon is None else (self.lat, self.lon)

    @property
    def facts(self) -> tuple[str, str | None, str | None, float | None, float | None]:
        return self.name, self.city, self.country, self.lat, self.lon


@dataclass(frozen=True)
class Entry:
    """A photo to add. `origin` is shown as evidence. An exported picture brings its original's `digest`.

    An entry with a `problem` is only reported.
    """

    photo: Source
    label: Label
    origin: str
    digest: bytes | None = None
    problem: str | None = None


def printable(text: str) -> str:
    """Text that any database, terminal and XML file takes: control characters as spaces, stray bytes as escapes."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", text).encode(errors="backslashreplace").decode()


def row_label(row: Row) -> Label:
    name = row.required("landmark")
    cells = {column: text for column, text in row.cells.items() if text not in _UNKNOWN}
    lat = _degrees(row, cells.get("lat") or cells.get("latitude"), "NS")
    lon = _degrees(row, cells.get("lon") or cells.get("longitude") or cells.get("lng"), "EW")
    try:
        return Label(name, cells.get("city"), cells.get("country"), lat, lon)
    except UsageError as error:
        raise row.error(str(error)) from None


def _degrees(row: Row, text: str | None, hemispheres: str) -> float | None:
    if text is None:
        return None
    plain = unicodedata.normalize("NFKC", text).upper().replace(",", ".").replace("−", "-")
    match = _DEGREES.fullmatch(_ACCOUNTANTS_MINUS.sub(r"-\1\2", plain))
    if not match or match[2] not in hemispheres:
        raise row.error(f"{text[:40]!r} is no coordinate: write decimal degrees, such as -33.8568")
    return math.copysign(float(match[1]), -1) if match[2] in ("S", "W") else float(match[1])
