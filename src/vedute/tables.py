"""CSV files: read as people and spreadsheets save them, and written so that a spreadsheet runs nothing."""

import csv
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from vedute.errors import UsageError

SEPARATORS = ",;\t|"
TITLE_LINES = 30  # at most, above the header
LONGEST_CELL = 1 << 20  # characters: Google Landmarks lists up to 10,000 photos in one
csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
_UNIT = re.compile(r"[(\[]?(?:|-|°[NE]?|deg(?:rees)?)[)\]]?")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")  # as `ls` and `grep` write it
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Row:
    """One row's cells by column, trimmed. Empty cells are left out."""

    path: Path
    line: int
    cells: dict[str, str]

    def error(self, cause: str) -> UsageError:
        return UsageError(f"{self.path}, line {self.line}: {cause}")

    def required(self, column: str) -> str:
        if column not in self.cells:
            raise self.error(f"the cell in column '{column}' is empty")
        return self.cells[column]

    def whole_number(self, column: str) -> int:
        """Also as pandas writes it in a column with gaps: 12.0."""
        if not (match := re.fullmatch(r"([0-9]{1,18})(?:\.0+)?", text := self.required(column))):
            raise self.error(f"{text[:40]!r} in column '{column}' is no whole number")
        return int(match[1])

    def file(self, column: str) -> Path:
        """A path, relative to the table. It may have been typed on Windows, or the file named on a Mac."""
        folder, text = self.path.parent, self.required(column)
        if text.isascii() and "\\" not in text:
            return folder / text
        slashed = text.replace("\\", "/")
        spellings = (text, slashed, unicodedata.normalize("NFD", slashed), unicodedata.normalize("NFC", slashed))
        return next(filter(os.path.lexists, (folder / spelling for spelling in spellings)), folder / slashed)


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[Row]:
    """The rows under the first line that names all `required` columns, in any order, letter case and spacing."""
    line = 0
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            title_lines, separator, header = _header(path, file, required)
            wanted = [*required, *optional]
            if twice := [column for column in wanted if header.count(column) > 1]:
                raise UsageError(f"{path}: two columns are named '{twice[0]}'")
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
            line = title_lines + 1
            for raw in reader:
                line, cells = title_lines + 1 + reader.line_num, [_cleaned(cell) for cell in raw]
                row = Row(path, line, {c: v for c, v in zip(header, cells, strict=False) if v and c in wanted})
                if _is_header(cells, header) or _is_trimming(row, cells, required, is_first=reader.line_num == 1):
                    continue
                if any(cells[len(header) :]):
                    raise row.error(f"more cells than columns: put quotes around text that holds '{separator}'")
                yield row
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise UsageError(f"{path}, line {line + 1}: not well-formed CSV ({error}): check its quotes") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def has_columns(path: Path, columns: Sequence[str]) -> bool:
    """Whether `path` is a table with these columns."""
    with suppress(UsageError, OSError, csv.Error):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
                return bool(_header(path, file, columns))
    return False


def _header(path: Path, file: TextIO, required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(file, TITLE_LINES + 1)):
        for separator in SEPARATORS:
            names = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if set(required) <= set(names):
                return number, separator, names
    raise UsageError(f"{path} has no header with the columns {' and '.join(map(repr, required))}")


def _names(cells: list[str]) -> list[str]:
    return ["_".join(cell.casefold().split()) for cell in cells]


def _is_header(cells: list[str], header: list[str]) -> bool:
    """Files that were joined end to end repeat it."""
    return _names(cells[:1]) == header[:1] and _names(cells) == header


def _is_trimming(row: Row, cells: list[str], required: Sequence[str], is_first: bool) -> bool:
    """Whether a row is no data: empty, units under the header, a total, or the end of a Markdown fence."""
    if row.cells and all(column in row.cells for column in required) and cells[0] != "```":
        return False
    first = next(filter(None, cells), "").casefold().rstrip(":")
    is_units = is_first and all(_UNIT.fullmatch(cell) for cell in cells)
    return is_units or first in ("", "```", "total", "totals", "grand total")


def _cleaned(cell: str) -> str:
    cell = (_COLOUR.sub("", cell) if "\x1b" in cell else cell).strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


class TableWriter:
    """Writes CSV. Text that a spreadsheet would run as a formula gets an apostrophe, which `read_table` takes off."""

    def __init__(self, file: TextIO, header: Sequence[str]) -> None:
        self._writer = csv.writer(file)
        self.write(header)

    def write(self, cells: Iterable[object]) -> None:
        self._writer.writerow(f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells)
