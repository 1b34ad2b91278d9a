"""Fit the weights that turn SIFT's inlier counts into a confidence. No query is used.

Each reference is asked of the rest of the gallery, once with its landmark and once without; so is each background
photo. Prints the weights for `vedute.recognition.by_sift`, and what they give out of fold.

python -m benchmarks.paper.fit_confidence DATA WORK
"""

import sys
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.paper.workspace import Workspace
from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.features.sift import SIDE
from vedute.gallery import Reference
from vedute.parallel import ordered_map
from vedute.photos import read_photo
from vedute.recognition import Look
from vedute.recognition.by_classifier import neighbours
from vedute.recognition.by_sift import SiftMatcher
from vedute.recognition.matchers import Question
from vedute.tables import read_table

KNOWN, STRANGER, NONE = range(3)
FOLDS = 5
FEWEST_REFERENCES = 3
EVERY = 2  # Every second photo is plenty for five weights.


def observe(workspace: Workspace) -> dict[str, np.ndarray]:
    """One row for each first candidate: its kind of question, its fold, whether it is right, and its clues."""
    folder = workspace.data / "landmarks"
    holidays = {row.file("file").name for row in read_table(folder / "holidays.csv", ("file",), ())}
    background = [row.file("file") for row in read_table(folder / "background.csv", ("file",), ())]
    with workspace.gallery("asmk") as gallery, workspace.sharing_sift():
        matcher, learned = SiftMatcher(gallery), gallery.method.learned()
        references = gallery.references(range(gallery.store.latest().last_photo + 1)).values()
        counts = Counter(reference.landmark.id for reference in references)
        asked = [
            (Path(reference.origin), reference)
            for reference in references
            if counts[reference.landmark.id] >= FEWEST_REFERENCES and Path(reference.origin).name not in holidays
        ]

        def ask(task: tuple[Path, Reference | None]) -> list[list[float]]:
            photo, own = task
            query, truth = matcher.query(Look.at(read_photo(photo, SIDE)), learned), own.landmark.id if own else None
            fold, rows = zlib.crc32((truth or photo.name).encode()) % FOLDS, []
            for kind, without in [(KNOWN, None), (STRANGER, truth)] if own else [(NONE, None)]:
                near = neighbours(gallery, learned.index, query.vector, Question(1, without))
                first = matcher.findings(query, [pair for pair in near if pair[1] != own])[0]
                rows.append([kind, fold, first.landmark.id == truth, *first.clues])
            return rows

        tasks = (asked + [(photo, None) for photo in background])[::EVERY]
        return {"rows": np.array([row for rows in ordered_map(ask, tasks) for row in rows])}


def fit(clues: np.ndarray, right: np.ndarray) -> np.ndarray:
    return LogisticRegression(C=100, fit_intercept=False, max_iter=1000).fit(clues, right).coef_[0]


def main(workspace: Workspace) -> None:
    rows = workspace.arrays("clues", lambda: observe(workspace))["rows"]
    kinds, folds, right, clues = rows[:, 0], rows[:, 1], rows[:, 2] > 0, rows[:, 3:]
    odds = np.zeros(len(rows))
    for fold in range(FOLDS):
        odds[folds == fold] = clues[folds == fold] @ fit(clues[folds != fold], right[folds != fold])
    sighted = 1 / (1 + np.exp(-odds)) >= DEFAULT_CONFIDENCE
    print("WEIGHTS", fit(clues, right).round(2).tolist())
    print(f"top-1 {right[kinds == KNOWN].mean():.3f}, answered right {(sighted & right)[kinds == KNOWN].mean():.3f}")
    print(f"false on strangers {sighted[kinds == STRANGER].mean():.3f}, on none {sighted[kinds == NONE].mean():.3f}")


if __name__ == "__main__":
    main(Workspace(Path(sys.argv[1]), Path(sys.argv[2])))
