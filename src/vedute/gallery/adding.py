"""Adding references: describe them in parallel, and commit them in batches."""

import hashlib
import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from vedute.errors import PhotoError, UsageError
from vedute.features.description import Describer, Description
from vedute.gallery import landmarks
from vedute.gallery.labels import Entry, Label, printable
from vedute.gallery.listing import Listing
from vedute.gallery.store import Store
from vedute.parallel import Ready, ordered_map
from vedute.photos import Source, read_photo, to_picture
from vedute.photos.metadata import Position
from vedute.photos.parcel import Parcel
from vedute.photos.pictures import BYTES_AT_448

BATCH, LONGEST_BATCH = 64, 256  # photos to a transaction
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
class Task:
    """A photo to describe. An exported one brings its `picture`: encoding it again would lose detail every time."""

    photo: Source | Parcel
    picture: bytes | None


@dataclass(frozen=True)
class Described:
    description: Description
    picture: bytes
    camera: Position | None


# A description, or why there is none; None where the gallery had the photo.
Outcome = Described | str | None
Finished = tuple[Entry, bytes, Outcome]  # with the photo's digest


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
    store: Store,
    describer: Describer,
    entries: Listing,
    progress: Callable[[AddReport], None],
    scheduler: str | None = None,
) -> AddReport:
    report = AddReport(total=len(entries))
    progress(report)
    under_way: deque[tuple[Entry, bytes]] = deque()

    def tasks() -> Iterator[Task | Ready[Outcome]]:
        for entry in entries:
            under_way.append((entry, digest := _digest(entry)))
            if entry.problem or store.find(digest) is not None:
                yield Ready(entry.problem)
            else:
                yield _task(entry, travels=scheduler is not None)

    with closing(ordered_map(partial(_describe, describer), tasks(), scheduler)) as outcomes:
        for batch in _batches((*under_way.popleft(), outcome) for outcome in outcomes):
            _commit(store, batch, report)
            progress(report)
    return report


def _batches(finished: Iterable[Finished]) -> Iterator[list[Finished]]:
    """A batch runs on to the end of its last landmark, so that readers see none half added."""
    batch: list[Finished] = []
    for item in finished:
        if len(batch) >= (LONGEST_BATCH if batch and item[0].label == batch[-1][0].label else BATCH):
            yield batch
            batch = []
        batch.append(item)
    if batch:
        yield batch


def _digest(entry: Entry) -> bytes:
    try:
        return entry.digest or digest_of(entry.photo)
    except (OSError, PhotoError, TypeError, ValueError):  # The reader names the cause.
        return b""


def _task(entry: Entry, travels: bool) -> Task:
    picture = None
    if entry.digest and isinstance(entry.photo, Path) and os.path.isfile(entry.photo):  # noqa: PTH113
        with suppress(OSError), entry.photo.open("rb") as file:
            content = file.read(BYTES_AT_448 + 1)
            plain_webp = content[8:16] == b"WEBPVP8 "  # the simple format, which has no room for metadata
            picture = content if plain_webp and len(content) <= BYTES_AT_448 else None
    return Task(Parcel.pack(entry.photo, SIDE) if travels else entry.photo, picture)


def _describe(describer: Describer, task: Task) -> Outcome:
    try:
        photo = task.photo.read() if isinstance(task.photo, Parcel) else read_photo(task.photo, SIDE)
    except PhotoError as error:
        return str(error)
    picture = task.picture if task.picture and max(photo.size) <= SIDE else to_picture(photo.image, SIDE)
    return Described(describer.describe(photo.image), picture, photo.position)


def _commit(store: Store, batch: Iterable[Finished], report: AddReport) -> None:
    part = AddReport()
    changed: dict[int, list[Position]] = defaultdict(list)  # landmarks' rows, and where their new photos were taken
    with store.writing():
        for entry, digest, new in batch:
            origin = printable(entry.origin) or f"photo-{digest.hex()[:12]}"
            if (known := store.find(digest)) is not None:
                stored = landmarks.of_photo(store, known)
                if not stored.fits(entry.label):
                    part.conflicts.append((origin, _conflict(stored, entry.label)))
                    continue
                if landmarks.complete(store, stored, entry.label):
                    changed.setdefault(stored.row, [])
                part.known += 1
            elif isinstance(new, Described) and digest:
                try:
                    row = landmarks.enter(store, entry.label)
                except UsageError as error:
                    part.errors.append((origin, str(error)))
                    continue
                store.insert(digest, origin, new.description, new.picture, digest_of(new.picture), row)
                changed[row] += [new.camera] if new.camera else []
                part.added += 1
            else:
                part.errors.append((origin, new if isinstance(new, str) else "it changed meanwhile: add it again"))
        for row, cameras in changed.items():
            landmarks.join_atlas(store, row, cameras)
    report.added += part.added
    report.known += part.known
    report.conflicts += part.conflicts
    report.errors += part.errors


def _conflict(stored: landmarks.Stored, label: Label) -> str:
    known = stored.landmark
    kept = Label(known.name, known.city, known.country, known.lat, known.lon, stored.label.number)
    return f"the gallery has this photo as '{kept}', so it was not added as '{label}'"
