"""The recognition challenge of Google Landmarks v2: its solution file in, its submission out."""

import re
from collections.abc import Sequence
from pathlib import Path

from vedute.atlas import fold
from vedute.errors import UsageError
from vedute.evaluation.outcomes import Outcome, Query
from vedute.evaluation.queries import suite_of
from vedute.files import replacing
from vedute.gallery import Gallery, Label
from vedute.gallery.gldv2 import photo_path
from vedute.tables import Row, TableWriter, has_columns, read_table

COLUMNS = ("id", "landmarks")
IGNORED = "ignored"  # a Usage: such photos are in the submission, and in no score


def is_solution(table: Path) -> bool:
    return has_columns(table, COLUMNS)


class Challenge:
    """`queries` are the solution's photos, with each Usage as a suite; the ignored ones only for a `submission`.

    `photos` holds the a/b/c/ folders. By default that is `test` beside the solution, or else the solution's folder.
    """

    def __init__(
        self, solution: Path, photos: Path | None, gallery: Gallery | None, submission: Path | None = None
    ) -> None:
        if gallery is None:
            raise UsageError(f"{solution} names landmarks by number: give the --gallery made from the training set")
        if submission and submission.exists() and submission.samefile(solution):
            raise UsageError("the submission would replace the solution: give it another name")
        self._gallery = gallery
        self._spellings: dict[str, str] = {}
        photos = photos or (test if (test := solution.parent / "test").is_dir() else solution.parent)
        queries = (self._query(row, photos) for row in read_table(solution, COLUMNS, ("usage",)))
        self.queries = [query for query in queries if submission or not _is_ignored(query)]
        if not any(query.photo.exists() for query in self.queries):
            raise UsageError(f"no photo of {solution} lies in {photos} as a/b/c/abc….jpg: give their folder, --photos")

    def scored(self, outcomes: Sequence[Outcome]) -> list[Outcome]:
        return [outcome for outcome in outcomes if not _is_ignored(outcome.query)]

    def write_submission(self, outcomes: Sequence[Outcome], path: Path) -> None:
        """Each photo's first candidate, even where it was refused: GAP ranks them by confidence."""
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            table = TableWriter(file, COLUMNS)
            for outcome in outcomes:
                best = outcome.asked.best
                number = self._gallery.number(best.id) if best else None
                table.write(
                    [outcome.query.photo.stem, f"{number} {best.confidence}" if best and number is not None else ""]
                )

    def _query(self, row: Row, photos: Path) -> Query:
        if not re.fullmatch(r"\w{3,}", image_id := row.required("id"), re.ASCII):
            raise row.error(f"{image_id[:40]!r} is no photo's id, which is like 0123456789abcdef")
        words = [word.removesuffix(".0") for word in row.cells.get("landmarks", "").split()]  # as pandas saves them
        if not all(word.isdecimal() and len(word) < 19 for word in words):
            raise row.error("'landmarks' must be empty, or whole numbers with spaces between")
        known = {word: self._gallery.numbered(int(word)) for word in words}
        labels = tuple(Label(found.name if found else f"Landmark {word}") for word, found in known.items())
        ids = tuple(found.id for found in known.values() if found)
        return Query(photo_path(photos, image_id), labels, suite_of(row, "usage", self._spellings), ids)


def _is_ignored(query: Query) -> bool:
    return fold(query.suite or "") == IGNORED
