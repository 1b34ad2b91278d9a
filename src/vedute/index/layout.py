"""The sizes that the stored arrays and the kernels agree on. Apart from both, so that loading needs no Numba."""

import numpy as np

LANES = 16  # points in a block, and float32 values in a cache line
FINE, COARSE = 7, 4  # bits a level, of centres and of vectors. AVX2 sums two products of 7 and 8 bits in an int16
QUERY_TAIL = 3  # float32 words that follow the levels of a coded query
PAGE = 1 << 16  # bytes of a file under one checksum
PASSED, TOUCHED = 1, 2  # the states of a page that has been verified, and of one that a kernel has read before that
MOST_SORTED = 512  # the kernel leaves longer results for NumPy to sort


def whole(count: int, multiple: int) -> int:
    return count + -count % multiple


def raw(vectors: np.ndarray) -> np.ndarray:
    """The bytes of contiguous `vectors`, read-only: one type, so that the kernels are compiled once."""
    data = vectors.reshape(-1).view(np.uint8)
    data.flags.writeable = False
    return data
