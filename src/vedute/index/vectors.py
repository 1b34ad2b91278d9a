"""What counts as vectors and ids, and the plain definition of the distances between vectors."""

import mmap
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vedute.errors import UsageError

METRICS = ("l2", "cosine")
KEPT_TYPES = (np.dtype(np.uint8), np.dtype(np.float16), np.dtype(np.float32))  # narrowest first
MOST_DIMENSIONS = 65_536  # a sum of this many products of two codes fits an int32
LARGEST = 1e15  # the squared distance between vectors of such values still fits a float32
CHUNK = 1 << 20  # values handled at a time, wherever a copy of them all would be too large


def chunks(rows: int, width: int) -> Iterator[slice]:
    step = max(1, CHUNK // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def checked_metric(metric: str) -> str:
    if metric not in METRICS:
        raise UsageError(f"the metric is 'l2' or 'cosine', not {metric!r}")
    return metric


def checked_count(name: str, value: Any) -> int:
    try:
        if (count := operator.index(value)) >= 1:
            return count
    except TypeError:
        pass
    raise UsageError(f"{name} must be a whole number from 1 up, not {value!r}")


def as_rows(vectors: ArrayLike, dimensions: int | None = None) -> np.ndarray:
    """`vectors` as an (n, d) array of real numbers, uncopied. Where d is known, one bare vector is a row."""
    try:
        rows = np.asarray(vectors)
    except ValueError as error:
        raise UsageError("the vectors differ in length") from error
    if rows.dtype.kind not in "fiub":
        raise UsageError(f"vectors hold real numbers, not {rows.dtype}")
    if rows.ndim == 1 and len(rows) in (dimensions, 0) and dimensions:
        rows = rows.reshape(-1, dimensions)
    if rows.ndim != 2 or dimensions not in (None, rows.shape[1]):
        raise UsageError(f"expected vectors of shape (n, {dimensions or 'd'}), not {rows.shape}")
    if not 1 <= rows.shape[1] <= MOST_DIMENSIONS:
        raise UsageError(f"a vector has 1 to {MOST_DIMENSIONS:,} dimensions, not {rows.shape[1]:,}")
    return rows


def check_values(rows: np.ndarray, metric: str, first: int = 0) -> None:
    """Refuse rows that have no distance in float32. `first` is the number that the caller knows rows[0] by."""
    if rows.dtype.kind != "f" or not rows.size:
        return
    if rows.dtype == np.float16:  # NumPy has no fast arithmetic on these, and every finite one is in range
        bad = (rows.view(np.uint16) & 0x7FFF).max(axis=1) >= 0x7C00
    else:
        peak = np.abs(rows).max(axis=1)
        bad = ~(peak <= LARGEST)
        if metric == "cosine" and (faint := (peak > 0) & (peak < 1 / LARGEST)).any():
            raise UsageError(f"vector {first + faint.argmax()} is too close to zero to have a direction: scale it up")
    if bad.any():
        raise UsageError(f"vector {first + bad.argmax()} holds NaN, infinity or a value beyond ±{LARGEST:g}")


def as_queries(queries: ArrayLike, dimensions: int, metric: str) -> np.ndarray:
    rows = as_rows(queries, dimensions)
    if rows.dtype != np.float32 or not _ordinary(rows):
        check_values(rows, metric)
    return rows if rows.dtype == np.float32 and rows.flags.carray else rows.astype(np.float32, order="C")


def _ordinary(rows: np.ndarray) -> bool:
    """Whether every row's length is far from the limits, which clears them in a fifth of `check_values`' time."""
    if len(rows) == 1:
        return 1 / LARGEST < float(np.vdot(rows, rows)) < LARGEST
    lengths = squares(rows)
    return bool(((lengths > 1 / LARGEST) & (lengths < LARGEST)).all())


def released(rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """`rows` in chunks. If they map a file, the pages read are handed back, so that they count once in memory."""
    owner: Any = rows
    while isinstance(owner, np.ndarray) and not isinstance(owner.base, mmap.mmap):
        owner = owner.base
    shared = isinstance(owner, np.memmap) and owner.mode != "c" and hasattr(mmap, "MADV_DONTNEED")
    for number, part in enumerate(chunks(*rows.shape)):
        yield part, rows[part]
        if shared and number % 16 == 15:
            owner.base.madvise(mmap.MADV_DONTNEED)


def owned(rows: np.ndarray, metric: str) -> np.ndarray:
    """A checked copy of `rows`, in the narrowest of uint8, float16 and float32 that changes no value."""
    kept = np.empty(rows.shape, KEPT_TYPES[0])
    for part, values in released(rows):
        check_values(values, metric, part.start)
        while not _holds(kept.dtype, values):
            narrow, kept = kept, np.empty(rows.shape, KEPT_TYPES[KEPT_TYPES.index(kept.dtype) + 1])
            kept[: part.start] = narrow[: part.start]
        kept[part] = values
    return kept


def _holds(dtype: np.dtype, values: np.ndarray) -> bool:
    with np.errstate(invalid="ignore", over="ignore"):
        return dtype in (values.dtype, np.float32) or np.array_equal(values.astype(dtype), values)


def as_ids(ids: ArrayLike) -> np.ndarray:
    """`ids` as a new flat int64 array."""
    try:
        given = np.atleast_1d(np.asarray(list(ids) if isinstance(ids, set | frozenset) else ids))
    except ValueError as error:
        raise UsageError("ids are a flat list of whole numbers") from error
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise UsageError(f"ids are a flat list of whole numbers, not {given.dtype} of shape {given.shape}")
    if given.dtype == np.uint64 and (given >> 63).any():
        raise UsageError("ids must fit an int64")
    return given.astype(np.int64)


def points(rows: np.ndarray, metric: str, dtype: type = np.float32) -> np.ndarray:
    """A copy of `rows` (n, d) among which Euclidean distance gives the metric's order: for cosine, of unit length."""
    result: np.ndarray = rows.astype(dtype)
    if metric == "cosine":
        lengths = np.sqrt(squares(result))
        result /= np.where(lengths > 0, lengths, 1)[:, None]
    return result


def squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def distances(left: np.ndarray, right: np.ndarray, metric: str) -> np.ndarray:
    """Row by row: the squared Euclidean distance, or 1 − cosine, which is 1 where either vector is zero."""
    if metric == "l2":
        return squares(np.subtract(left, right, dtype=np.float64))
    left, right = left.astype(np.float64), right.astype(np.float64)
    lengths = np.sqrt(squares(left) * squares(right))
    return np.clip(1 - np.einsum("ij,ij->i", left, right) / np.where(lengths > 0, lengths, 1), 0, 2)
