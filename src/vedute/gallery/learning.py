"""Learning a gallery's vocabulary, and learning it again from the stored pictures once the gallery has outgrown it."""

import secrets
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from vedute.errors import PhotoError, StoreError
from vedute.features.classic import ClassicDescriber, features_of
from vedute.features.sift import SIDE, Sift
from vedute.gallery.adding import digest_of
from vedute.gallery.listing import Listing
from vedute.gallery.store import Store
from vedute.parallel import ordered_map
from vedute.photos import Source, read_photo

SAMPLE_PHOTOS = 1000  # or one for every 20 words, if that is more
TOO_FEW_FEATURES = 5000  # Learning from so few costs next to nothing, so it is done again at every addition.
# How many times over a gallery grows before it learns again: while all of it was the sample, and once it was larger.
GROWTH, LATE_GROWTH = 2, 10


@dataclass(frozen=True)
class Lesson:
    """`good_until` is the last photo id that the describer may serve. Ids also count photos that replaced others."""

    describer: bytes
    good_until: int


def learn_if_outgrown(store: Store, entries: Listing) -> None:
    """Leave the store with a vocabulary that suits its photos and the `entries` to come. One caller at a time."""
    room = (store.get("vocabulary_until") or 0) - store.latest().last_photo
    if len(entries) <= room or len(coming := _new_photos(store, entries)) <= max(0, room):
        return
    if lesson := _learn(store, coming):
        adopt(store, lesson)


def _new_photos(store: Store, entries: Listing) -> list[Source]:
    found = {}
    for entry in entries:
        try:
            found[entry.digest or digest_of(entry.photo)] = entry.photo
        except (OSError, PhotoError, TypeError, ValueError):  # Adding reports it.
            continue
    return [photo for digest, photo in found.items() if store.find(digest) is None]


def _learn(store: Store, coming: list[Source]) -> Lesson | None:
    """None if no photo could be read."""
    method, words, stored = store.get("method"), store.get("words"), _photo_ids(store)
    count, most = len(stored) + len(coming), max(SAMPLE_PHOTOS, words // 20)
    chosen = np.random.default_rng(0).permutation(count)
    photos = (store.picture(stored[at]) if at < len(stored) else coming[at - len(stored)] for at in chosen)
    readable = (features for features in ordered_map(partial(_features, method), photos) if features is not None)
    if not (sample := list(islice(readable, most))):
        return None
    growth = 1 if sum(map(len, sample)) < TOO_FEW_FEATURES else GROWTH if count <= most else LATE_GROWTH
    learned_from = count if len(sample) == most else len(sample)
    good_until = store.latest().last_photo - len(stored) + growth * learned_from
    return Lesson(ClassicDescriber.learn(method, sample, words).to_bytes(), good_until)


def adopt(store: Store, lesson: Lesson) -> None:
    """Describe every stored picture anew, aside; then swap in the vocabulary and all the vectors in one transaction."""
    describer = ClassicDescriber.from_bytes(store.get("method"), lesson.describer)
    store.query("DROP TABLE IF EXISTS temp.described")
    store.query("CREATE TEMP TABLE described (photo INTEGER PRIMARY KEY, vector BLOB)")
    pictures = ((photo, picture) for photo in _photo_ids(store) if (picture := store.picture(photo)))
    for row in ordered_map(partial(_described, describer), pictures):
        store.query("INSERT INTO described VALUES (?, ?)", row)
    with store.writing():
        store.query("UPDATE vectors SET vector = d.vector FROM described d WHERE d.photo = vectors.photo")
        store.set("vocabulary", lesson.describer)
        store.set("vocabulary_token", secrets.token_hex(8))
        store.set("vocabulary_until", lesson.good_until)
    store.query("DROP TABLE described")


def _photo_ids(store: Store) -> list[int]:
    return [photo for (photo,) in store.query("SELECT id FROM photos ORDER BY id")]


def _features(method: str, photo: Source | None) -> Sift | None:
    try:
        return None if photo is None else features_of(method, read_photo(photo, SIDE).image)
    except PhotoError:
        return None


def _described(describer: ClassicDescriber, stored: tuple[int, bytes]) -> tuple[int, bytes]:
    photo, picture = stored
    if (features := _features(describer.method, picture)) is None:
        raise StoreError(f"the stored picture of reference {photo} is damaged: remove that reference")
    return photo, describer.vector(features).tobytes()
