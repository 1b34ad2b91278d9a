"""`vedute search`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedute.cli import options
from vedute.cli.options import Format
from vedute.cli.output import plain, print_json, print_table, progress
from vedute.cli.tagging import say_errors
from vedute.errors import PhotoError
from vedute.tables import TableWriter

if TYPE_CHECKING:
    from vedute.collection.search import Hit

COLUMNS = ("photo", "score", "landmark")


def search(
    where: Annotated[Path, typer.Option("--in", metavar="GALLERY|FOLDER", help="Where to search.")],
    photo: Annotated[Path | None, typer.Argument(metavar="[PHOTO]", help="Find photos like this one.")] = None,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="Find photos that fit these words.")] = None,
    top: Annotated[int, typer.Option(metavar="N", help="Show this many photos.")] = 10,
    format: options.FormatOption = Format.TABLE,
) -> None:
    """Find photos that are like a given one, or that fit some words."""
    from vedute.collection.catalog import Catalog
    from vedute.collection.search import search_folder, search_gallery
    from vedute.gallery import Gallery
    from vedute.photos import STORE_FILE

    unreadable = False
    try:
        if (where / STORE_FILE).exists():
            with Gallery.open(where) as gallery:
                hits = search_gallery(gallery, photo=photo, text=text, top=top)
        else:
            with Catalog.open() as catalog, progress("Cataloguing") as advance:
                hits, errors = search_folder(catalog, where, photo=photo, text=text, top=top, progress=advance)
            say_errors(errors, where, bool(hits))
            unreadable = bool(errors)
    except PhotoError as error:
        raise PhotoError(f"{plain(photo)}: {error}") from error
    _show(hits, format)
    raise typer.Exit(int(unreadable))


def _show(hits: list["Hit"], format: Format) -> None:
    rows = [(hit.photo, hit.score, hit.landmark.name if hit.landmark else None) for hit in hits]
    if format is Format.JSONL:
        for row in rows:
            print_json(dict(zip(COLUMNS, row, strict=True)))
    elif format is Format.CSV:
        table = TableWriter(sys.stdout, COLUMNS)
        for row in rows:
            table.write(row)
    elif rows:
        width = 3 if rows[0][2] else 2
        cells = [(f"{score:.3f}", photo, name)[:width] for photo, score, name in rows]
        print_table(("Score", "Photo", "Landmark")[:width], cells)
