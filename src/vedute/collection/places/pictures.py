"""Chooses and makes the page's pictures.

Only photos in which a landmark was recognised are shown. Any other may be a bedroom, a child or a passport.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from vedute.collection.catalog import Entry, Progress
from vedute.collection.places.grouping import Place
from vedute.errors import PhotoError
from vedute.pages import picture_uri
from vedute.parallel import ordered_map
from vedute.photos import read_photo, to_picture
from vedute.photos.pictures import BYTES_AT_448

Thumbnails = Callable[[int], bytes | None]  # by photo id

PER_LANDMARK = 12
MOST = 1200  # pictures; but each landmark has its cover
COUNTRY_COVER, COVER, OTHER = 9, 4, 1  # shares of the room: covers are shown larger
LONGEST_SIDE = 960
LEAST_REMADE = 240  # pixels: for less, the catalog's thumbnail saves reading the original
MARKUP = 100  # bytes around a picture in the page


@dataclass(frozen=True)
class Picture:
    uri: str
    day: date | None


def choose_pictures(
    places: Sequence[Place], thumbnail: Thumbnails, room: int, progress: Progress
) -> dict[Place, list[Picture]]:
    """Each landmark's pictures, its cover first, as large as `room` bytes allow. Covers go in before any other."""
    wanted, countries = [], set()
    for place in places:
        for turn, photo in enumerate(_best(place)):
            share = OTHER if turn else COVER if place.city.country in countries else COUNTRY_COVER
            countries.add(place.city.country)
            wanted.append(_Wanted(turn, share, place, photo))
    wanted.sort(key=lambda one: (one.turn, -one.share))
    wanted = [one for number, one in enumerate(wanted) if number < MOST or not one.turn]
    bytes_a_share = 0.75 * (room - MARKUP * len(wanted)) / max(1, sum(one.share for one in wanted))  # before Base64

    def make(one: _Wanted) -> bytes | None:
        side = min(LONGEST_SIDE, int(448 * math.sqrt(max(0, one.share * bytes_a_share) / BYTES_AT_448)))
        if side >= LEAST_REMADE:
            with suppress(PhotoError):  # It has gone since it was catalogued.
                return to_picture(read_photo(one.photo.path, side * 2 // 3).image, side)
        return thumbnail(one.photo.id)

    chosen = defaultdict(list)
    for done, (one, picture) in enumerate(zip(wanted, ordered_map(make, wanted), strict=True), 1):
        if picture:
            uri = picture_uri(picture)
            if (room := room - len(uri) - MARKUP) < 0:
                break
            chosen[one.place].append(Picture(uri, one.photo.taken.date() if one.photo.taken else None))
        progress(done, len(wanted))
    return dict(chosen)


class _Wanted(NamedTuple):
    turn: int  # among its landmark's pictures
    share: int
    place: Place
    photo: Entry


def _best(place: Place) -> list[Entry]:
    """The surest photo of each month in which a landmark was visited, then the second surest of each, and so on."""
    if place.landmark is None:
        return []
    id = place.landmark.id
    surest = sorted(
        place.photos, key=lambda photo: (-max(s.confidence for s in photo.sightings if s.id == id), photo.id)
    )
    taken: Counter[tuple[int, int] | None] = Counter()
    turns = {}
    for photo in surest:
        month = (photo.taken.year, photo.taken.month) if photo.taken else None
        turns[photo.id] = taken[month]
        taken[month] += 1
    return sorted(surest, key=lambda photo: turns[photo.id])[:PER_LANDMARK]
