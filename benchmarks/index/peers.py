"""The other libraries, each as something to build into a file, and to open as a family of searches."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.index.datasets import VectorSet
from vedute.index import BagOfIndexes

Search = Callable[[np.ndarray], np.ndarray]  # queries (m, d) to ids (m, k)
Dial = Callable[[int, float], Search]  # k and an effort to a search


@dataclass(frozen=True)
class Contender:
    name: str
    family: str
    build: Callable[..., Callable[[str], Any]]  # vectors to a function that saves their index
    open: Callable[[str, VectorSet], dict[str, Dial]]  # one dial for each choice of the secondary settings
    least: float = 1.0  # the effort that a sweep starts from
    queries: int | None = None  # how many it is asked, if all would take too long
    own: bool = False  # whether it takes the set's own vectors, and not float32 ones for L2
    file: str = ""  # the contender whose index it shares
    environment: dict[str, str] = field(default_factory=dict)

    def asked(self, vectors: VectorSet) -> np.ndarray:
        return (vectors.queries.astype(np.float32) if self.own else vectors.floats(vectors.queries))[: self.queries]

    def built(self, vectors: VectorSet, cache: Path) -> tuple[Path, float]:
        """The index file, made if need be, and the CPU seconds that building took, without reading or saving."""
        path = cache / f"{vectors.name}-{len(vectors.base)}-{(self.file or self.name).replace(' ', '-')}.index"
        record = path.with_suffix(".json")
        if not record.exists():
            rows = np.array(vectors.base) if self.own else vectors.floats(vectors.base)
            build = partial(self.build, metric=vectors.metric) if self.own else self.build
            if self.own:  # so that loading or compiling the kernels is not counted
                build(rows[:25_000])
            start = time.process_time()
            save = build(rows)
            seconds = time.process_time() - start
            save(str(path))
            record.write_text(json.dumps({"seconds": seconds}))
        return path, json.loads(record.read_text())["seconds"]


def build_faiss(recipe: str, rows: np.ndarray) -> Callable[[str], Any]:
    import faiss

    (count, width), root = rows.shape, 2 ** round(np.log2(len(rows)) / 2)
    index = faiss.index_factory(width, recipe.format(root=2 * root, wide=4 * root, pairs=width // (2 - width % 2)))
    if hasattr(index, "hnsw"):
        index.hnsw.efConstruction = 64
    index.train(np.random.default_rng(0).permutation(rows[:: max(1, count // 200_000)]))
    index.add(rows)
    return partial(faiss.write_index, index)


def open_faiss(path: str, vectors: VectorSet) -> dict[str, Dial]:
    import faiss

    index = faiss.read_index(path)

    def dial(settings: Callable[[float], str]) -> Dial:
        def turned(k: int, effort: float) -> Search:
            faiss.ParameterSpace().set_index_parameters(index, settings(effort))
            return lambda queries: index.search(queries, k)[1]

        return turned

    if hasattr(index, "hnsw"):
        return {"": dial(lambda effort: f"efSearch={round(8 * effort)}")}
    if not hasattr(index, "k_factor"):
        # It is asked few queries, and must still take the path through BLAS that it takes for 2,000.
        faiss.cvar.distance_compute_blas_threshold = 20 * index.d
        return {"": dial(lambda effort: "")}
    graph = hasattr(faiss.downcast_index(faiss.extract_index_ivf(index).quantizer), "hnsw")

    def probing(refine: int, effort: float) -> str:
        probes = round(4 * effort)
        return f"nprobe={probes},k_factor_rf={refine}" + (f",quantizer_efSearch={max(16, probes)}" if graph else "")

    return {f"refine {refine}k": dial(partial(probing, refine)) for refine in (3, 6, 12, 24)}


def build_hnswlib(rows: np.ndarray) -> Callable[[str], Any]:
    import hnswlib

    index = hnswlib.Index("l2", rows.shape[1])
    index.init_index(len(rows), M=16, ef_construction=64)
    index.add_items(rows, num_threads=1)
    return index.save_index


def open_hnswlib(path: str, vectors: VectorSet) -> dict[str, Dial]:
    import hnswlib

    index = hnswlib.Index("l2", vectors.base.shape[1])
    index.load_index(path)

    def dial(k: int, effort: float) -> Search:
        index.set_ef(round(8 * effort))
        return lambda queries: index.knn_query(queries, k, num_threads=1)[0]

    return {"": dial}


def widened(rows: np.ndarray) -> np.ndarray:
    """SymphonyQG takes 64 dimensions or more."""
    return rows if rows.shape[1] >= 64 else np.pad(rows, ((0, 0), (0, 64 - rows.shape[1])))


def build_symphony(rows: np.ndarray) -> Callable[[str], Any]:
    from rabitqlib import SymqgIndex

    rows = widened(rows)
    index = SymqgIndex(rows.shape[1], seed=0)
    index.add(rows, num_threads=1)
    return index.save


def open_symphony(path: str, vectors: VectorSet) -> dict[str, Dial]:
    from rabitqlib import SymqgIndex

    index = SymqgIndex.load(path)
    return {"": lambda k, effort: lambda queries: index.search(widened(queries), k, round(8 * effort))[0]}


def build_vedute(rows: np.ndarray, metric: str, **settings: int) -> Callable[[str], Any]:
    return BagOfIndexes.build(rows, metric, **settings).save


def open_vedute(path: str, vectors: VectorSet) -> dict[str, Dial]:
    index = BagOfIndexes.load(path)
    return {"": lambda k, effort: lambda queries, threads=1: index.search(queries, k, effort, threads)[1]}


def faiss_peer(name: str, recipe: str) -> Contender:
    return Contender(f"faiss {name}", "faiss", partial(build_faiss, recipe), open_faiss)


HASWELL = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+f16c,+fma,+bmi,+bmi2,+lzcnt,+popcnt"}
VEDUTE = Contender("Vedute", "Vedute", build_vedute, open_vedute, least=0.05, own=True)
VEDUTE_AVX2 = replace(VEDUTE, name="Vedute AVX2", family="Vedute AVX2", file="Vedute", environment=HASWELL)
VEDUTE_DIVIDED = replace(
    VEDUTE, name="Vedute divided", family="Vedute divided", build=partial(build_vedute, exact_up_to=1)
)


PEERS = [
    Contender("SymphonyQG", "SymphonyQG", build_symphony, open_symphony),
    faiss_peer("IVF-PQ", "IVF{root},PQ{pairs}x4fs,RFlat"),
    faiss_peer("HNSW-IVF-PQ", "IVF{wide}_HNSW32,PQ{pairs}x4fs,RFlat"),
    faiss_peer("HNSW", "HNSW16"),
    Contender("hnswlib", "hnswlib", build_hnswlib, open_hnswlib),
    replace(faiss_peer("flat", "Flat"), queries=200),
]
