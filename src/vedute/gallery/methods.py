"""The methods that a gallery can describe its photos by."""

from typing import Protocol

from vedute.errors import UsageError
from vedute.features.description import Describer
from vedute.gallery.store import Store

METHODS = ("neural",)


class Method(Protocol):
    """A describer and an index, bound to one store."""

    def describer(self) -> Describer:
        """What describes new references."""

    def refresh(self) -> None:
        """Bring all that is learned or derived from the references up to date, after some were added."""


def settings(method: str, words: int | None) -> dict[str, str | int]:
    """What a new gallery records of its method."""
    if method not in METHODS:
        raise UsageError(f"there is no method '{method}': choose from {', '.join(METHODS)}")
    if words is not None:
        raise UsageError("the neural method has no vocabulary: choose another method, or leave out the words")
    from vedute.gallery.neural import SETTINGS

    return dict(SETTINGS)


def open_method(store: Store) -> Method:
    from vedute.gallery.neural import NeuralMethod

    return NeuralMethod(store)
