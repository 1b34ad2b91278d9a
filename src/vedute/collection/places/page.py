"""The page: a map, the places by country and city, and the trips."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vedute.collection.catalog import Progress
from vedute.collection.places.basemap import basemap
from vedute.collection.places.grouping import City, Place, days
from vedute.collection.places.pictures import Thumbnails, choose_pictures
from vedute.collection.places.trips import Trip, find_trips
from vedute.errors import UsageError
from vedute.pages import render_page, write_page

TEMPLATE = Path(__file__).with_name("web") / "page.html"
MOST_BYTES = 14_000_000  # With a mail's encoding it stays under the common limit of 20 MB.


def write_map(
    places: Sequence[Place],
    page: Path,
    title: str,
    thumbnail: Thumbnails | None = None,
    progress: Progress = lambda *_: None,
) -> None:
    """`places` are as `group_photos` gives them. Without `thumbnail`, which `Catalog` has, it shows no pictures."""
    numbers = {place: number for number, place in enumerate(places)}
    positions = np.array([place.position for place in places if place.position]).reshape(-1, 2)
    journal = {
        **_summary(places),
        "countries": _countries(places, numbers),
        "trips": [_trip(trip, numbers) for trip in find_trips(places)],
    }
    context = {"title": title, "journal": journal, "basemap": basemap(positions, {p.city.code for p in places})}
    room = MOST_BYTES - sum(
        len(part.encode(errors="replace")) for part in render_page(TEMPLATE, **context, pictures={})
    )
    if room < 0:
        raise UsageError(f"{len(places):,} places are too many for one page: write GeoJSON or CSV, or map a sub-folder")
    pictures = choose_pictures(places, thumbnail, room, progress) if thumbnail else {}
    write_page(TEMPLATE, page, **context, pictures={numbers[place]: found for place, found in pictures.items()})


def _countries(places: Sequence[Place], numbers: dict[Place, int]) -> list[dict[str, Any]]:
    tree: dict[str | None, dict[City, list[Place]]] = defaultdict(lambda: defaultdict(list))
    for place in places:
        tree[place.city.country][place.city].append(place)
    return _largest_first(
        {
            "name": country or "Elsewhere",
            "code": next(iter(cities)).code,
            **_summary([place for found in cities.values() for place in found]),
            "cities": _largest_first(_city(city, found, numbers) for city, found in cities.items()),
        }
        for country, cities in tree.items()
    )


def _city(city: City, places: Sequence[Place], numbers: dict[Place, int]) -> dict[str, Any]:
    near = [{"number": numbers[place], "photos": len(place.photos)} for place in places if not place.landmark]
    landmarks = [
        {
            "number": numbers[place],
            "name": place.name,
            "at": place.position,
            **_summary([place]),
            # So that pins can be added up without counting a photo of two landmarks twice.
            "own": sum(photo.sightings[0].id == place.landmark.id for photo in place.photos),
        }
        for place in places
        if place.landmark
    ]
    return {
        "name": city.name,
        "at": city.position,
        **_summary(places),
        "near": near[0] if near else None,
        "landmarks": landmarks,
    }


def _trip(trip: Trip, numbers: dict[Place, int]) -> dict[str, Any]:
    stops = [[str(s.first), str(s.last), s.photos, [numbers[place] for place in s.places]] for s in trip.stops]
    return {"name": trip.title, "first": str(trip.first), "last": str(trip.last), "stops": stops}


def _summary(places: Sequence[Place]) -> dict[str, Any]:
    photos = {photo.id: photo for place in places for photo in place.photos}
    first, last = days(photos.values())
    return {"photos": len(photos)} | ({"first": str(first), "last": str(last)} if first else {})


def _largest_first(nodes: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(nodes, key=lambda node: (-node["photos"], node["name"] or ""))
