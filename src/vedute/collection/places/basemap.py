"""The map under the pins: the whole world coarsely, and in detail where the photos are."""

from collections.abc import Collection
from typing import Any

import numpy as np
import shapely

from vedute.collection.places import terrain
from vedute.collection.places.countries import load_world
from vedute.collection.places.towns import load_towns

UNIT = 0.002  # degrees to a step of the outlines' whole numbers
COARSE, FINE = 0.07, 0.006  # degrees that a simplified outline may be off by
DETAIL_AROUND = 4  # degrees from a place within which the map is drawn finely
GREAT_LAKE, SMALL_LAKE = 1500, 25  # square kilometres: the least that is drawn anywhere, and in detail
LARGEST_TOWNS = 1000  # named wherever they are
NEIGHBOURS = 30  # towns named around each place
MOST_TOWNS = 12_000


def basemap(positions: np.ndarray, visited: Collection[str | None]) -> dict[str, Any]:
    """What the page draws around places at `positions` (n, 2), in the countries with the `visited` codes.

    An area is its colour's name, its coarse rings and its fine ones.
    """
    world, towns = load_world(), load_towns()
    squares = np.unique(np.floor(positions[:, ::-1]), axis=0)
    surroundings = shapely.STRtree(shapely.box(*(squares - DETAIL_AROUND).T, *(squares + 1 + DETAIL_AROUND).T))

    def in_detail(shapes: np.ndarray) -> list[list[list[int]]]:
        near = np.isin(np.arange(len(shapes)), surroundings.query(shapes)[0])
        return _simplified(shapes, near, FINE)

    fills = ["visited" if country.code and country.code in visited else "land" for country in world.countries]
    lakes, sizes = terrain.lakes(SMALL_LAKE)
    areas = zip(
        [fills[owner] for owner in world.owners] + ["sea"] * len(lakes),
        _simplified(world.polygons, True, COARSE) + _simplified(lakes, sizes >= GREAT_LAKE, COARSE),
        in_detail(world.polygons) + in_detail(lakes),
        strict=True,
    )
    rows = np.union1d(np.arange(LARGEST_TOWNS), towns.around(positions, NEIGHBOURS))[:MOST_TOWNS]
    return {
        "unit": UNIT,
        "areas": [area for area in areas if area[1] or area[2]],
        "rivers": [line for lines in in_detail(terrain.rivers()) for line in lines],
        "relief": terrain.relief(positions),
        "countries": [[country.name, *np.round(country.middle, 2), country.label_zoom] for country in world.countries],
        "towns": [[(town := towns.towns[row]).name, *np.round(town.position, 3), town.population] for row in rows],
    }


def _simplified(shapes: np.ndarray, wanted: np.ndarray | bool, off: float) -> list[list[list[int]]]:
    """Each shape's rings or line as longitude, latitude, longitude... in UNITs, each point less the one before."""
    simple = shapely.simplify(np.where(wanted, shapes, np.array(None)), off, preserve_topology=False)
    outlines = np.where(shapely.get_dimensions(simple) == 2, shapely.boundary(simple), simple)
    lines, owners = shapely.get_parts(outlines, return_index=True)
    found: list[list[list[int]]] = [[] for _ in shapes]
    for line, owner in zip(lines, owners, strict=True):
        steps = np.rint(shapely.get_coordinates(line) / UNIT).astype(int)
        steps[1:] -= steps[:-1].copy()
        found[owner] += [steps.ravel().tolist()] if len(steps) else []
    return found
