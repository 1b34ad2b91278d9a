"""Reads the table of labelled photos."""

from pathlib import Path

from vedute.errors import UsageError
from vedute.evaluation.outcomes import Query
from vedute.evaluation.scores import OVERALL
from vedute.gallery.labels import LABEL_COLUMNS, printable, row_label
from vedute.tables import read_table


def read_queries(table: Path) -> list[Query]:
    """The rows of `file,landmark`, with optional place and `suite`. An empty landmark means that there is none."""
    queries = []
    for row in read_table(table, ("file", "landmark"), (*LABEL_COLUMNS, "suite")):
        if (suite := printable(row.cells.get("suite", ""))) == OVERALL:
            raise row.error(f"'{OVERALL}' names all suites together: give this one another name")
        queries.append(Query(row.file("file"), (row_label(row),) if "landmark" in row.cells else (), suite or None))
    if not queries:
        raise UsageError(f"{table} lists no photo")
    return queries
