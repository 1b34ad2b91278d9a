"""Figures 1 and 2: three classifiers on four nested galleries, with no verification, as in the paper."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.paper.workspace import SIZES, Workspace
from vedute.features import phrases
from vedute.features.sift import Sift
from vedute.features.vocabulary import Vocabulary
from vedute.features.words import relative_frequencies, words_of
from vedute.gallery.learning import SAMPLE_PHOTOS
from vedute.index.inverted import HistogramFile
from vedute.parallel import ordered_map
from vedute.recognition.classifiers import NearestCentre, rank_by_neighbours
from vedute.recognition.svm import Svm

CLASSIFIERS = ("5-NN", "SVM", "NC")
SEEDS = (0, 1, 2)


@dataclass(frozen=True)
class Setting:
    """A vocabulary for words, for phrases, or for both."""

    words: int | None = None
    phrase_words: int | None = None
    scale_factor: int = 2

    def __str__(self) -> str:
        parts = [f"bow {self.words}" if self.words else ""]
        parts += [f"bop {self.phrase_words}, λ {self.scale_factor}" if self.phrase_words else ""]
        return " + ".join(filter(None, parts))


FIGURE_1 = [Setting(words) for words in (500, 1000, 2000, 4000, 6000, 8000)]
FIGURE_2 = [Setting(None, words, factor) for words in (100, 500) for factor in (1, 2, 4, 6)]
WORDS, PHRASES, BOTH = HEADLINES = Setting(8000), Setting(None, 500), Setting(8000, 500)


class Experiment:
    """The photos are the largest gallery's references, and then the queries of suite `paper`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        references, queries = workspace.references(), workspace.queries("paper")
        self.photos, self.count = references + queries, len(references)
        self._labels = np.unique([str(photo.labels[0]) for photo in self.photos], return_inverse=True)[1]
        self.truths = self._labels[self.count :]
        self._rows = {reference.photo: row for row, reference in enumerate(references)}

    @cached_property
    def features(self) -> list[Sift]:
        return self.workspace.features(self.photos)

    def gallery(self, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Its references' rows, their classes from 0, and the queries' classes."""
        rows = np.array([self._rows[reference.photo] for reference in self.workspace.references(size)])
        known, labels = np.unique(self._labels[rows], return_inverse=True)
        return rows, labels, np.searchsorted(known, self.truths)

    def words(self, size: int, seed: int) -> list[np.ndarray]:
        """Each photo's words, of a vocabulary that is learned from references, as a gallery's is."""

        def assign() -> dict[str, np.ndarray]:
            sample = np.random.default_rng(seed).permutation(self.count)[:SAMPLE_PHOTOS]
            vocabulary = Vocabulary.learn(
                np.concatenate([self.features[row].descriptors for row in sample]), size, seed
            )
            words = list(ordered_map(lambda features: words_of(features, vocabulary), self.features))
            return {"words": np.concatenate(words), "ends": np.cumsum([len(some) for some in words])}

        stored = self.workspace.arrays(f"words/{size}-{seed}", assign)
        return np.split(stored["words"], stored["ends"][:-1])

    def histograms(self, setting: Setting, seed: int) -> list[np.ndarray]:
        parts = [map(relative_frequencies, self.words(setting.words, seed))] if setting.words else []
        if setting.phrase_words:
            pairs = (phrases.neighbours(features, setting.scale_factor) for features in self.features)
            parts.append(map(phrases.phrase_histogram, self.words(setting.phrase_words, seed), pairs))
        return list(parts[0] if len(parts) == 1 else map(phrases.joined, *parts))

    def ranks(self, setting: Setting) -> np.ndarray:
        """The true landmark's rank, from 1: (seeds, sizes, classifiers, queries)."""
        return np.array(
            [
                self.workspace.result(f"{setting}, seed {seed}", lambda seed=seed: self._ranks(setting, seed))
                for seed in (SEEDS if setting in HEADLINES else SEEDS[:1])
            ]
        )

    def held_out(self) -> list[list[int]]:
        """Ask the largest gallery for each landmark's last reference: how many are left, and who gets it right."""
        rows, labels, _ = self.gallery(SIZES[-1])
        counts = np.bincount(labels)
        asked = np.array([np.flatnonzero(labels == label)[-1] for label in np.flatnonzero(counts > 1)])
        histograms = self.histograms(WORDS, 0)
        compared = Compared.of(histograms[: self.count], [histograms[row] for row in rows[asked]])
        ranks = compared.ranks(np.delete(rows, asked), np.delete(labels, asked), labels[asked])
        return np.vstack([counts[labels[asked]] - 1, np.equal(ranks, 1)]).T.tolist()

    def _ranks(self, setting: Setting, seed: int) -> list[list[list[int]]]:
        histograms = self.histograms(setting, seed)
        compared = Compared.of(histograms[: self.count], histograms[self.count :])
        return [compared.ranks(*self.gallery(size)) for size in SIZES]


@dataclass(frozen=True)
class Compared:
    """Both kernels are computed once, and each gallery takes its part."""

    references: list[np.ndarray]
    queries: list[np.ndarray]
    intersections: np.ndarray  # (queries, references)
    cosines: np.ndarray  # (references + queries, references)

    @classmethod
    def of(cls, references: list[np.ndarray], queries: list[np.ndarray]) -> "Compared":
        file = HistogramFile.build(references)
        cosines = np.array([file.cosines(histogram) for histogram in references + queries])
        return cls(references, queries, np.array([file.similarities(query) for query in queries]), cosines)

    def ranks(self, rows: np.ndarray, labels: np.ndarray, truths: np.ndarray) -> list[list[int]]:
        """By classifier and query, in the gallery of these `rows`."""
        svm = Svm.fit(self.cosines[np.ix_(rows, rows)], labels)
        centres = fit_centres([self.references[row] for row in rows], labels)
        rankings = (
            (_by_neighbours(similarities, labels) for similarities in self.intersections[:, rows]),
            map(svm.rank, self.cosines[len(self.references) :, rows]),
            map(centres.rank, self.queries),
        )
        return [list(map(_rank, each, truths)) for each in rankings]


def fit_centres(histograms: list[np.ndarray], labels: np.ndarray) -> NearestCentre:
    classes = ([histograms[row] for row in np.flatnonzero(labels == label)] for label in np.unique(labels))
    return NearestCentre.fit(HistogramFile, classes)


def _by_neighbours(similarities: np.ndarray, labels: np.ndarray) -> list[int]:
    order = np.argsort(-similarities, kind="stable")
    return rank_by_neighbours(labels[order].tolist(), similarities[order])


def _rank(ranking: list[int] | np.ndarray, truth: int) -> int:
    return int(np.flatnonzero(np.equal(ranking, truth))[0]) + 1
