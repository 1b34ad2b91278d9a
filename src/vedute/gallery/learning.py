"""Learning a gallery's vocabulary, and learning it again from the stored pictures once the gallery has outgrown it."""

import secrets
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from PIL import Image

from vedute.errors import PhotoError, StoreError
from vedute.features.classic import ClassicDescriber, features_of
from vedute.features.description import Description
from vedute.features.sift import SIDE, Sift
from vedute.features.vocabulary import sample_size
from vedute.gallery.adding import digest_of
from vedute.gallery.listing import Listing
from vedute.gallery.store import Store
from vedute.parallel import ordered_map
from vedute.photos import Source, read_photo

SAMPLE_PHOTOS = 1000  # or more, where a large vocabulary needs them
FEATURES_A_PHOTO = 640
TOO_FEW_FEATURES = 5000  # Learning from so few costs next to nothing, so it is done again at every addition.
# How many times over a gallery grows before it learns again: while all of it was the sample, and once it was larger.
GROWTH, LATE_GROWTH = 2, 10


Sampled = dict[bytes, Sift]  # the features that were learned from, by the digest of their photo's pixels


@dataclass(frozen=True)
class Lesson:
    """`good_until` is the last photo id that the describer may serve. Ids also count photos that replaced others."""

    describer: bytes
    good_until: int
    sampled: Sampled


@dataclass(frozen=True)
class Recalling:
    """A describer that does not extract the features of the sample a second time."""

    describer: ClassicDescriber
    sampled: Sampled

    def describe(self, image: Image.Image) -> Description:
        features = self.sampled.pop(digest_of(image), None) if self.sampled else None
        return self.describer.describe(image) if features is None else self.describer.description(features)

    def __reduce__(self) -> tuple[type, tuple]:
        """The sample is too large to send to a cluster."""
        return Recalling, (self.describer, {})


def learn_if_outgrown(store: Store, entries: Listing) -> Sampled:
    """Leave the store with a vocabulary that suits its photos and the `entries` to come. One caller at a time."""
    room = (store.get("vocabulary_until") or 0) - store.latest().last_photo
    if len(entries) <= room or len(coming := _new_photos(store, entries)) <= max(0, room):
        return {}
    if (lesson := _learn(store, coming)) is None:
        return {}
    _adopt(store, lesson)
    return lesson.sampled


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
    count, most = len(stored) + len(coming), max(SAMPLE_PHOTOS, sample_size(words) // FEATURES_A_PHOTO)
    chosen = np.random.default_rng(0).permutation(count)
    photos = (store.picture(stored[at]) if at < len(stored) else coming[at - len(stored)] for at in chosen)
    readable = filter(None, ordered_map(partial(_sampled, method), photos))
    if not (sampled := list(islice(readable, most))):
        return None
    sample = [features for _, features in sampled]
    growth = 1 if sum(map(len, sample)) < TOO_FEW_FEATURES else GROWTH if count <= most else LATE_GROWTH
    learned_from = count if len(sample) == most else len(sample)
    good_until = store.latest().last_photo - len(stored) + growth * learned_from
    return Lesson(ClassicDescriber.learn(method, sample, words).to_bytes(), good_until, dict(sampled))


def _adopt(store: Store, lesson: Lesson) -> None:
    """Describe every stored picture anew, aside; then swap in the vocabulary and all the vectors in one transaction."""
    describer = Recalling(ClassicDescriber.from_bytes(store.get("method"), lesson.describer), lesson.sampled)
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


def _sampled(method: str, photo: Source | None) -> tuple[bytes, Sift] | None:
    if photo is None:  # It was removed just now.
        return None
    try:
        image = read_photo(photo, SIDE).image
    except PhotoError:
        return None
    return digest_of(image), features_of(method, image)


def _described(describer: Recalling, stored: tuple[int, bytes]) -> tuple[int, bytes]:
    photo, picture = stored
    try:
        return photo, describer.describe(read_photo(picture, SIDE).image).vector.tobytes()
    except PhotoError as error:
        raise StoreError(f"the stored picture of reference {photo} is damaged: remove that reference") from error
