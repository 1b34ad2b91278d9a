"""`vedute compact`."""

from pathlib import Path
from typing import Annotated

import typer

from vedute.cli.options import GalleryArgument
from vedute.cli.output import counted, plain


def compact(
    gallery: GalleryArgument,
    new: Annotated[Path, typer.Argument(metavar="NEW", help="A new or empty folder.")],
    keep: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of the references to keep; each landmark keeps one.")
    ] = 0.5,
) -> None:
    """Write a smaller gallery, of the references that best stand in for the rest."""
    from vedute.gallery import Gallery
    from vedute.gallery.compact import compact

    with Gallery.open(gallery) as opened:
        before, after = opened.info(), compact(opened, new, keep)
    print(
        f"Kept {after.photos:,} of {counted(before.photos, 'photo')}, of {counted(after.landmarks, 'landmark')}, "
        f"in {plain(new)}: {after.bytes / 1e6:,.1f} MB, from {before.bytes / 1e6:,.1f} MB."
    )
