"""When two landmarks are one. A shared name is never enough: there are many Trinity Churches."""

import numpy as np

from vedute.atlas import Atlas, Landmark, distance, fold
from vedute.atlas.towns import country_code, town_positions
from vedute.gallery.labels import Label

SAME_SITE = 25  # km between two positions given for one landmark
SAME_AREA = 60  # km between a landmark and a town, or a camera, that places it
# With no place to go by, a name must be among this many atlas names that fit the photos best.
LOOKS_RANK = 10


def contradicts(label: Label, known: Landmark) -> bool:
    """Whether a label puts its landmark somewhere else than `known` is."""
    return same_place(label, known) is False


def same_place(label: Label, known: Landmark) -> bool | None:
    """None where the facts do not settle it."""
    if label.position and known.position:
        return bool(distance(label.position, known.position) <= SAME_SITE)
    if label.country and known.country and fold(label.country) != fold(known.country):
        codes = {country_code(label.country), country_code(known.country)}
        if len(codes) == 2 and None not in codes:
            return False
    if not (label.city and known.city):
        return None
    if fold(label.city) == fold(known.city):
        return True
    # The atlas's city is one of several that a traveller might name; the user's own cities are taken at their word.
    towns = town_positions(label.city) if known.fame and known.position else None
    if towns is None or known.position is None:
        return False
    return bool(distance(towns, known.position).min() <= SAME_AREA) if towns else None


def atlas_twin(
    atlas: Atlas, label: Label, looks: np.ndarray | None, camera: tuple[float, float] | None
) -> Landmark | None:
    """The atlas's row for a gallery's landmark: the same name, and the same place or else the same looks.

    `looks` is its photos' SigLIP2 embeddings (n, 768), if the method has them. `camera` is where one was taken.
    """
    namesakes = [(row, same_place(label, row)) for row in atlas.named(label.name)]
    if placed := [row for row, same in namesakes if same]:
        return max(placed, key=lambda row: (fold(row.name) == fold(label.name), row.fame))
    open_rows = [row for row, same in namesakes if same is None]
    if camera:
        return next((row for row in open_rows if distance(camera, (row.lat or 0, row.lon or 0)) <= SAME_AREA), None)
    if not open_rows or looks is None:
        return open_rows[0] if len(open_rows) == 1 and open_rows[0].fame == 3 else None
    scores = atlas.embeddings @ looks.mean(axis=0)
    best = max(open_rows, key=lambda row: scores[atlas.rows[row.id]])
    return best if (scores > scores[atlas.rows[best.id]]).sum() < LOOKS_RANK else None
