"""`vedute places`."""

from pathlib import Path
from typing import Annotated

import typer

from vedute.cli import options
from vedute.cli.output import counted, plain, progress, say
from vedute.cli.tagging import scan_folder
from vedute.confidence import STRICT_CONFIDENCE
from vedute.errors import UsageError


def places(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder of photos.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .html, .geojson or .csv file.")],
    gallery: options.GalleryOption = None,
    no_atlas: options.NoAtlas = False,
    min_confidence: options.MinConfidence = STRICT_CONFIDENCE,
    ignore_gps: options.IgnoreGps = False,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The page's heading.")] = "Where we have been",
    no_pictures: Annotated[bool, typer.Option("--no-pictures", help="Leave all pictures out of the page.")] = False,
    without: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Leave out a landmark, town or country. May be repeated.")
    ] = None,
) -> None:
    """Map where a folder's photos were taken."""
    from vedute.collection.catalog import Catalog
    from vedute.collection.criteria import Criteria
    from vedute.collection.places import group_photos, leave_out, write_csv, write_geojson, write_map

    options.check_output(output, "--output", (".html", ".htm", ".geojson", ".csv"))
    with options.opened(gallery) as known, Catalog.open() as catalog:
        scan = scan_folder(catalog, folder, Criteria(known, not no_atlas, min_confidence, not ignore_gps))
        if not scan.entries:  # A drive that is not mounted must not blank last year's page.
            if scan.errors:
                raise typer.Exit(1)
            raise UsageError(f"{output} was not written")
        everywhere = group_photos(scan.entries, not ignore_gps)
        found = leave_out(everywhere, without or ())
        match output.suffix.lower():
            case ".csv":
                write_csv(found, output)
            case ".geojson":
                write_geojson(found, output)
            case _:
                with progress("Making pictures") as advance:
                    write_map(found, output, title, None if no_pictures else catalog.thumbnail, advance)
    photos = len({entry.id for entry in scan.entries})
    placed = {photo.id: bool(place.landmark) for place in everywhere for photo in place.photos}
    named = sum(placed.values())
    say(
        f"{counted(photos, 'photo')}: {named:,} with a landmark, {len(placed) - named:,} more by their GPS, "
        f"{photos - len(placed):,} with neither. Wrote {counted(len(found), 'place')} to {plain(output)}."
    )
    raise typer.Exit(int(bool(scan.errors)))
