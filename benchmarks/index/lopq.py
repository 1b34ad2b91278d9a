"""Locally optimised product quantisation (Kalantidis and Avrithis, 2014), a baseline of the poster."""

import faiss
import numpy as np
from numba import njit

PARTS = 8  # bytes a vector


def balanced_axes(residuals: np.ndarray) -> np.ndarray:
    """Principal axes (d, d), dealt to the parts so that the products of their eigenvalues are even."""
    values, axes = np.linalg.eigh((residuals.T @ residuals).astype(np.float64))
    logs = np.log(np.maximum(values, values[-1] * 1e-9 + 1e-30))
    logs -= logs.min()
    dealt: list[list[int]] = [[] for _ in range(PARTS)]
    loads = np.zeros(PARTS)
    for axis in reversed(range(len(values))):
        part = int(loads.argmin())
        dealt[part].append(axis)
        loads[part] += logs[axis] if len(dealt[part]) < len(values) // PARTS else np.inf
    return axes[:, np.concatenate(dealt)].astype(np.float32)


def k_means(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    means = faiss.Kmeans(
        rows.shape[1], min(count, len(rows)), niter=8, min_points_per_centroid=1, max_points_per_centroid=64
    )
    means.train(np.ascontiguousarray(rows))
    return means.centroids, means.assign(np.ascontiguousarray(rows))[1]


def padded(rows: np.ndarray) -> np.ndarray:
    return np.pad(rows, ((0, 0), (0, -rows.shape[1] % PARTS)))


def build(rows: np.ndarray) -> dict[str, np.ndarray]:
    """A cell for about each thousand vectors, with its own rotation and its own sub-quantisers."""
    rows = padded(rows)
    centres, cells = k_means(rows, max(1, round(len(rows) * 1024 / 1e6)))
    order, width = np.argsort(cells, kind="stable"), rows.shape[1]
    starts = np.searchsorted(cells[order], np.arange(len(centres) + 1))
    turns = np.zeros((len(centres), width, width), np.float32)
    books = np.zeros((len(centres), PARTS, width // PARTS, 256), np.float32)
    codes = np.empty((len(rows), PARTS), np.uint8)
    for cell in np.flatnonzero(np.diff(starts)):
        members = slice(starts[cell], starts[cell + 1])
        residuals = rows[order[members]] - centres[cell]
        turns[cell] = balanced_axes(residuals)
        for part, values in enumerate(np.hsplit(residuals @ turns[cell], PARTS)):
            words, codes[members, part] = k_means(values, 256)
            books[cell, part, :, : len(words)] = words.T
    return {"centres": centres, "turns": turns, "books": books, "codes": codes, "starts": starts, "order": order}


@njit(fastmath=True, cache=True)
def _estimates(turned: np.ndarray, book: np.ndarray, codes: np.ndarray) -> np.ndarray:
    table = np.zeros((PARTS, 256), np.float32)
    for part in range(PARTS):
        for axis in range(book.shape[1]):
            value = turned[part * book.shape[1] + axis]
            for word in range(256):
                table[part, word] += (value - book[part, axis, word]) ** 2
    out = np.zeros(len(codes), np.float32)
    for row in range(len(codes)):
        for part in range(PARTS):
            out[row] += table[part, codes[row, part]]
    return out


def search(index: dict[str, np.ndarray], queries: np.ndarray, k: int, probes: int) -> np.ndarray:
    """Ids by estimated distance: there is no exact re-ranking. Short rows are padded with −1."""
    queries, ids = padded(queries), np.full((len(queries), k), -1)
    nearest = faiss.knn(queries, index["centres"], min(probes, len(index["centres"])))[1]
    for query, cells, out in zip(queries, nearest, ids, strict=True):
        spans = [slice(*index["starts"][cell : cell + 2]) for cell in cells]
        estimates = np.concatenate(
            [
                _estimates(
                    (query - index["centres"][cell]) @ index["turns"][cell], index["books"][cell], index["codes"][span]
                )
                for cell, span in zip(cells, spans, strict=True)
            ]
        )
        best = np.argpartition(estimates, min(k, len(estimates)) - 1)[:k]
        out[: len(best)] = np.concatenate([index["order"][span] for span in spans])[best[np.argsort(estimates[best])]]
    return ids
