"""Times, on one thread: Table 1, kNN over 100,000 histograms, and each method from file to answer."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.paper.figures import CLASSIFIERS, WORDS, Experiment, fit_centres
from benchmarks.paper.workspace import SIZES, Workspace
from vedute.features.words import relative_frequencies
from vedute.index.inverted import HistogramFile
from vedute.index.inverted_lists import greatest
from vedute.recognition import Recognizer
from vedute.recognition.classifiers import K, rank_by_neighbours
from vedute.recognition.svm import Svm

LARGE = 100_000


def timed(answer: Callable[[Any], Any], queries: Sequence[Any]) -> tuple[float, list[Any]]:
    """The mean milliseconds of one query a call, after one call to warm up; and the answers."""
    with threadpool_limits(1):
        answer(queries[0])
        start = time.perf_counter()
        answers = [answer(query) for query in queries]
        return 1000 * (time.perf_counter() - start) / len(queries), answers


def trained_svm(experiment: Experiment, size: int) -> Svm:
    def train() -> dict[str, np.ndarray]:
        histograms, (rows, labels, _) = experiment.histograms(WORDS, 0), experiment.gallery(size)
        file = HistogramFile.build([histograms[row] for row in rows])
        return vars(Svm.fit(np.array([file.cosines(histograms[row]) for row in rows]), labels))

    return Svm(**experiment.workspace.arrays(f"svm/{size}", train))


def table_1(experiment: Experiment) -> dict[str, list[float]]:
    """Milliseconds from a histogram of 8,000 words to a ranking, by classifier and gallery size."""
    histograms = experiment.histograms(WORDS, 0)

    def measure(size: int) -> list[float]:
        rows, labels, _ = experiment.gallery(size)
        references, svm = [histograms[row] for row in rows], trained_svm(experiment, size)
        file, centres = HistogramFile.build(references), fit_centres(references, labels)

        def by_neighbours(query: np.ndarray) -> list[int]:
            similarities = file.similarities(query)
            nearest = greatest(similarities, K)
            return rank_by_neighbours(labels[nearest].tolist(), similarities[nearest])

        answers = (by_neighbours, lambda query: svm.rank(file.cosines(query)), centres.rank)
        return [timed(answer, histograms[experiment.count :])[0] for answer in answers]

    return dict(zip(CLASSIFIERS, np.transpose([measure(size) for size in SIZES]).tolist(), strict=True))


@numba.njit(fastmath=True)
def dense_scan(histograms: np.ndarray, query: np.ndarray) -> np.ndarray:
    """The paper's kNN, compiled to vector instructions. It runs at the speed of memory."""
    sums = np.empty(len(histograms), np.float32)
    for row in range(len(histograms)):
        total = np.float32(0)
        for word in range(len(query)):
            total += min(histograms[row, word], query[word])
        sums[row] = total
    return sums


def resampled(experiment: Experiment) -> list[np.ndarray]:
    """100,000 histograms, each of a random half of the features of each of two real references."""

    def draw() -> dict[str, np.ndarray]:
        words, rng = experiment.words(WORDS.words, 0), np.random.default_rng(0)
        histograms = [
            relative_frequencies(np.concatenate([words[row][rng.random(len(words[row])) < 0.5] for row in pair]))
            for pair in rng.integers(experiment.count, size=(LARGE, 2))
        ]
        return {"entries": np.concatenate(histograms), "ends": np.cumsum([len(one) for one in histograms])}

    stored = experiment.workspace.arrays("resampled", draw)
    return np.split(stored["entries"], stored["ends"][:-1])


def large_scale(experiment: Experiment) -> dict[str, float]:
    histograms, queries = resampled(experiment), experiment.histograms(WORDS, 0)[experiment.count :: 9]
    file, matrix = HistogramFile.build(histograms), _dense(histograms)
    inverted, found = timed(lambda query: greatest(file.similarities(query), K).tolist(), queries)
    scan, expected = timed(lambda query: greatest(dense_scan(matrix, query), K).tolist(), _dense(queries))
    same = sum(one == other for one, other in zip(found, expected, strict=True))
    sizes = {"inverted_bytes": sum(array.nbytes for array in vars(file).values()), "scan_bytes": matrix.nbytes}
    return {"inverted": inverted, "scan": scan, "same": same, "queries": len(queries), **sizes}


def _dense(histograms: list[np.ndarray]) -> np.ndarray:
    matrix = np.zeros((len(histograms), WORDS.words), np.float32)
    for row, histogram in zip(matrix, histograms, strict=True):
        row[histogram["bin"]] = histogram["share"]
    return matrix


def per_photo(workspace: Workspace, method: str) -> float:
    """Milliseconds to read, describe, search, verify and decide, at 900 landmarks."""
    with workspace.gallery(method) as gallery:
        photos = [query.photo for query in workspace.queries("paper")[::15]]
        return timed(Recognizer(gallery, atlas=False).recognize, photos)[0]
