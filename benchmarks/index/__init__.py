"""Nearest-neighbour search against its peers and the poster's baselines."""
