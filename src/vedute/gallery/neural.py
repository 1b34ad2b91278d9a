"""The default method: both models' global vectors, whitened, in a Bag of Indexes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from vedute.features import neural
from vedute.gallery.dense import DenseIndex
from vedute.gallery.labels import Entry
from vedute.gallery.store import Store
from vedute.models import REVISIONS

# Stored local features are already projected, so a release with other models or another projection must know to
# describe the pictures again.
SETTINGS = {"method": "neural", "models": json.dumps(REVISIONS), "local": neural.LOCAL_VERSION}


class NeuralMethod:
    def __init__(self, store: Store) -> None:
        self.index = DenseIndex(store, f"neural-{neural.whitening().version}", neural.WIDTH, _project)

    @contextmanager
    def adding(self, entries: list[Entry]) -> Iterator[neural.NeuralDescriber]:
        yield neural.NeuralDescriber()
        self.index.update()


def _project(stored: list[bytes]) -> np.ndarray:
    return neural.whitening().apply(neural.raw_vectors(stored))
