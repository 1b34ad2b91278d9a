"""Finds out about one file what the catalog does not know yet, and no more. Runs in many threads."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vedute.collection.criteria import Criteria, encode_sightings
from vedute.collection.listing import File
from vedute.errors import PhotoError
from vedute.features.description import Description
from vedute.features.neural import SEMANTIC, VISUAL
from vedute.gallery.adding import digest_of
from vedute.gallery.store import Store
from vedute.photos import read_photo, read_place_and_time, to_picture
from vedute.recognition import Look

SIDE = 224
THUMBNAIL_SIDE = 160


class Known(NamedTuple):
    """What the catalog has on a file."""

    stamp: str
    beside: str
    photo: int
    place: str  # "latitude,longitude", or empty
    taken: str | None
    missing_since: float | None
    sightings: str | None  # None if it has not been judged by the criteria at hand


@dataclass(frozen=True)
class NewPhoto:
    digest: bytes
    description: Description
    size: tuple[int, int]
    thumbnail: bytes


@dataclass(frozen=True)
class Finding:
    """`photo` is an id in the store, unless the content is new to it."""

    file: File
    photo: int | NewPhoto = 0
    place: str = ""
    taken: str | None = None
    sightings: str | None = None
    error: str | None = None


def decode_place(place: str) -> tuple[float, float] | None:
    latitude, _, longitude = place.partition(",")
    return (float(latitude), float(longitude)) if place else None


def examine(store: Store, criteria: Criteria | None, criteria_id: int, task: tuple[File, Known | None]) -> Finding:
    """Reads the metadata if a sidecar changed, hashes the file if that changed, and describes only unknown content."""
    file, known = task
    try:
        return _examine(store, criteria, criteria_id, file, known if known and known.stamp == file.stamp else None)
    except PhotoError as error:
        return Finding(file, error=str(error))


def _stored(store: Store, photo: int) -> tuple[Description, tuple[int, int]]:
    sql = """SELECT vector, local, width, height FROM vectors JOIN details USING (photo) JOIN sizes USING (photo)
        WHERE photo = ?"""
    if not (rows := store.query(sql, [photo])):
        raise PhotoError("another run changed the catalog meanwhile: run again")
    vector, codes, width, height = rows[0]
    return Description(np.frombuffer(vector, np.float16), np.frombuffer(codes, np.uint8)), (width, height)


def _digest(path: Path) -> bytes:
    try:
        return digest_of(path)
    except OSError as error:
        raise PhotoError((error.strerror or "no such file").lower()) from error


def _examine(store: Store, criteria: Criteria | None, criteria_id: int, file: File, known: Known | None) -> Finding:
    path = Path(file.path)
    decoded = cache(lambda side: read_photo(path, side))
    if known and known.beside == file.beside:
        place, taken = known.place, known.taken
    else:
        position, time = read_place_and_time(path)
        place, taken = ",".join(map(str, position or ())), time.isoformat() if time else None
    photo: int | NewPhoto | None = known.photo if known else store.find(digest := _digest(path))
    if photo is None:
        look = Look.at(decoded(SIDE))
        photo = NewPhoto(
            digest, Description(look.vector, look.codes), look.size, to_picture(look.image, THUMBNAIL_SIDE)
        )
    finding = Finding(file, photo, place, taken)
    if criteria is None:
        return finding
    if isinstance(photo, int):
        sql = "SELECT sightings FROM verdicts WHERE photo = ? AND criteria = ? AND place = ?"
        if (sightings := store.value(sql, [photo, criteria_id, place])) is not None:
            return replace(finding, sightings=sightings)
        description, size = _stored(store, photo)
    else:
        description, size = photo.description, photo.size
    recognizer = criteria.recognizer
    look = Look(
        lambda: decoded(recognizer.side).image,
        size,
        decode_place(place),
        known_semantic=description.vector[SEMANTIC],
        known_visual=description.vector[VISUAL],
        known_codes=description.local if description.local.size else None,
    )
    return replace(finding, sightings=encode_sightings(recognizer.judge(look).landmarks))
