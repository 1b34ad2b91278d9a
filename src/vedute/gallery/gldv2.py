"""Google Landmarks v2 (Weyand et al., 2020), as it is distributed."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from vedute.errors import UsageError
from vedute.gallery.labels import LONGEST_NAME, Entry, Label, printable
from vedute.tables import Row, has_columns, read_table

FULL, CLEAN = ("id", "landmark_id"), ("landmark_id", "images")
NAMES_FILE = "train_label_to_category.csv"
_IMAGE_ID = re.compile(r"\w{3,}", re.ASCII)


def photo_path(root: Path, image_id: str) -> Path:
    """Photo `abc…` lies at `a/b/c/abc….jpg`."""
    return root.joinpath(*image_id[:3], f"{image_id}.jpg")


def is_table(path: Path) -> bool:
    return has_columns(path, FULL) or has_columns(path, CLEAN)


def table_in(folder: Path) -> Path | None:
    """The labels of a folder that holds the data set. The clean ones go first: the rest can be added later."""
    tables = (folder / place / name for name in ("train_clean.csv", "train.csv") for place in ("", "metadata"))
    return next(filter(is_table, tables), None)


def entries(table: Path) -> Iterator[Entry]:
    """The photos that a table lists. Few users unpack all 500 archives, so the missing ones make one entry."""
    root, names = _photo_folder(table), _names(table.with_name(NAMES_FILE))
    labels: dict[int, Label] = {}
    missing, first_missing = 0, None
    for number, image_id in _listed(table):
        if number not in labels:
            labels[number] = Label(names.pop(number, "") or f"Landmark {number}", number=number)
        photo = photo_path(root, image_id)
        if photo.exists():
            yield Entry(photo, labels[number], str(photo))
        else:
            missing, first_missing = missing + 1, first_missing or (photo, labels[number])
    if first_missing:
        others = f", nor {missing - 1:,} more that {table.name} lists" if missing > 1 else ""
        yield Entry(*first_missing, str(first_missing[0]), problem=f"no such file{others}")


def _listed(table: Path) -> Iterator[tuple[int, str]]:
    columns = FULL if has_columns(table, FULL) else CLEAN
    for row in read_table(table, columns):
        number = row.whole_number("landmark_id")
        for image_id in [row.required("id")] if columns == FULL else row.cells.get("images", "").split():
            if not _IMAGE_ID.fullmatch(image_id):
                raise row.error(f"{image_id[:40]!r} is no photo's id, which is like 0123456789abcdef")
            yield number, image_id


def _photo_folder(table: Path) -> Path:
    here = table.parent
    above = here.parent if here.name not in ("", "..") else here / ".."
    for folder in (here / "train", here, here / "images", above / "train"):
        if any(path.is_dir() for path in folder.glob("?/?/?")):
            return folder
    raise UsageError(f"{table} is from Google Landmarks: unpack its photos into {here / 'train'}, as a/b/c/abc….jpg")


def _names(table: Path) -> dict[int, str]:
    rows = read_table(table, ("landmark_id", "category")) if table.exists() else ()
    return {row.whole_number("landmark_id"): _name(row) for row in rows}


def _name(row: Row) -> str:
    """From the address of a category on Wikimedia Commons."""
    title = unquote(row.cells.get("category", "")).split("Category:", 1)[-1]
    return printable(title).replace("_", " ")[:LONGEST_NAME].strip()
