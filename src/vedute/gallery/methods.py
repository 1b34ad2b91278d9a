"""The methods that a gallery can describe its photos by."""

from contextlib import AbstractContextManager
from typing import Protocol

from vedute.errors import UsageError
from vedute.features.description import Describer
from vedute.gallery.listing import Listing
from vedute.gallery.store import Store

METHODS = ("neural", "bow", "bop", "bow+bop", "vlad", "asmk")


class Method(Protocol):
    """A describer and an index, bound to one store."""

    def adding(self, entries: Listing) -> AbstractContextManager[Describer]:
        """Learn what it takes to describe `entries`, lend the describer, and then bring the index up to date."""


def settings(method: str, words: int | None) -> dict[str, str | int]:
    """What a new gallery records of its method."""
    if method not in METHODS:
        raise UsageError(f"there is no method '{method}': choose from {', '.join(METHODS)}")
    if method != "neural":
        from vedute.gallery import classic

        return classic.settings(method, words)
    if words is not None:
        raise UsageError("the neural method has no vocabulary: choose another method, or leave out the words")
    from vedute.gallery.neural import SETTINGS

    return dict(SETTINGS)


def open_method(store: Store) -> Method:
    if store.get("method") != "neural":
        from vedute.gallery.classic import ClassicMethod

        return ClassicMethod(store)
    from vedute.gallery.neural import NeuralMethod

    return NeuralMethod(store)
