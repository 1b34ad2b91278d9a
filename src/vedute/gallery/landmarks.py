"""A gallery's landmarks: the user's labels, each perhaps joined to its twin in the atlas."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from itertools import chain, count

import numpy as np

from vedute.atlas import Landmark, fold, load_atlas
from vedute.errors import UsageError
from vedute.features.neural import SEMANTIC, raw_vectors
from vedute.gallery.identity import atlas_twin, contradicts
from vedute.gallery.labels import Label
from vedute.gallery.store import Store

# `slug` is the landmark's public id. Rows share one where two of the user's names turn out to be one atlas landmark.
TABLES = (
    """CREATE TABLE landmarks (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, slug TEXT NOT NULL,
        in_atlas INTEGER NOT NULL DEFAULT 0, name TEXT NOT NULL, city TEXT, country TEXT, lat REAL, lon REAL)""",
    "CREATE INDEX landmarks_by_key ON landmarks (key)",
    "CREATE INDEX landmarks_by_slug ON landmarks (slug)",
)
COLUMNS = "slug, in_atlas, name, city, country, lat, lon"


@dataclass(frozen=True)
class Reference:
    """A photo in a gallery. `origin` is the path that it was added by."""

    id: int
    origin: str
    landmark: Landmark


def landmark_of(
    slug: str, in_atlas: int, name: str, city: str | None, country: str | None, lat: float | None, lon: float | None
) -> Landmark:
    """A row's COLUMNS as a landmark. A twin keeps the user's name, and takes all else from the atlas."""
    twin = load_atlas().get(slug) if in_atlas else None
    if twin is None:
        return Landmark(slug, name, city=city, country=country, lat=lat, lon=lon)
    return replace(twin, name=name, aliases=tuple(alias for alias in (twin.name, *twin.aliases) if alias != name))


def named(store: Store, name: str) -> dict[int, Landmark]:
    """The rows with this name, by row id."""
    rows = store.query(f"SELECT id, {COLUMNS} FROM landmarks WHERE key = ?", [_key(name)])
    return {row[0]: landmark_of(*row[1:]) for row in rows}


def find(store: Store, label: Label) -> int | None:
    """The row that a label means, if there is one yet."""
    sql = "SELECT id FROM landmarks WHERE key = ? AND city IS ? AND country IS ? AND lat IS ? AND lon IS ?"
    if exact := store.value(sql, [_key(label.name), *astuple(label)[1:]]):
        return int(exact)
    fitting = {row: known for row, known in named(store, label.name).items() if not contradicts(label, known)}
    if len({known.id for known in fitting.values()}) > 1:
        places = " and ".join(known.city or known.country or known.id for known in fitting.values())
        raise UsageError(f"there is a '{label.name}' in {places}: give the city too, in a CSV")
    return next(iter(fitting), None)


def enter(store: Store, label: Label) -> int:
    """The row for a label, made if need be, and given any facts that it lacked."""
    row = find(store, label)
    if row is None:
        sql = "INSERT INTO landmarks (key, slug, name, city, country, lat, lon) VALUES (?,?,?,?,?,?,?) RETURNING id"
        return int(store.value(sql, [_key(label.name), _new_slug(store, label), *astuple(label)]))
    for column in ("city", "country", "lat", "lon"):
        if (value := getattr(label, column)) is not None:
            store.query(f"UPDATE landmarks SET {column} = ? WHERE id = ? AND {column} IS NULL", [value, row])
    return row


def join_atlas(store: Store, row: int, camera: tuple[float, float] | None) -> None:
    """Look for a row's twin in the atlas, now that it has new photos."""
    in_atlas, *facts = store.query("SELECT in_atlas, name, city, country, lat, lon FROM landmarks WHERE id = ?", [row])[
        0
    ]
    atlas, label = load_atlas(), Label(*facts)
    if in_atlas or not atlas.named(label.name):
        return
    looks: np.ndarray | None = None
    if store.get("method") == "neural":
        sql = "SELECT vector FROM vectors JOIN photos ON id = photo WHERE landmark = ? LIMIT 32"
        looks = raw_vectors([vector for (vector,) in store.query(sql, [row])])[:, SEMANTIC]
    if twin := atlas_twin(atlas, label, looks, camera):
        store.query("UPDATE landmarks SET slug = ?, in_atlas = 1 WHERE id = ?", [twin.id, row])


def drop_empty(store: Store, rows: Iterable[int]) -> None:
    for row in rows:
        store.query(
            "DELETE FROM landmarks WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM photos WHERE landmark = ?1)", [row]
        )


def _key(name: str) -> str:
    """Accents stay: in Vietnamese they are all that tells some names apart."""
    return " ".join(Label(name).name.replace("_", " ").casefold().split())


def _new_slug(store: Store, label: Label) -> str:
    plain, placed = (
        fold(text).replace(" ", "-") or "landmark" for text in (label.name, f"{label.name} {label.city or ''}")
    )
    taken, atlas = "SELECT 1 FROM landmarks WHERE slug = ?", load_atlas()
    slugs = chain([plain, placed], (f"{placed}-{number}" for number in count(2)))
    return next(slug for slug in slugs if not atlas.get(slug) and not store.value(taken, [slug]))
