"""Results go to stdout; messages and progress, to stderr."""

import json
import re
import sys
import time
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

Advance = Callable[[int, int | None], None]
LOG_SECONDS = 10  # between two lines of progress, where stderr is no terminal


def plain(text: object) -> str:
    """Text that cannot steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], str(text))


def say(message: str) -> None:
    print(*map(plain, message.split("\n")), sep="\n", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_json(value: object) -> None:
    print(json.dumps(value, ensure_ascii=False))


def print_row(cells: Sequence[object], widths: Sequence[int]) -> None:
    """One line of a table, for tables that stream. A cell that is too wide pushes the rest along."""
    texts = ["" if cell is None else plain(cell) for cell in cells]
    print("  ".join(text + " " * (width - _width(text)) for text, width in zip(texts, widths, strict=True)).rstrip())


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    widths = [max(_width(plain(cell or "")) for cell in column) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print_row(row, widths)


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


@contextmanager
def progress(label: str, bar: bool = True) -> Iterator[Advance]:
    """Yields a function to call with the photos done and their total: a bar on a terminal, else a line now and then.

    Pass `bar=False` while results stream to the same terminal.
    """
    if bar and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
            task = display.add_task(label, total=None)
            yield lambda done, total: display.update(task, completed=done, total=total)
        return
    last = time.monotonic()

    def log(done: int, total: int | None) -> None:
        nonlocal last
        if time.monotonic() - last >= LOG_SECONDS:
            last = time.monotonic()
            say(f"{label}: {done:,}" + (f" of {total:,}" if total else ""))

    yield log
