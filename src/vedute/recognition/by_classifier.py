"""Ranks a gallery's landmarks by kNN, nearest centre or SVM, whatever its method."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.errors import StoreError, UsageError
from vedute.features.neural import whitening
from vedute.gallery import Gallery, Reference
from vedute.gallery.dense import DenseIndex
from vedute.gallery.derived import Derived
from vedute.gallery.neural import NeuralMethod
from vedute.gallery.sparse import SparseIndex, read_arrays
from vedute.gallery.store import Revision
from vedute.gallery.vectors import photos_by_landmark, table_kind, vectors_of
from vedute.index.file import write
from vedute.recognition.classifiers import NearestCentre, rank_by_neighbours
from vedute.recognition.look import Look
from vedute.recognition.matchers import Matcher, Question
from vedute.recognition.results import Guess
from vedute.recognition.svm import Svm, check_size

CLASSIFIERS = ("knn", "nc", "svm")
Neighbours = list[tuple[float, Reference]]
Arrays = dict[str, np.ndarray]


def neighbours(gallery: Gallery, index: DenseIndex | SparseIndex, vector: np.ndarray, question: Question) -> Neighbours:
    """The references nearest to `vector`, nearest first: as a rule, enough to name `question.top` landmarks."""
    hidden = len(gallery.references_of(question.without)) if question.without else 0
    similarities, ids = index.search(vector, 100 + 2 * question.top + hidden)
    found = gallery.references(ids)
    pairs = [(similarity, found.get(id)) for similarity, id in zip(similarities.tolist(), ids.tolist(), strict=True)]
    return [(similarity, known) for similarity, known in pairs if known and question.allows(known.landmark.id)]


def descending(guesses: list[Guess]) -> list[Guess]:
    """Guesses that are sure enough to be sightings first. The rest keep their order, none surer than the one before."""
    sure = sorted(
        (guess for guess in guesses if guess.confidence >= DEFAULT_CONFIDENCE), key=lambda one: -one.confidence
    )
    ranked = sure + [guess for guess in guesses if guess.confidence < DEFAULT_CONFIDENCE]
    caps = np.minimum.accumulate([guess.confidence for guess in ranked])
    return [replace(guess, confidence=float(cap)) for guess, cap in zip(ranked, caps, strict=True)]


class GalleryClassifier:
    """Centres and SVMs are derived files, which are trained again when the gallery has changed."""

    def __init__(self, gallery: Gallery, name: str) -> None:
        if (name := name.lower()) not in CLASSIFIERS:
            raise UsageError(f"there is no classifier '{name}': choose from {', '.join(CLASSIFIERS)}")
        if name == "svm":
            info = gallery.info()
            check_size(info.photos, info.landmarks)
        self._gallery, self._name, self._kind = gallery, name, table_kind(gallery)
        neural = isinstance(gallery.method, NeuralMethod)
        self._derived = Derived(gallery.store, f"{name}-{whitening().version}" if neural else name)
        self._lock = threading.Lock()
        self._trained: tuple[Revision, list[str], Callable[[np.ndarray], np.ndarray]] | None = None

    def reorder(self, guesses: list[Guess], vector: np.ndarray, near: Neighbours, question: Question) -> list[Guess]:
        """Put a matcher's `guesses` in the classifier's order. A landmark that it did not guess has confidence 0."""
        by_id = {guess.landmark.id: guess for guess in guesses}
        ranking = [id for id in self.rank(vector, near) if question.allows(id)][: question.top]
        for id in ranking:
            if id not in by_id:
                with suppress(UsageError):  # It was removed just now.
                    by_id[id] = Guess(self._gallery.landmark(id), 0.0, "gallery")
        return [by_id.pop(id) for id in ranking if id in by_id] + list(by_id.values())

    def rank(self, vector: np.ndarray, near: Neighbours) -> list[str]:
        """Landmark ids, the best first."""
        if not near:
            return []
        if self._name == "knn":
            return rank_by_neighbours([known.landmark.id for _, known in near], [similarity for similarity, _ in near])
        with self._lock:
            while self._trained is None or self._trained[0] != self._gallery.store.latest():
                with suppress(LookupError):  # A photo was removed meanwhile.
                    self._trained = self._prepare(self._gallery.store.latest())
            _, ids, rank = self._trained
        return [ids[label] for label in rank(vector)]

    def _prepare(self, latest: Revision) -> tuple[Revision, list[str], Callable[[np.ndarray], np.ndarray]]:
        classes = photos_by_landmark(self._gallery)
        if not classes:
            return latest, [], lambda vector: np.empty(0, int)
        with suppress(StoreError, OSError, TypeError):
            if (saved := self._derived.newest()) and saved[1] == latest:
                return latest, list(classes), self._ranker(read_arrays(saved[0]))
        arrays = self._train(list(classes.values()))
        self._derived.keep(latest, lambda path: write(path, {}, arrays))
        return latest, list(classes), self._ranker(arrays)

    def _train(self, classes: list[list[int]]) -> Arrays:
        members = (vectors_of(self._gallery, photos) for photos in classes)
        if self._name == "nc":
            return vars(NearestCentre.fit(self._kind, members).centres)
        labels = np.repeat(np.arange(len(classes)), [len(photos) for photos in classes])
        check_size(len(labels), len(classes))
        vectors = [vector for some in members for vector in some]
        table = self._kind.build(vectors)
        svm = Svm.fit(np.array([table.cosines(vector) for vector in vectors]), labels)
        return vars(table) | {f"svm {name}": array for name, array in vars(svm).items()}

    def _ranker(self, arrays: Arrays) -> Callable[[np.ndarray], np.ndarray]:
        table = self._kind(**{name: array for name, array in arrays.items() if not name.startswith("svm ")})
        if self._name == "nc":
            return NearestCentre(table).rank
        svm = Svm(**{name.removeprefix("svm "): array for name, array in arrays.items() if name.startswith("svm ")})
        return lambda vector: svm.rank(table.cosines(vector))


class ClassifiedMatcher:
    """A neural gallery's matcher, whose guesses a classifier puts in order."""

    def __init__(self, gallery: Gallery, classifier: str, matcher: Matcher) -> None:
        assert isinstance(gallery.method, NeuralMethod)
        self._gallery, self._index, self._matcher = gallery, gallery.method.index, matcher
        self._classifier = GalleryClassifier(gallery, classifier)
        self.side = matcher.side

    def guesses(self, look: Look, question: Question) -> list[Guess]:
        vector = whitening().apply(look.vector)
        near = neighbours(self._gallery, self._index, vector, question)
        guesses = self._classifier.reorder(self._matcher.guesses(look, question), vector, near, question)
        return descending(guesses)[: question.top]
