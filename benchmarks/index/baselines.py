"""The contenders of the poster: its Bag of Indexes, FLANN, LOPQ and the PP-index."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.index import lopq, pp_index
from benchmarks.index.datasets import VectorSet
from benchmarks.index.peers import Contender, Dial
from vedute.index import BagOfIndexes
from vedute.index.hashing import itq


def build_flann(settings: dict[str, Any], rows: np.ndarray) -> Callable[[str], Any]:
    from pyflann_ibeis import FLANN

    index = FLANN()
    index.build_index(rows, random_seed=1, **settings)
    return index.save_index


def open_flann(path: str, vectors: VectorSet) -> dict[str, Dial]:
    from pyflann_ibeis import FLANN

    index = FLANN(cores=1)
    index.load_index(path, vectors.floats(vectors.base))

    def dial(k: int, effort: float) -> Callable[[np.ndarray], np.ndarray]:
        return lambda queries: index.nn_index(queries, k, checks=round(1024 * effort))[0].reshape(-1, k)

    return {"": dial}


def build_ours(name: str, rows: np.ndarray) -> Callable[[str], Any]:
    arrays = MODULES[name][0].build(rows)

    def save(path: str) -> None:
        with Path(path).open("wb") as file:
            np.savez(file, **arrays)

    return save


def open_ours(name: str, path: str, vectors: VectorSet) -> dict[str, Dial]:
    (module, unit), arrays = MODULES[name], dict(np.load(path))
    return {"": lambda k, effort: lambda queries: module.search(arrays, queries, k, round(unit * effort))}


def build_nothing(rows: np.ndarray, metric: str) -> Callable[[str], Any]:
    """The published index has no file: it is built in seconds as it is opened."""
    return lambda path: Path(path).touch()


def open_published(settings: dict[str, Any], path: str, vectors: VectorSet) -> dict[str, Dial]:
    index = BagOfIndexes.published(vectors.base, vectors.metric, **settings)
    return {"": lambda k, effort: lambda queries: index.search(queries, k, effort)[1]}


def published(name: str, **settings: Any) -> Contender:
    return Contender(f"BoI {name}", "published", build_nothing, partial(open_published, settings), own=True)


def flann(name: str, **settings: Any) -> Contender:
    return Contender(f"FLANN {name}", "FLANN", partial(build_flann, settings), open_flann, least=0.5)


# Each with what an effort of 1 means: cells probed, and the least number of candidates from an index.
MODULES: dict[str, tuple[ModuleType, int]] = {"LOPQ": (lopq, 16), "PP-index": (pp_index, 1000)}
LOPQ, PP_INDEX = (Contender(name, name, partial(build_ours, name), partial(open_ours, name)) for name in MODULES)
FLANN_TREES = [
    flann("kd-trees", algorithm="kdtree", trees=4),
    flann("k-means", algorithm="kmeans", branching=32, iterations=5),
]


def forms(**settings: Any) -> list[Contender]:
    """The poster's three forms, the adaptive one first, and that one with a learned projection."""
    named = [published(form, form=form, **settings) for form in ("adaptive", "multi-probe", "lsh")]
    return [*named, published("adaptive, ITQ", projection=itq, **settings)]
