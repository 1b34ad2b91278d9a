"""The vector sets of the benchmark: two made from the shared photos, and any that a user names."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from scripts.described import Described
from vedute.files import replacing

VECTORS = 1_000_000
QUERIES = 2_000
QUERIES_PER_PHOTO = 4
TEXMEX = {".fvecs": np.float32, ".bvecs": np.uint8, ".ivecs": np.int32}


@dataclass(frozen=True)
class VectorSet:
    name: str
    metric: str
    base: np.ndarray
    queries: np.ndarray

    def floats(self, rows: np.ndarray) -> np.ndarray:
        """Rows as the peers take them: float32, and of unit length for cosine, where L2 then gives the same order."""
        rows = np.array(rows, np.float32)
        if self.metric == "cosine":
            rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-30)[:, None]
        return rows


def cached(path: Path, make: Callable[[], np.ndarray]) -> np.ndarray:
    if not path.exists():
        array = make()
        with replacing(path) as draft, draft.open("wb") as file:
            np.save(file, array)
    return np.load(path, mmap_mode="r")


def shuffled(described: Described, *tables: str) -> np.ndarray:
    """The rows of the photos of these tables, in a fixed random order."""
    rows = np.unique(np.concatenate([described.rows(described.table(table)) for table in tables]))
    return np.random.default_rng(0).permutation(rows)


def sift(described: Described, row: int) -> np.ndarray:
    import cv2

    grey = np.asarray(Image.open(described.photos[row]).convert("L"))
    descriptors = cv2.SIFT.create().detectAndCompute(grey, None)[1]
    return np.empty((0, 128), np.uint8) if descriptors is None else descriptors.astype(np.uint8)


def dinov2(described: Described, row: int) -> np.ndarray:
    """The value vectors of the patches in the model's last block, which are what a gallery matches."""
    return described.values[row]


def first(count: int, parts: Iterable[np.ndarray]) -> np.ndarray:
    kept, total = [], 0
    for part in parts:
        kept.append(part)
        if (total := total + len(part)) >= count:
            break
    return np.concatenate(kept)[:count]


def from_photos(name: str, described: Described, cache: Path) -> VectorSet:
    """Local descriptors of the reference and background photos, with queries from the test photos."""
    describe, metric = {"sift": (sift, "l2"), "dinov2": (dinov2, "cosine")}[name]
    references = (describe(described, row) for row in shuffled(described, "references-900", "background"))
    base = cached(cache / f"{name}-base.npy", lambda: first(VECTORS, references))
    rng = np.random.default_rng(0)
    asked = (rng.permutation(describe(described, row))[:QUERIES_PER_PHOTO] for row in shuffled(described, "queries"))
    # The second half is for development, so that nothing is tuned to the queries that are reported.
    queries = cached(cache / f"{name}-queries.npy", lambda: first(2 * QUERIES, asked))
    return VectorSet(name, metric, base, np.array(queries[:QUERIES]))


def read_vecs(path: Path) -> np.ndarray:
    """A TEXMEX file, mapped. Each row is its length as an int32, then its values."""
    width = int(np.fromfile(path, "<i4", 1)[0])
    return np.memmap(path, np.dtype([("width", "<i4"), ("values", TEXMEX[path.suffix], (width,))]), "r")["values"]


def from_file(path: Path) -> VectorSet:
    """An ann-benchmarks HDF5 set, or a TEXMEX `*base*` file with its `*query*` file beside it."""
    if path.suffix in TEXMEX:
        asked = path.with_name(path.name.replace("base", "query"))
        if asked != path and asked.exists():
            return VectorSet(path.stem, "l2", read_vecs(path), np.array(read_vecs(asked)[:QUERIES]))
        rows = read_vecs(path)
        held = min(QUERIES, len(rows) // 10)
        return VectorSet(path.stem, "l2", rows[:-held], np.array(rows[-held:]))
    import h5py

    with h5py.File(path) as file:
        metric = {"euclidean": "l2", "angular": "cosine"}[file.attrs["distance"]]
        return VectorSet(path.stem, metric, file["train"][:], file["test"][:QUERIES])


def loaded(name: str, size: int, described: Described, cache: Path) -> VectorSet:
    """The first `size` vectors of one of our sets, or of a file."""
    vectors = from_photos(name, described, cache) if name in ("sift", "dinov2") else from_file(Path(name))
    return replace(vectors, base=vectors.base[:size])
