"""What the server has in hand."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from starlette.exceptions import HTTPException

from vedute.server.refusals import RETRY


@dataclass
class Capacity:
    """A count with a ceiling. Only the event loop's thread uses it, so it needs no lock."""

    most: int
    held: int = 0

    def check(self, amount: int) -> None:
        if self.held + amount > self.most:
            raise HTTPException(503, "the server is full: try again shortly", RETRY)

    def take(self, amount: int) -> None:
        self.check(amount)
        self.held += amount

    def release(self, amount: int) -> None:
        self.held -= amount

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        self.take(amount)
        try:
            yield
        finally:
            self.release(amount)
