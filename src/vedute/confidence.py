"""The confidences at which Vedute answers."""

DEFAULT_CONFIDENCE = 0.9
# For names that are written into a whole collection, where a small share of wrong ones is still many.
STRICT_CONFIDENCE = 0.96
