"""The map under the pins: the whole world coarsely, and in detail where the photos are."""

from collections.abc import Collection
from typing import Any

import numpy as np
import shapely

from vedute.collection.places.countries import load_world
from vedute.collection.places.towns import load_towns

UNIT = 0.002  # degrees to a step of the outlines' whole numbers
COARSE, FINE = 0.07, 0.006  # degrees that a simplified outline may be off by
DETAIL_AROUND = 4  # degrees from a place within which land is drawn finely
LARGEST_TOWNS = 1000  # named wherever they are
NEIGHBOURS = 30  # towns named around each place
MOST_TOWNS = 12_000


def basemap(positions: np.ndarray, visited: Collection[str | None]) -> dict[str, Any]:
    """What the page draws around places at `positions` (n, 2), in the countries with the `visited` codes."""
    world, towns = load_world(), load_towns()
    squares = np.unique(np.floor(positions[:, ::-1]), axis=0)
    surroundings = shapely.STRtree(shapely.box(*(squares - DETAIL_AROUND).T, *(squares + 1 + DETAIL_AROUND).T))
    detailed = set(surroundings.query(world.polygons)[0].tolist())
    coarse, fine = (shapely.simplify(world.polygons, off, preserve_topology=False) for off in (COARSE, FINE))
    been = [bool(country.code) and country.code in visited for country in world.countries]
    land = [
        [int(been[owner]), _rings(coarse[row]), _rings(fine[row]) if row in detailed else []]
        for row, owner in enumerate(world.owners)
    ]
    rows = np.union1d(np.arange(LARGEST_TOWNS), towns.around(positions, NEIGHBOURS))[:MOST_TOWNS]
    return {
        "unit": UNIT,
        "land": [piece for piece in land if piece[1] or piece[2]],
        "countries": [[country.name, *np.round(country.middle, 2), country.label_zoom] for country in world.countries],
        "towns": [[(town := towns.towns[row]).name, *np.round(town.position, 3), town.population] for row in rows],
    }


def _rings(outline: shapely.Geometry) -> list[list[int]]:
    """Each ring as longitude, latitude, longitude..., in UNITs, each point less the one before."""
    rings = (shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(outline)))
    return [np.diff(np.rint(ring / UNIT).astype(int), axis=0, prepend=0).ravel().tolist() for ring in rings]
