"""When two landmarks are one. A shared name is never enough: there are many Trinity Churches."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vedute.atlas import Atlas, Landmark, distance, fold
from vedute.atlas.towns import country_code, town_positions
from vedute.errors import UsageError
from vedute.gallery.labels import Label
from vedute.photos.metadata import Position

SAME_SITE = 2  # km between two positions of one building
SAME_AREA = 60  # km between an atlas landmark and a town or position that may still mean it
SAME_REGION = 300  # the same, for a landmark that is long, or is seen from afar
VAST = {"bay", "canal", "canyon", "desert", "forest", "glacier", "island", "lake", "mountain", "park", "river"}
VAST |= {"valley", "volcano", "wall"}
# With no place to go by, a name must be among this many atlas names that fit the photos best.
LOOKS_RANK = 3


def name_key(name: str) -> str:
    """What all spellings of a name share. Unlike `fold`, it keeps "Hall 1.2" and "Hall 12" apart."""
    return re.sub("[\u0300-\u036f]", "", _spelling(name))


def same_name(a: str, b: str) -> bool:
    """Accents may be left out, but not changed: in Vietnamese they are all that tells some names apart."""
    a, b = _spelling(a), _spelling(b)
    return a == b or ((a.isascii() or b.isascii()) and name_key(a) == name_key(b))


def _spelling(name: str) -> str:
    spaced = re.sub(r"_|(?<=\w)-(?=\w)", " ", name.casefold().replace("’", "'"))
    return " ".join(unicodedata.normalize("NFD", spaced).split())


def elsewhere(a: Label | Landmark, b: Label | Landmark) -> bool:
    """Whether any fact that a user gave of two landmarks differs. More facts can never make them one again."""
    if a.position and b.position and distance(a.position, b.position) > SAME_SITE:
        return True
    if a.city and b.city and fold(a.city) != fold(b.city):
        return True
    if a.country and b.country and fold(a.country) != fold(b.country):
        return not country_code(a.country) or country_code(a.country) != country_code(b.country)
    return False


def merged(first: Label, other: Label) -> Label:
    """`first`, with the facts and the accents that only `other` has."""
    placed = first if first.position else other
    accented = first.name.isascii() and not other.name.isascii() and same_name(first.name, other.name)
    city, country = first.city or other.city, first.country or other.country
    name = other.name if accented else first.name
    return replace(first, name=name, city=city, country=country, lat=placed.lat, lon=placed.lon)


def nearest(label: Label, fitting: list[Label]) -> int | None:
    """Which of several namesakes that all fit a label it means; None if only its position could tell."""
    if len(fitting) == 1:
        return 0
    if label.position and all(other.position for other in fitting):
        return int(distance(label.position, [other.position or () for other in fitting]).argmin())
    return None


def completed(labels: Iterable[Label]) -> dict[Label, Label]:
    """Each label that shares its name, with all that the others say of its landmark, whichever row says it."""
    namesakes = defaultdict(list)
    for label in labels:
        namesakes[name_key(label.name)].append(label)
    return {label: whole for group in namesakes.values() if len(group) > 1 for label, whole in _grouped(group)}


def _grouped(namesakes: list[Label]) -> list[tuple[Label, Label]]:
    wholes: list[Label] = []
    parts: list[tuple[Label, int]] = []
    # The most telling labels go first, so that a vague one meets all that it could mean.
    for label in sorted(namesakes, key=lambda it: (not it.position, not it.city, not it.country, it.name.isascii())):
        fitting = [n for n, it in enumerate(wholes) if not elsewhere(label, it) and same_name(label.name, it.name)]
        if not fitting:
            fitting.append(len(wholes))
            wholes.append(label)
        if (choice := nearest(label, [wholes[n] for n in fitting])) is None:
            meanings = " or ".join(f"'{wholes[n]}'" for n in fitting[:3])
            raise UsageError(f"'{label}' could be {meanings}: say which, for each of its photos")
        wholes[fitting[choice]] = merged(wholes[fitting[choice]], label)
        parts.append((label, fitting[choice]))
    return [(label, wholes[n]) for label, n in parts]


def contradicts(label: Label, known: Landmark) -> bool:
    """Whether a label puts its landmark somewhere else than `known` is."""
    return same_place(label, known) is False


def same_place(label: Label, known: Landmark) -> bool | None:
    """None where the facts do not settle it.

    Users are taken at their word. The atlas is not: its city is one of several that a traveller might name.
    """
    if not (known.fame and known.position):
        if elsewhere(label, known):
            return False
        return True if (label.city and known.city) or (label.position and known.position) else None
    if label.position and (near := _near(label.position, known)) is not None:
        return near
    if label.country and known.country and fold(label.country) != fold(known.country):
        codes = {country_code(label.country), country_code(known.country)}
        if len(codes) == 2 and None not in codes:
            return False
    if not label.city:
        return None
    if fold(label.city) == fold(known.city or ""):
        return True
    if not (towns := town_positions(label.city)):
        return None
    town = towns[int(distance(towns, known.position).argmin())]
    if _near(town, known) is False:
        return False
    return True if town in town_positions(known.city or "") else None  # Roma is Rome.


def _near(position: Position, known: Landmark) -> bool | None:
    kilometres = distance(position, known.position or ())
    if kilometres <= SAME_SITE:
        return True
    return None if kilometres <= (SAME_REGION if known.kind in VAST else SAME_AREA) else False


def ruled_out(atlas: Atlas, label: Label, cameras: list[Position]) -> bool:
    """Whether all photos that know their position were taken far from every namesake in the atlas."""
    return bool(cameras) and all(_near(camera, row) is False for row in atlas.named(label.name) for camera in cameras)


def atlas_twin(atlas: Atlas, label: Label, looks: np.ndarray | None, cameras: list[Position]) -> Landmark | None:
    """The atlas's row for a gallery's landmark: the same name, and the same place or else the same looks.

    `looks` is its photos' SigLIP2 embeddings (n, 768), if the method has them. `cameras` is where some were taken.
    """
    if placed := placed_twin(atlas, label):
        return placed
    possible = []
    for row in atlas.named(label.name):
        verdicts = {_near(camera, row) for camera in cameras}
        if same_place(label, row) is None and verdicts != {False}:
            if True in verdicts:
                return row
            possible.append(row)
    if not possible or looks is None:
        return possible[0] if len(possible) == 1 and possible[0].fame == 3 and not label.city else None
    scores = atlas.embeddings @ looks.mean(axis=0)
    best = max(possible, key=lambda row: scores[atlas.rows[row.id]])
    # The next town's church of the same name is built in the same style, so another town asks for more.
    return best if looks_rank(atlas, best, scores) < (1 if label.city else LOOKS_RANK) else None


def placed_twin(atlas: Atlas, label: Label) -> Landmark | None:
    """The atlas's row with a label's name, in the label's place."""
    placed = [row for row in atlas.named(label.name) if same_place(label, row)]
    return max(placed, key=lambda row: (fold(row.name) == fold(label.name), row.fame), default=None)


def looks_rank(atlas: Atlas, landmark: Landmark, scores: np.ndarray) -> int:
    """How many atlas rows score above a landmark, other than its parts and its wholes."""
    better = np.flatnonzero(scores > scores[atlas.rows[landmark.id]])
    return sum(not atlas.related(landmark.id, atlas.landmarks[row].id) for row in better.tolist())
