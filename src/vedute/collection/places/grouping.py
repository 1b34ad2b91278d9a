"""Sorts photos into landmarks, and the rest into the towns that they were taken near."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from vedute.atlas import fold
from vedute.atlas.towns import country_code
from vedute.collection.catalog import Entry
from vedute.collection.places.countries import load_world
from vedute.collection.places.towns import Town, load_towns
from vedute.errors import UsageError
from vedute.photos.metadata import Position
from vedute.recognition import Candidate


@dataclass(frozen=True)
class City:
    """Unknown facts are None: a city without a name stands for the rest of its country. `code` is the country's."""

    name: str | None
    country: str | None
    code: str | None
    position: Position | None


NOWHERE = City(None, None, None, None)


@dataclass(frozen=True, eq=False)
class Place:
    """A landmark's photos; or, with no `landmark`, the other photos near a city."""

    landmark: Candidate | None
    city: City
    photos: Sequence[Entry] = field(repr=False)

    @property
    def name(self) -> str:
        if self.landmark:
            return self.landmark.name
        return f"near {self.city.name}" if self.city.name else "far from any town"

    @property
    def position(self) -> Position | None:
        return (self.landmark and _position(self.landmark)) or self.city.position


def days(photos: Iterable[Entry]) -> tuple[date, date] | tuple[None, None]:
    """The first and the last day on which any was taken."""
    times = [photo.taken for photo in photos if photo.taken]
    return (min(times).date(), max(times).date()) if times else (None, None)


def group_photos(entries: Iterable[Entry], use_gps: bool = True) -> list[Place]:
    """The places, those with the most photos first. Copies count once; a photo of two landmarks counts for both."""
    # Of copies, the one that is best known: only one of them may have a sidecar.
    ranked = sorted(entries, key=lambda entry: (bool(entry.sightings), bool(entry.position), bool(entry.taken)))
    photos = list({entry.id: entry for entry in ranked}.values())
    surroundings = _surroundings([photo for photo in photos if photo.position and use_gps])
    at_landmark, near_city = defaultdict(list), defaultdict(list)
    landmarks: dict[str, Candidate] = {}
    for photo in photos:
        for sighting in photo.sightings:
            landmarks.setdefault(sighting.id, sighting)
            at_landmark[sighting.id].append(photo)
        if not photo.sightings and photo.id in surroundings:
            near_city[surroundings[photo.id]].append(photo)
    places = [Place(None, city, found) for city, found in near_city.items()]
    own_cities: dict[tuple[str | None, str | None], City] = {}
    for id, found in sorted(at_landmark.items()):
        seen_from = Counter(surroundings[photo.id] for photo in found if photo.id in surroundings)
        places.append(Place(landmarks[id], _city_of(landmarks[id], seen_from, own_cities), found))
    return _largest_first(places)


def leave_out(places: Sequence[Place], names: Iterable[str]) -> list[Place]:
    """Without the landmarks, towns and countries of these names, and without their photos anywhere else."""
    hidden: set[int] = set()
    for name in names:
        found = {photo.id for place in places if _is_called(place, name) for photo in place.photos}
        if not found:  # A slip of the keys must not put it on a page that is then shared.
            raise UsageError(f"no landmark, town or country of these photos is called {name!r}")
        hidden |= found
    kept = (replace(place, photos=[photo for photo in place.photos if photo.id not in hidden]) for place in places)
    return _largest_first(place for place in kept if place.photos)


def _is_called(place: Place, name: str) -> bool:
    own = (place.landmark.id, *place.landmark.aliases) if place.landmark else ()
    return fold(name) in map(fold, filter(None, (place.name, place.city.name, place.city.country, *own)))


def _largest_first(places: Iterable[Place]) -> list[Place]:
    return sorted(places, key=lambda place: (-len(place.photos), place.name, place.city.country or ""))


def _surroundings(photos: list[Entry]) -> dict[int, City]:
    """By photo id."""
    cities = _cities_at(np.array([photo.position for photo in photos])) if photos else []
    return {photo.id: city for photo, city in zip(photos, cities, strict=True)}


def _cities_at(positions: np.ndarray) -> list[City]:
    codes = load_world().codes_at(positions)
    pairs = list(zip(load_towns().near(positions, codes), codes.tolist(), strict=True))
    cities = {(town, code): _as_city(town) if town else _city(None, code, None) for town, code in set(pairs)}
    return [cities[pair] for pair in pairs]


def _city_of(
    landmark: Candidate, seen_from: Counter[City], own_cities: dict[tuple[str | None, str | None], City]
) -> City:
    """What the landmark says of itself comes first; then its position; then where its photos were taken."""
    code, position = country_code(landmark.country), _position(landmark)
    usual = next((city for city, _ in seen_from.most_common() if code in (None, city.code)), NOWHERE)
    if landmark.city and (town := load_towns().named(landmark.city, code, position or usual.position)):
        return _as_city(town)
    if position and not (landmark.city and code):
        usual = _cities_at(np.array([position]))[0]
    if not landmark.city and usual.code and code in (None, usual.code):
        return usual
    # A village, or a name that GeoNames does not have: it lies where its first landmark does.
    city = _city(landmark.city, code or usual.code, position or usual.position, landmark.country)
    return own_cities.setdefault((city.name, city.country), city) if city.name else replace(city, position=None)


def _as_city(town: Town) -> City:
    return _city(town.name, town.country, town.position)


def _city(name: str | None, code: str | None, position: Position | None, country: str | None = None) -> City:
    return City(name, load_towns().country_names.get(code or "", country), code or None, position)


def _position(landmark: Candidate) -> Position | None:
    return None if landmark.lat is None or landmark.lon is None else (landmark.lat, landmark.lon)
