"""Adding references: describe them in parallel, and commit them in batches."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from vedute.errors import PhotoError, UsageError
from vedute.features.description import Describer, Description
from vedute.gallery import landmarks
from vedute.gallery.labels import Entry, printable
from vedute.gallery.store import Store
from vedute.parallel import ordered_map
from vedute.photos import Source, read_photo, to_picture
from vedute.photos.pictures import BYTES_AT_448

BATCH = 64  # photos to a transaction
SIDE = 448


@dataclass
class AddReport:
    """What is safely stored so far. `conflicts` and `errors` hold a photo's origin and the cause of leaving it out."""

    total: int = 0
    added: int = 0
    known: int = 0
    conflicts: list[tuple[str, str]] = field(default_factory=list)
    errors: list[tuple[str, str]] = field(default_factory=list)

    @property
    def done(self) -> int:
        return self.added + self.known + len(self.conflicts) + len(self.errors)


@dataclass(frozen=True)
class Described:
    description: Description
    picture: bytes
    camera: tuple[float, float] | None


@dataclass(frozen=True)
class Work:
    """An entry on its way. `outcome` is None where the gallery has the photo, or an earlier entry brings it."""

    entry: Entry
    digest: bytes
    outcome: Described | PhotoError | None = None


def digest_of(photo: Source) -> bytes:
    """16 bytes that identify a file's content, or an image's pixels."""
    if isinstance(photo, str | os.PathLike):
        if not Path(photo).is_file():  # A named pipe would block for ever.
            raise FileNotFoundError(photo)
        with Path(photo).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()[:16]
    if isinstance(photo, Image.Image | np.ndarray):
        image = read_photo(photo, SIDE).image
        photo = repr(image.size).encode() + image.tobytes()
    return hashlib.sha256(photo).digest()[:16]


def add_entries(
    store: Store, describer: Describer, entries: list[Entry], progress: Callable[[AddReport], None]
) -> AddReport:
    report = AddReport(total=len(entries))
    progress(report)
    done = ordered_map(partial(_describe, describer), _identified(store, entries))
    while batch := list(islice(done, BATCH)):
        _commit(store, batch, report)
        progress(report)
    return report


def _identified(store: Store, entries: Iterable[Entry]) -> Iterator[tuple[Work, bool]]:
    """Each entry with its digest, and whether it needs describing."""
    for entry in entries:
        try:
            digest = entry.digest or digest_of(entry.photo)
        except (OSError, PhotoError, TypeError, ValueError):  # The reader names the cause.
            digest = b""
        yield Work(entry, digest), store.find(digest) is None


def _describe(describer: Describer, task: tuple[Work, bool]) -> Work:
    work, needed = task
    if not needed:
        return work
    try:
        photo = read_photo(work.entry.photo, SIDE)
    except PhotoError as error:
        return Work(work.entry, work.digest, error)
    picture = _exported_picture(work.entry, photo.size) or to_picture(photo.image, SIDE)
    return Work(work.entry, work.digest, Described(describer.describe(photo.image), picture, photo.position))


def _exported_picture(entry: Entry, size: tuple[int, int]) -> bytes | None:
    """A picture of ours is kept as it is: encoding it again would lose detail at every export."""
    if entry.digest is None or max(size) > SIDE or not isinstance(entry.photo, Path | bytes):
        return None
    content = entry.photo.read_bytes() if isinstance(entry.photo, Path) else entry.photo
    plain_webp = content[8:16] == b"WEBPVP8 "  # the simple format, which has no room for metadata
    return content if plain_webp and len(content) <= BYTES_AT_448 else None


def _commit(store: Store, batch: list[Work], report: AddReport) -> None:
    part = AddReport()
    cameras: dict[int, tuple[float, float] | None] = {}
    with store.writing():
        for work in batch:
            origin = printable(work.entry.origin) or f"photo-{work.digest.hex()[:12]}"
            try:
                if (known := store.find(work.digest)) is not None:
                    _note_known(store, known, work.entry, origin, part)
                elif isinstance(new := work.outcome, Described) and work.digest:
                    row = landmarks.enter(store, work.entry.label)
                    store.insert(work.digest, origin, new.description, new.picture, digest_of(new.picture), row)
                    cameras[row] = cameras.get(row) or new.camera
                    part.added += 1
                else:
                    cause = new if isinstance(new, PhotoError) else "it changed while it was added: add it again"
                    part.errors.append((origin, str(cause)))
            except UsageError as error:
                part.errors.append((origin, str(error)))
        for row, camera in cameras.items():
            landmarks.join_atlas(store, row, camera)
    report.added += part.added
    report.known += part.known
    report.conflicts += part.conflicts
    report.errors += part.errors


def _note_known(store: Store, photo: int, entry: Entry, origin: str, report: AddReport) -> None:
    sql = "SELECT landmark, name, city FROM photos JOIN landmarks l ON l.id = landmark WHERE photos.id = ?"
    row, name, city = store.query(sql, [photo])[0]
    if landmarks.find(store, entry.label) == row:
        landmarks.join_atlas(store, landmarks.enter(store, entry.label), None)
        report.known += 1
    else:
        kept, left = (", ".join(filter(None, pair)) for pair in ((name, city), (entry.label.name, entry.label.city)))
        report.conflicts.append((origin, f"the gallery has this photo as '{kept}', so it was not added as '{left}'"))
