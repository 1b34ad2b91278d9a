"""What all inverted files share: for each key, the list of the rows that hold it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vedute.index.simd import kernel

ROWS_A_BLOCK = 1 << 16  # so that a row's number within its block takes two bytes


@dataclass(frozen=True, eq=False)
class Lists:
    """Rows are divided into blocks. A list's name is its block's number times 2³² plus its key."""

    names: np.ndarray  # (m,) int64, rising
    starts: np.ndarray  # (m + 1,) int64: where each list begins in `postings`
    postings: np.ndarray  # bytes of records: a row within its block, and that row's value for the key

    @staticmethod
    def invert(vectors: Sequence[np.ndarray], posting: np.dtype) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each of `vectors` has records of (key, value), with no key twice. `posting` is the type of (row, value)."""
        postings = np.empty(sum(map(len, vectors)), posting)
        names, starts, filled = [np.empty(0, np.int64)], [np.zeros(1, np.int64)], 0
        for block, first in enumerate(range(0, len(vectors), ROWS_A_BLOCK)):
            members = vectors[first : first + ROWS_A_BLOCK]
            keys, values = (np.concatenate([v[field] for v in members]) for field in members[0].dtype.names or ())
            rows = np.repeat(np.arange(len(members), dtype=np.uint16), [len(vector) for vector in members])
            distinct, counts = np.unique(keys, return_counts=True)
            ends = filled + np.cumsum(counts)
            _distribute(
                _ranks(distinct, keys), rows, values, ends - counts, *(postings[f] for f in posting.names or ())
            )
            names.append(distinct.astype(np.int64) + (block << 32))
            starts.append(ends)
            filled += len(keys)
        postings.flags.writeable = False  # like a mapped file, so that one compiled kernel serves both
        return np.concatenate(names), np.concatenate(starts), postings.view(np.uint8)

    def spans(self, keys: np.ndarray, rows: int) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each block, its first row, and where the list of each of `keys` starts and stops. Many are empty."""
        for block, first in enumerate(range(0, rows, ROWS_A_BLOCK)):
            names = keys.astype(np.int64) + (block << 32)
            yield first, *(self.starts[np.searchsorted(self.names, names + past)] for past in (0, 1))  # type: ignore[misc]


def greatest(values: np.ndarray, k: int) -> np.ndarray:
    """The places of the k greatest `values`, greatest first. Of equal ones, the earlier comes first."""
    if not (k := min(k, len(values))):
        return np.empty(0, np.int64)
    places = np.flatnonzero(values >= np.partition(values, -k)[-k])
    return places[np.argsort(-values[places], kind="stable")[:k]]


def _ranks(distinct: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key stands among `distinct`."""
    if not len(keys) or distinct[-1] > len(keys):
        return np.unique(keys, return_inverse=True)[1].astype(np.int32)
    table = np.zeros(int(distinct[-1]) + 1, np.int32)
    table[distinct] = np.arange(len(distinct))
    return table[keys]


@kernel
def _distribute(
    lists: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    cursors: np.ndarray,
    to_rows: np.ndarray,
    to_values: np.ndarray,
) -> None:
    for entry in range(len(lists)):
        place = cursors[lists[entry]]
        to_rows[place], to_values[place] = rows[entry], values[entry]
        cursors[lists[entry]] = place + 1
