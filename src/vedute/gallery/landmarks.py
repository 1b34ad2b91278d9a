"""A gallery's landmarks: the user's labels, each perhaps joined to its twin in the atlas."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, count

from vedute.atlas import Landmark, fold, load_atlas
from vedute.errors import UsageError
from vedute.features.neural import SEMANTIC, raw_vectors
from vedute.gallery import identity
from vedute.gallery.identity import name_key
from vedute.gallery.labels import Label, printable
from vedute.gallery.store import Store
from vedute.photos.metadata import Position

# `slug` is the landmark's public id. Rows share one where two of the user's names turn out to be one atlas landmark.
# `apart` marks a row that only a place, and no longer its looks, can join to a namesake in the atlas.
TABLES = (
    """CREATE TABLE landmarks (id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL, slug TEXT NOT NULL,
        in_atlas INTEGER NOT NULL DEFAULT 0, apart INTEGER NOT NULL DEFAULT 0,
        name TEXT NOT NULL, city TEXT, country TEXT, lat REAL, lon REAL, number INTEGER UNIQUE)""",
    "CREATE INDEX landmarks_by_key ON landmarks (key)",
    "CREATE INDEX landmarks_by_slug ON landmarks (slug)",
    "CREATE INDEX photos_by_origin ON photos (origin)",
)
COLUMNS = "slug, in_atlas, name, city, country, lat, lon"
LOOKED_AT = 32  # photos of a landmark that stand for its looks


@dataclass(frozen=True)
class Reference:
    """A photo in a gallery. `origin` is the path that it was added by."""

    id: int
    origin: str
    landmark: Landmark


@dataclass(frozen=True)
class Stored:
    """A row of the table. `label` holds what the user said, and the slug as its `id`."""

    row: int
    in_atlas: bool
    apart: bool
    label: Label

    @property
    def landmark(self) -> Landmark:
        it = self.label
        return landmark_of(it.id or "", self.in_atlas, it.name, it.city, it.country, it.lat, it.lon)

    def fits(self, label: Label) -> bool:
        """Whether a label may mean this landmark."""
        own = self.label
        if label.number is not None or (label.id and own.number is not None):
            return label.number == own.number
        if label.name == own.id and label == Label(label.name):
            return True
        if identity.elsewhere(label, own) or not identity.same_name(label.name, own.name):
            return False
        if not self.in_atlas or (whole := identity.merged(own, label)) == own:
            return True
        # A place that is new and does not settle it makes a row of its own, which its own photos may join.
        settled = identity.same_place(whole, self.landmark)
        return (whole.city, whole.position) == (own.city, own.position) if settled is None else settled


def landmark_of(
    slug: str, in_atlas: int, name: str, city: str | None, country: str | None, lat: float | None, lon: float | None
) -> Landmark:
    """A row's COLUMNS as a landmark. A twin keeps the user's name, and takes all else from the atlas."""
    twin = load_atlas().get(slug) if in_atlas else None
    if twin is None:
        return Landmark(slug, name, city=city, country=country, lat=lat, lon=lon)
    return replace(twin, name=name, aliases=tuple(alias for alias in (twin.name, *twin.aliases) if alias != name))


def select(store: Store, condition: str, *parameters: object) -> list[Stored]:
    sql = f"SELECT id, in_atlas, apart, name, city, country, lat, lon, number, slug FROM landmarks WHERE {condition}"
    rows = store.query(f"{sql} ORDER BY id", parameters)
    return [Stored(row, in_atlas, apart, Label(*label)) for row, in_atlas, apart, *label in rows]


def of_photo(store: Store, photo: int) -> Stored:
    return select(store, "id = (SELECT landmark FROM photos WHERE id = ?)", photo)[0]


def named(store: Store, name: str) -> dict[int, Landmark]:
    """The rows with this name, by row id."""
    name = printable(name)
    found = select(store, "key = ?", name_key(name))
    return {stored.row: stored.landmark for stored in found if identity.same_name(name, stored.label.name)}


def find(store: Store, label: Label) -> Stored | None:
    """The row that a label means, if there is one yet."""
    if label.number is not None:
        return next(iter(select(store, "number = ?", label.number)), None)
    fitting = [it for it in select(store, "key = ? OR slug = ?", name_key(label.name), label.name) if it.fits(label)]
    fitting = [it for it in fitting if it.label.id == (label.id or label.name)] or fitting
    fitting = [it for it in fitting if it.label.number is None] or fitting
    if len({it.label.id for it in fitting}) <= 1:
        return next(iter(fitting), None)
    if (choice := identity.nearest(label, [it.label for it in fitting])) is None:
        raise ambiguous(label.name, [it.landmark for it in fitting])
    return fitting[choice]


def ambiguous(name: str, namesakes: list[Landmark]) -> UsageError:
    ids = [it.id + (f" ({place})" if (place := it.city or it.country) else "") for it in namesakes[:10]]
    return UsageError(f"several landmarks are named '{name}': in place of the name, give the id {' or '.join(ids)}")


def enter(store: Store, label: Label) -> int:
    """The row for a label, made if need be."""
    if stored := find(store, label):
        complete(store, stored, label)
        return stored.row
    # An export gives its twins their atlas id and place, so a landmark with another id was none.
    apart = bool(label.id and not load_atlas().get(label.id))
    sql = """INSERT INTO landmarks (key, slug, apart, number, name, city, country, lat, lon)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"""
    return int(store.value(sql, [name_key(label.name), _new_slug(store, label), apart, label.number, *label.facts]))


def complete(store: Store, stored: Stored, label: Label) -> bool:
    """Give a row the facts that it lacked, and say whether there were any."""
    whole = identity.merged(stored.label, label)
    if whole != stored.label:
        sql = "UPDATE landmarks SET name = ?, city = ?, country = ?, lat = ?, lon = ? WHERE id = ?"
        store.query(sql, [*whole.facts, stored.row])
    return whole != stored.label


def join_atlas(store: Store, row: int, cameras: list[Position]) -> None:
    """Look for a row's twin in the atlas, now that it has new photos or facts."""
    stored, atlas = select(store, "id = ?", row)[0], load_atlas()
    label, looks = stored.label, None
    if stored.in_atlas or not atlas.named(label.name):
        return
    if store.get("method") == "neural":
        sql = f"SELECT vector FROM vectors JOIN photos ON id = photo WHERE landmark = ? LIMIT {LOOKED_AT}"
        looks = raw_vectors([vector for (vector,) in store.query(sql, [row])])[:, SEMANTIC]
    twin = identity.placed_twin(atlas, label) if stored.apart else identity.atlas_twin(atlas, label, looks, cameras)
    # Two numbers are two landmarks, whatever they are called.
    if twin and (label.number is None or not select(store, "slug = ? AND number IS NOT NULL", twin.id)):
        store.query("UPDATE landmarks SET slug = ?, in_atlas = 1 WHERE id = ?", [twin.id, row])
    elif identity.ruled_out(atlas, label, cameras):  # Only the verdict is kept: where a user stood is private.
        store.query("UPDATE landmarks SET apart = 1 WHERE id = ?", [row])


def drop_empty(store: Store, rows: Iterable[int]) -> None:
    sql = "DELETE FROM landmarks WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM photos WHERE landmark = ?1)"
    for row in rows:
        store.query(sql, [row])


def _new_slug(store: Store, label: Label) -> str:
    plain, placed = _slug(label.name), _slug(f"{label.name} {label.city or label.country or ''}")
    preferred = [_slug(label.id)] if label.id else []
    preferred += [] if label.number is None else [f"gldv2-{label.number}"]
    taken, atlas = "SELECT 1 FROM landmarks WHERE slug = ?", load_atlas()
    slugs = chain(preferred, [plain, placed], (f"{placed}-{number}" for number in count(2)))
    return next(slug for slug in slugs if not atlas.get(slug) and not store.value(taken, [slug]))


def _slug(text: str) -> str:
    return fold(text).replace(" ", "-") or "landmark"
