"""The vector sets of the benchmark: two made from the shared photos, and any that a user names."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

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


def listed(data: Path, table: str) -> list[dict[str, str]]:
    with (data / "landmarks" / table).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def photos(data: Path, *tables: str) -> Iterable[Image.Image]:
    """The photos of these tables, in a fixed random order."""
    files = sorted({row["file"] for table in tables for row in listed(data, table)})
    for file in np.random.default_rng(0).permutation(files):
        yield Image.open(data / "landmarks" / file).convert("RGB")


def sift(photo: Image.Image) -> np.ndarray:
    import cv2

    descriptors = cv2.SIFT.create().detectAndCompute(np.asarray(photo.convert("L")), None)[1]
    return np.empty((0, 128), np.uint8) if descriptors is None else descriptors.astype(np.uint8)


def dinov2(photo: Image.Image) -> np.ndarray:
    from vedute.models import run_dino

    return run_dino(photo).patches.astype(np.float16)


def first(count: int, parts: Iterable[np.ndarray]) -> np.ndarray:
    kept, total = [], 0
    for part in parts:
        kept.append(part)
        if (total := total + len(part)) >= count:
            break
    return np.concatenate(kept)[:count]


def from_photos(name: str, data: Path, cache: Path) -> VectorSet:
    """Local descriptors of the reference and background photos, with queries from the test photos."""
    describe, metric = {"sift": (sift, "l2"), "dinov2": (dinov2, "cosine")}[name]
    references = map(describe, photos(data, "references-900.csv", "background.csv"))
    base = cached(cache / f"{name}-base.npy", lambda: first(VECTORS, references))
    rng = np.random.default_rng(0)
    asked = (rng.permutation(describe(photo))[:QUERIES_PER_PHOTO] for photo in photos(data, "queries.csv"))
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
