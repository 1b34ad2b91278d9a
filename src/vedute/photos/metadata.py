"""Where and when a photo was taken: from its EXIF, its XMP, an XMP sidecar or Google Takeout's JSON, in that order."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from vedute.photos.formats import Tags

Position = tuple[float, float]
Facts = tuple[Position | None, datetime | None]

MAX_SIDECAR_BYTES = 16 << 20
TAKEOUT_STEM = 46  # characters that Takeout keeps of a name before ".json"
TAKEOUT_VARIANT = re.compile(r"^(.*?)(?:-edited)?(\(\d+\))?$", re.DOTALL)
XMP_EXIF = "{http://ns.adobe.com/exif/1.0/}"
XMP_TIMES = (f"{XMP_EXIF}DateTimeOriginal", "{http://ns.adobe.com/photoshop/1.0/}DateCreated")


def exif_directories(exif: Image.Exif) -> tuple[Tags, Tags]:
    """The EXIF and GPS directories; a damaged one is empty."""
    directories: tuple[Tags, Tags] = ({}, {})
    for directory, pointer in zip(directories, (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo), strict=True):
        if pointer in exif:
            with suppress(Exception):
                directory.update(exif.get_ifd(pointer))
    return directories


def place_and_time(tags: tuple[Tags, Tags], xmp: bytes | None, path: Path | None) -> Facts:
    """The first valid position and the first valid time among all sources."""
    position = taken = None
    for read in _sources(tags, xmp, path):
        # Metadata is whatever some program wrote. None of its faults makes the photo unreadable.
        with suppress(Exception):
            found = read()
            position, taken = position or found[0], taken or found[1]
        if position and taken:
            break
    return position, taken


def xmp_names(photo: str) -> list[str]:
    """The names that the XMP sidecar of a photo of this name may have, in the order in which programs look for them."""
    stem = photo.rpartition(".")[0] or photo
    return [f"{photo}.xmp", f"{photo}.XMP", f"{stem}.xmp", f"{stem}.XMP"]


def takeout_names(photo: str) -> list[str]:
    """`A-edited.jpg` shares the JSON of `A.jpg`, that of `A(1).jpg` is `A.jpg(1).json`, and long names are cut."""
    stem, dot, suffix = photo.rpartition(".")
    original, copy = TAKEOUT_VARIANT.findall(stem)[0]
    names = [
        f"{(name + kind)[:length]}{number}.json"
        for name, number in dict.fromkeys([(photo, ""), (original + dot + suffix, copy)])
        for kind in ("", ".supplemental-metadata")
        for length in (None, TAKEOUT_STEM)
    ]
    return list(dict.fromkeys(names))


def _sources(tags: tuple[Tags, Tags], xmp: bytes | None, path: Path | None) -> Iterator[Callable[[], Facts]]:
    yield partial(_from_exif, *tags)
    if xmp:
        yield partial(_from_xmp, xmp)
    if path:
        # On strings, since this runs for each photo and nearly always finds nothing.
        folder = str(path).removesuffix(path.name)
        for parse, names in ((_from_xmp, xmp_names), (_from_takeout, takeout_names)):
            for name in names(path.name):
                if os.path.isfile(folder + name):  # noqa: PTH113
                    yield partial(_from_file, parse, Path(folder + name))


def _from_file(parse: Callable[[bytes], Facts], path: Path) -> Facts:
    with path.open("rb") as file:
        return parse(file.read(MAX_SIDECAR_BYTES))


def _from_exif(exif: Tags, gps: Tags) -> Facts:
    names, times = ExifTags.GPS, (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized)
    latitude = _degrees(gps.get(names.GPSLatitude), gps.get(names.GPSLatitudeRef))
    longitude = _degrees(gps.get(names.GPSLongitude), gps.get(names.GPSLongitudeRef))
    return _position(latitude, longitude), _time(*map(exif.get, times))


def _from_xmp(packet: bytes) -> Facts:
    if not re.search(rb"GPSLatitude|DateTimeOriginal|DateCreated", packet):
        return None, None
    from lxml import etree

    values: dict[Any, Any] = {}
    for element in etree.fromstring(packet.strip(b"\0 \r\n"), etree.XMLParser(resolve_entities=False)).iter("{*}*"):
        # Places that the photo shows have coordinates of the same name, nested deeper than the camera's.
        if str(element.tag).endswith("}RDF"):
            for description in element:
                values.update(description.items())
                values.update((field.tag, field.text) for field in description)
    angles = []
    for axis in ("Latitude", "Longitude"):
        # "34,47.847N" by the standard; Apple writes "34.797" and the letter apart.
        text = (values.get(f"{XMP_EXIF}GPS{axis}") or "").strip()
        letter = text[-1:] if text[-1:].isalpha() else values.get(f"{XMP_EXIF}GPS{axis}Ref")
        angles.append(_degrees(tuple(text.rstrip("NSEW").split(",")), letter))
    return _position(*angles), _time(*map(values.get, XMP_TIMES))


def _from_takeout(text: bytes) -> Facts:
    record = json.loads(text)
    places = (record.get(key) or {} for key in ("geoData", "geoDataExif"))
    position = next(filter(None, (_position(place.get("latitude"), place.get("longitude")) for place in places)), None)
    seconds = int(record.get("photoTakenTime", {}).get("timestamp", 0))
    return position, datetime(1970, 1, 1) + timedelta(seconds=seconds) if seconds else None


def _degrees(parts: Any, hemisphere: object) -> float | None:
    """From degrees, or from a tuple of degrees, minutes and seconds. A zero denominator gives NaN."""
    try:
        numbers = [float(part) for part in (parts if isinstance(parts, tuple) else [parts])]
        negative = numbers[0] < 0 or str(hemisphere).strip().upper().startswith(("S", "W"))
    except (TypeError, ValueError, IndexError, ZeroDivisionError):
        return None
    return sum(abs(number) / 60**place for place, number in enumerate(numbers[:3])) * (-1 if negative else 1)


def _position(latitude: float | None, longitude: float | None) -> Position | None:
    """Devices without a fix write 0, 0."""
    if latitude is None or longitude is None or latitude == longitude == 0:
        return None
    return (float(latitude), float(longitude)) if abs(latitude) <= 90 and abs(longitude) <= 180 else None


def _time(*texts: object) -> datetime | None:
    """The first valid time, as the clock on the spot showed it."""
    for text in texts:
        if match := re.match(r"\s*(\d{4})\D(\d\d)\D(\d\d)(?:\D(\d\d):(\d\d)(?::(\d\d))?)?", str(text)):
            year, month, day, hour, minute, second = map(int, match.groups("0"))
            with suppress(ValueError):
                return datetime(year, month, day, hour, minute, second)
    return None
