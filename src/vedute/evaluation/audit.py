"""Finds references that look mislabelled, and landmarks that look like the same one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vedute.atlas import Landmark, load_atlas
from vedute.evaluation.likeness import find_faults
from vedute.features import neural
from vedute.gallery import Gallery, Reference
from vedute.parallel import ordered_map
from vedute.photos import read_photo
from vedute.recognition import Look

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Misfit:
    """A reference that is less like the rest of its landmark (`own`) than it should be.

    It `looks_like` another landmark, with this `likeness`; or like none. Likeness is a cosine.
    """

    reference: Reference
    own: float
    looks_like: Landmark | None
    likeness: float | None


@dataclass(frozen=True)
class Double:
    """Two landmarks whose references are about as like each other's as their own. `first` has the fewer."""

    first: Landmark
    second: Landmark
    likeness: float


@dataclass(frozen=True)
class Audit:
    """The likeliest faults come first."""

    misfits: list[Misfit]
    doubles: list[Double]

    def to_dict(self) -> dict[str, Any]:
        """What `--check` adds to `info --format json`. Landmarks are given by id."""
        misfits = [
            {
                "photo": misfit.reference.origin,
                "landmark": misfit.reference.landmark.id,
                "own_likeness": round(misfit.own, 3),
                "looks_like": misfit.looks_like and misfit.looks_like.id,
                "likeness": misfit.likeness and round(misfit.likeness, 3),
            }
            for misfit in self.misfits
        ]
        doubles = [{"landmarks": [d.first.id, d.second.id], "likeness": round(d.likeness, 3)} for d in self.doubles]
        return {"mislabelled": misfits, "same": doubles}


def audit(gallery: Gallery, progress: Progress = lambda done, total: None) -> Audit:
    """Check a gallery of any method, without changing it."""
    sql = "SELECT p.id, slug FROM photos p JOIN landmarks l ON l.id = landmark ORDER BY p.id"
    rows = gallery.store.query(sql)
    vectors = np.empty((len(rows), neural.WIDTH), np.float16)
    present: list[tuple[int, str]] = []
    for done, (row, raw) in enumerate(zip(rows, _raw_vectors(gallery, [row[0] for row in rows]), strict=True), 1):
        if raw is not None:  # Another process may have removed it.
            vectors[len(present)] = neural.whitening().apply(raw)
            present.append(row)
        progress(done, len(rows))
    slugs, labels = np.unique([slug for _, slug in present], return_inverse=True)
    atlas = load_atlas()
    misfits, doubles = find_faults(vectors[: len(present)], labels, lambda a, b: atlas.related(slugs[a], slugs[b]))
    references = gallery.references(present[row][0] for row, *_ in misfits)

    def landmark(label: int) -> Landmark:
        return gallery.landmark(str(slugs[label]))

    return Audit(
        [
            Misfit(references[present[row][0]], own, None if other is None else landmark(other), likeness)
            for row, own, other, likeness in misfits
            if present[row][0] in references
        ],
        [Double(landmark(first), landmark(second), likeness) for first, second, likeness in doubles],
    )


def _raw_vectors(gallery: Gallery, photos: list[int]) -> Iterator[np.ndarray | None]:
    def stored(photo: int) -> np.ndarray | None:
        vector = gallery.store.vector(photo)
        return neural.raw_vectors([vector])[0] if vector else None

    def described(photo: int) -> np.ndarray | None:
        picture = gallery.picture(photo)
        return Look.at(read_photo(picture)).vector if picture else None

    # SIFT's methods rank too many sound references under another landmark to tell a wrong label by.
    return map(stored, photos) if gallery.store.get("method") == "neural" else ordered_map(described, photos)
