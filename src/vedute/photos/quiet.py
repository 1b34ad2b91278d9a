"""Silences Pillow's warnings about odd metadata, in the reading thread alone.

`warnings.catch_warnings` swaps the filters of the whole process, so it is no use among threads.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_reading = ContextVar("reading", default=False)


class _MatchesWhileReading(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _reading.get()


class _WarningWhileReading(Warning, metaclass=_MatchesWhileReading):
    """As a filter's category, it matches every warning inside `quietly` and none outside."""


@contextmanager
def quietly() -> Iterator[None]:
    """Ignore the warnings of this thread for a while."""
    if not any(category is _WarningWhileReading for _, _, category, _, _ in warnings.filters[:1]):
        warnings.simplefilter("ignore", _WarningWhileReading)
    token = _reading.set(True)
    try:
        yield
    finally:
        _reading.reset(token)
