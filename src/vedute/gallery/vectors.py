"""Any method's global vectors, in the form in which the classifiers and compaction compare them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Protocol, Self

import numpy as np

from vedute.features import neural
from vedute.gallery.classic import ClassicMethod
from vedute.gallery.gallery import Gallery
from vedute.models import unit


class Table(Protocol):
    """n vectors of one kind, to compare others with. It is a dataclass of plain arrays, and is saved as such."""

    @classmethod
    def build(cls, vectors: Sequence[np.ndarray]) -> Self: ...

    @staticmethod
    def centre(vectors: Sequence[np.ndarray]) -> np.ndarray:
        """The one vector that stands for these."""

    def similarities(self, vector: np.ndarray) -> np.ndarray:
        """(n,), by the measure that suits the kind."""

    def cosines(self, vector: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class DenseTable:
    """Vectors with signs, which have no histogram intersection: their similarity is the cosine."""

    rows: np.ndarray  # (n, d) float32, of unit length

    @classmethod
    def build(cls, vectors: Sequence[np.ndarray]) -> Self:
        return cls(unit(np.array(vectors, np.float32)))

    @staticmethod
    def centre(vectors: Sequence[np.ndarray]) -> np.ndarray:
        return np.array(vectors, np.float32).mean(axis=0)

    def similarities(self, vector: np.ndarray) -> np.ndarray:
        return self.rows @ unit(vector.astype(np.float32))

    cosines = similarities


def table_kind(gallery: Gallery) -> type[Table]:
    return (isinstance(gallery.method, ClassicMethod) and gallery.method.inverted_file) or DenseTable


def photos_by_landmark(gallery: Gallery) -> dict[str, list[int]]:
    """The ids of each landmark's references, by the landmark's id."""
    rows = gallery.store.query(
        "SELECT slug, p.id FROM photos p JOIN landmarks l ON l.id = landmark ORDER BY slug, p.id"
    )
    return {slug: [photo for _, photo in group] for slug, group in groupby(rows, itemgetter(0))}


def stored_vectors(gallery: Gallery, photos: Sequence[int]) -> list[np.ndarray]:
    """Raises LookupError if one of the photos has been removed."""
    stored = [vector for photo in photos if (vector := gallery.store.vector(photo)) is not None]
    if len(stored) < len(photos):
        raise LookupError(photos)
    if isinstance(gallery.method, ClassicMethod):
        return gallery.method.decode(stored)
    return [np.frombuffer(vector, np.float16) for vector in stored]


def vectors_of(gallery: Gallery, photos: Sequence[int]) -> list[np.ndarray]:
    """The stored vectors in the form that is searched."""
    stored = stored_vectors(gallery, photos)
    return stored if isinstance(gallery.method, ClassicMethod) else list(neural.whitening().apply(np.array(stored)))
