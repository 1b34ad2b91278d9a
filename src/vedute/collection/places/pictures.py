"""Chooses and makes the page's pictures.

Only photos in which a landmark was recognised are shown. Any other may be a bedroom, a child or a passport.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from vedute.collection.catalog import Entry
from vedute.collection.places.grouping import Place
from vedute.errors import PhotoError
from vedute.pages import picture_uri
from vedute.parallel import ordered_map
from vedute.photos import read_photo, to_picture

Thumbnails = Callable[[int], bytes | None]  # by photo id

PER_LANDMARK = 12
LARGE = 150  # pictures made anew from their originals; the rest are the catalog's thumbnails
LARGE_SIDE = 560
MARKUP = 100  # bytes around a picture in the page


@dataclass(frozen=True)
class Picture:
    uri: str
    day: date | None


def choose_pictures(places: Sequence[Place], thumbnail: Thumbnails, room: int) -> dict[Place, list[Picture]]:
    """Each landmark's pictures, its cover first, in `room` bytes. Every landmark gets one before any gets a second."""
    turns = [(turn, place, photo) for place in places for turn, photo in enumerate(_best(place))]
    seen: Counter[str | None] = Counter()
    rank = {}
    for place in places:  # So that each country's covers get their share of the large ones.
        rank[place] = seen[place.city.country]
        seen[place.city.country] += bool(place.landmark)
    turns.sort(key=lambda turn: (turn[0], rank[turn[1]]))

    def make(number: int) -> bytes | None:
        photo = turns[number][2]
        if number < LARGE:
            with suppress(PhotoError):  # It has gone since it was catalogued.
                return to_picture(read_photo(photo.path, LARGE_SIDE * 2 // 3).image, LARGE_SIDE)
        return thumbnail(photo.id)

    chosen = defaultdict(list)
    for (_, place, photo), picture in zip(turns, ordered_map(make, range(len(turns))), strict=True):
        if picture:
            uri = picture_uri(picture)
            if (room := room - len(uri) - MARKUP) < 0:
                break
            chosen[place].append(Picture(uri, photo.taken.date() if photo.taken else None))
    return dict(chosen)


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
