"""The places as GeoJSON and CSV: one record each."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vedute.collection.places.grouping import Place, days
from vedute.files import replacing
from vedute.tables import TableWriter

COLUMNS = ("kind", "id", "name", "city", "country", "lat", "lon", "photos", "first", "last")
CREDIT = "Towns from GeoNames (geonames.org), CC BY 4.0"


def write_csv(places: Iterable[Place], path: Path) -> None:
    # The byte order mark is how a spreadsheet knows UTF-8.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        table = TableWriter(file, COLUMNS)
        for place in places:
            table.write(_record(place).values())


def write_geojson(places: Iterable[Place], path: Path) -> None:
    """A place whose position is not known has a null geometry, as RFC 7946 provides."""
    features = []
    for record in map(_record, places):
        point = [record.pop("lon"), record.pop("lat")]
        geometry = None if None in point else {"type": "Point", "coordinates": point}
        features.append({"type": "Feature", "geometry": geometry, "properties": record})
    collection = {"type": "FeatureCollection", "attribution": CREDIT, "features": features}
    with replacing(path) as draft:
        draft.write_text(json.dumps(collection, ensure_ascii=False) + "\n", encoding="utf-8")


def _record(place: Place) -> dict[str, Any]:
    kind = "landmark" if place.landmark else "town" if place.city.name else "remote"
    names = (kind, place.landmark and place.landmark.id, place.name, place.city.name, place.city.country)
    dates = (day and day.isoformat() for day in days(place.photos))
    return dict(zip(COLUMNS, (*names, *(place.position or (None, None)), len(place.photos), *dates), strict=True))
