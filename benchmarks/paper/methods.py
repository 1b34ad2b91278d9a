"""Whole galleries, as `vedute add` makes them and `vedute recognize --no-atlas` asks them, verification included."""

import shutil
from dataclasses import asdict
from typing import Any

import numpy as np

from benchmarks.paper.workspace import Workspace
from vedute.evaluation import Evaluator, score_suites
from vedute.features.classic import features_of
from vedute.features.neural import whitening
from vedute.gallery import Gallery
from vedute.gallery.compact import compact
from vedute.recognition.by_classifier import CLASSIFIERS, GalleryClassifier, neighbours
from vedute.recognition.matchers import Question

METHODS = ("bow", "bop", "bow+bop", "vlad", "asmk", "neural")
COMPACTED = ("asmk", "neural")
CLASSIFIED = ("vlad", "asmk", "neural")  # The figures have the others.


def measured(workspace: Workspace, gallery: Gallery) -> dict[str, Any]:
    queries = workspace.queries("paper", "none")
    with workspace.sharing_sift():
        outcomes = list(Evaluator(gallery, atlas=False, top=5).ask_many(queries, workspace.looker(gallery)))
    scores = score_suites(outcomes)
    (descriptors,) = gallery.store.query(
        "SELECT (SELECT avg(length(vector)) FROM vectors), (SELECT avg(length(local)) FROM details)"
    )
    sizes = dict(zip(("vector_bytes", "local_bytes"), descriptors, strict=True)) | asdict(gallery.info())
    return asdict(scores["paper"]) | {"false_none": scores["none"].false_none} | sizes


def whole(workspace: Workspace, method: str) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        with workspace.gallery(method) as gallery:
            return measured(workspace, gallery)

    return workspace.result(method, measure)


def halved(workspace: Workspace, method: str) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        folder = workspace.folder / f"galleries/{method}-halved"
        shutil.rmtree(folder, ignore_errors=True)
        with workspace.gallery(method) as gallery:
            compact(gallery, folder, keep=0.5)
        with Gallery.open(folder) as half:
            return measured(workspace, half)

    return workspace.result(f"{method}, halved", measure)


def classified(workspace: Workspace, method: str) -> dict[str, float]:
    """Each classifier's top-1 on a method's global descriptor, with no verification."""

    def measure() -> dict[str, float]:
        with workspace.gallery(method) as gallery, workspace.sharing_sift():
            classifiers = [GalleryClassifier(gallery, name) for name in CLASSIFIERS]
            evaluator, look, right = Evaluator(gallery, atlas=False), workspace.looker(gallery), []
            for query in workspace.queries("paper"):
                if method == "neural":
                    index, vector = gallery.method.index, whitening().apply(look(query).vector)
                else:
                    learned, features = gallery.method.learned(), features_of(method, look(query).image)
                    index, vector = learned.index, learned.describer.vector(features, query=True)
                near = neighbours(gallery, index, vector, Question(1))
                right.append([one.rank(vector, near)[0] in evaluator.truth(query) for one in classifiers])
        return dict(zip(CLASSIFIERS, np.mean(right, axis=0).tolist(), strict=True))

    return workspace.result(f"{method}, classifiers", measure)
