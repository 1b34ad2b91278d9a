"""Nearest neighbours among any vectors. Importing this package loads NumPy alone."""

from vedute.index.bag import BagOfIndexes

__all__ = ["BagOfIndexes"]
