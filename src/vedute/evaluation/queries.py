"""Reads the table of labelled photos."""

import unicodedata
from pathlib import Path

from vedute.errors import UsageError
from vedute.evaluation.outcomes import Query
from vedute.evaluation.scores import OVERALL
from vedute.gallery.labels import LABEL_COLUMNS, Label, printable, row_label
from vedute.tables import Row, read_table

# As people, spreadsheets and R write an empty cell.
NO_LANDMARK = {"", "-", "–", "—", "none", "no landmark", "na", "n/a", "#n/a", "null"}


def read_queries(table: Path) -> list[Query]:
    """The rows of `file,landmark`, with optional place and `suite`. An empty landmark means that there is none.

    A photo with several rows in one suite is one query, which shows all their landmarks.
    """
    labels: dict[tuple[Path, str | None], dict[Label, None]] = {}
    spellings: dict[str, str] = {}
    for row in read_table(table, ("file", "landmark"), (*LABEL_COLUMNS, "suite")):
        shown = labels.setdefault((row.file("file"), suite_of(row, "suite", spellings)), {})
        if row.cells.get("landmark", "").casefold() not in NO_LANDMARK:
            shown[row_label(row)] = None
    if not labels:
        raise UsageError(f"{table} lists no photo")
    return [Query(photo, tuple(shown), suite) for (photo, suite), shown in labels.items()]


def suite_of(row: Row, column: str, spellings: dict[str, str]) -> str | None:
    """A row's suite, spelt as it was where it first came. `spellings` keeps those."""
    suite = printable(row.cells.get(column, ""))
    key = unicodedata.normalize("NFKC", suite).casefold().rstrip(".")
    if key == OVERALL:
        raise row.error(f"'{OVERALL}' names all suites together: give this one another name")
    return spellings.setdefault(key, suite) or None
