"""The default method: both models' global vectors, whitened, in a Bag of Indexes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from vedute.errors import StoreError
from vedute.features import neural
from vedute.gallery.dense import DenseIndex
from vedute.gallery.listing import Listing
from vedute.gallery.store import Store
from vedute.models import REVISIONS

# Stored local features are already projected, so a release with other models or another projection must know to
# describe the pictures again.
SETTINGS = {"method": "neural", "models": json.dumps(REVISIONS), "local": neural.LOCAL_VERSION}


class NeuralMethod:
    def __init__(self, store: Store) -> None:
        if any(store.get(key) != value for key, value in SETTINGS.items()):
            raise StoreError(
                f"{store.folder} was described by a release with other models, so its descriptors cannot be compared "
                "with this one's: export it, and add that to a new gallery"
            )
        self.index = DenseIndex(store, f"neural-{neural.whitening().version}", neural.WIDTH, _project)

    @contextmanager
    def adding(self, entries: Listing) -> Iterator[neural.NeuralDescriber]:
        yield neural.NeuralDescriber()
        self.index.update()


def _project(stored: list[bytes]) -> np.ndarray:
    return neural.whitening().apply(neural.raw_vectors(stored))
