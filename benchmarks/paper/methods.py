"""Whole galleries, as `vedute add` makes them and `vedute evaluate --no-atlas` scores them, verification included."""

import tempfile
from dataclasses import asdict
from typing import Any

from benchmarks.paper.workspace import Workspace
from vedute.evaluation import Evaluator, score_suites
from vedute.gallery import Gallery
from vedute.gallery.compact import compact

METHODS = ("bow", "bop", "bow+bop", "vlad", "asmk", "neural")
COMPACTED = ("asmk", "neural")


def measured(workspace: Workspace, gallery: Gallery) -> dict[str, Any]:
    with workspace.sharing_sift():
        outcomes = list(Evaluator(gallery, atlas=False).ask_many(workspace.queries("paper", "none")))
    scores = score_suites(outcomes)
    return asdict(scores["paper"]) | {"false_none": scores["none"].false_none} | asdict(gallery.info())


def whole(workspace: Workspace, method: str) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        with workspace.gallery(method) as gallery:
            return measured(workspace, gallery)

    return workspace.result(method, measure)


def halved(workspace: Workspace, method: str) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        with workspace.gallery(method) as gallery, tempfile.TemporaryDirectory() as folder:
            compact(gallery, folder, keep=0.5)
            with Gallery.open(folder) as half:
                return measured(workspace, half)

    return workspace.result(f"{method}, halved", measure)
