"""`vedute add`, `remove`, `export` and `info`."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from vedute.cli import options
from vedute.cli.evaluating import print_check
from vedute.cli.options import GalleryArgument, Summary
from vedute.cli.output import counted, plain, print_json, print_table, progress, say
from vedute.errors import UsageError

LISTED = 50  # landmarks in `info`'s table


def add(
    gallery: GalleryArgument,
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="SOURCE...",
            help="A folder of one sub-folder per landmark, a CSV (file,landmark), an export, Google Landmarks v2, "
            "or photos with --landmark.",
        ),
    ],
    landmark: Annotated[str | None, typer.Option(metavar="NAME", help="What all these photos show.")] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="M", help="For a new gallery: neural (default), bow, bop, bow+bop, vlad, asmk."),
    ] = None,
    words: Annotated[int | None, typer.Option(metavar="D", help="For a new gallery: its vocabulary's size.")] = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Add reference photos to a gallery, which is made if need be."""
    from vedute.gallery import AddReport, Gallery
    from vedute.gallery.listing import Listing
    from vedute.photos import STORE_FILE

    found = Listing(sources, landmark)
    if not len(found):
        raise UsageError(f"there are no photos in {', '.join(map(str, sources))}")
    told = [0, 0]

    def tell(report: AddReport) -> None:
        for origin, cause in report.conflicts[told[0] :] + report.errors[told[1] :]:
            say(f"{plain(origin)}: {cause}")
        told[:] = len(report.conflicts), len(report.errors)
        advance(report.done, report.total)

    with Gallery.open(gallery, create=True, method=method, words=words) as opened, progress("Stored") as advance:
        try:
            report = opened.add(found, progress=tell, scheduler=scheduler)
            now = opened.info()
        finally:
            opened.store.discard_if_unused()
    others = {"already there": report.known, "under another name": len(report.conflicts), "failed": len(report.errors)}
    held = f"{counted(now.landmarks, 'landmark')} and {counted(now.photos, 'photo')}"
    print(
        f"Added {counted(report.added, 'photo')}{''.join(f', {n:,} {what}' for what, n in others.items() if n)}. "
        + (f"The gallery has {held}." if gallery.joinpath(STORE_FILE).exists() else "No gallery was made.")
    )
    raise typer.Exit(int(bool(report.errors)))


def remove(
    gallery: GalleryArgument,
    photos: Annotated[list[Path] | None, typer.Argument(metavar="[PHOTO]...", help="References, or folders.")] = None,
    landmark: Annotated[str | None, typer.Option(metavar="NAME", help="Remove this landmark, by name or id.")] = None,
) -> None:
    """Move a landmark, or some photos, to the gallery's trash."""
    from vedute.gallery import Gallery

    with Gallery.open(gallery) as opened:
        removal = opened.remove(photos or (), landmark)
    undo = shlex.join(["vedute", "add", str(gallery), str(removal.trash)])
    print(f"Removed {counted(removal.photos, 'photo')}. To undo: {plain(undo)}")


def export(
    gallery: GalleryArgument, folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")]
) -> None:
    """Write a gallery's pictures and a CSV, which `add` takes back."""
    from vedute.gallery import Gallery

    with Gallery.open(gallery) as opened:
        print(f"Exported {counted(opened.export(folder), 'photo')} to {plain(folder)}.")


def info(
    gallery: GalleryArgument,
    format: options.SummaryOption = Summary.TABLE,
    everything: Annotated[bool, typer.Option("--all", help=f"List all landmarks, not the first {LISTED}.")] = False,
    check: Annotated[
        bool, typer.Option("--check", help="List references that look mislabelled, and landmarks that look like one.")
    ] = False,
) -> None:
    """Show what a gallery holds."""
    from vedute.gallery import Gallery

    with Gallery.open(gallery) as opened:
        facts = opened.info()
        if check:
            print_check(opened, facts, format)
            return
        if format is Summary.JSON:
            print_json(asdict(facts))
            return
        listed = opened.landmarks(limit=-1 if everything else LISTED)
    counts = f"{counted(facts.landmarks, 'landmark')}, {counted(facts.photos, 'photo')}"
    print(f"{counts}, method {facts.method}, {facts.bytes / 1e6:,.1f} MB\n")
    rows = [(known.name, photos, known.city, known.country, known.id) for known, photos in listed]
    print_table(("Landmark", "Photos", "City", "Country", "Id"), rows)
    if len(listed) < facts.landmarks:
        print(f"and {facts.landmarks - len(listed):,} more: --all lists them")
