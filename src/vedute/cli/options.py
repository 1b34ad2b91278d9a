"""Options that several commands share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedute.errors import UsageError

if TYPE_CHECKING:
    from vedute.gallery import Gallery


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


class Summary(StrEnum):
    TABLE = "table"
    JSON = "json"


GalleryArgument = Annotated[Path, typer.Argument(metavar="GALLERY", help="The gallery's folder.")]
GalleryOption = Annotated[Path | None, typer.Option(metavar="DIR", help="Also know this gallery's landmarks.")]
NoAtlas = Annotated[bool, typer.Option("--no-atlas", help="Know only the gallery's landmarks.")]
FormatOption = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print the results.")]
SummaryOption = Annotated[Summary, typer.Option("--format", case_sensitive=False, help="How to print the results.")]
MinConfidence = Annotated[float, typer.Option(metavar="C", help="Name a landmark only when this sure, from 0 to 1.")]
Thorough = Annotated[
    bool, typer.Option("--thorough", help="Also look at crops: slower, finds small and second landmarks.")
]
IgnoreGps = Annotated[bool, typer.Option("--ignore-gps", help="Do not use a photo's own position.")]
Scheduler = Annotated[str | None, typer.Option(metavar="URL", help="Use this Dask cluster: tcp://HOST:8786.")]
Classifier = Annotated[str | None, typer.Option(metavar="knn|nc|svm", help="Rank the gallery by one of these.")]


def check_output(file: Path | None, option: str, suffixes: tuple[str, ...]) -> None:
    """Refuse a file that an option could not write, before the work is done."""
    if file is None:
        return
    if file.suffix.lower() not in suffixes or file.is_dir():
        raise UsageError(f"{option} needs a file whose name ends in {' or '.join(suffixes)}, not {file}")
    if not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise UsageError(f"{option} cannot write {file}: its folder is missing or read-only")


@contextmanager
def opened(folder: Path | None) -> Iterator["Gallery | None"]:
    """The gallery that --gallery names, if any."""
    if folder is None:
        yield None
        return
    from vedute.gallery import Gallery

    with Gallery.open(folder) as gallery:
        yield gallery
