"""The built-in landmarks, which need no reference photos."""

from vedute.atlas.atlas import Atlas, load_atlas
from vedute.atlas.landmark import Landmark, distance, fold

__all__ = ["Atlas", "Landmark", "distance", "fold", "load_atlas"]
