"""`vedute tag` and `vedute untag`."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedute.cli import options
from vedute.cli.options import Format
from vedute.cli.output import counted, plain, print_json, print_row, progress, say
from vedute.confidence import STRICT_CONFIDENCE
from vedute.errors import StoreError
from vedute.tables import TableWriter

if TYPE_CHECKING:
    from vedute.collection.catalog import Catalog, Entry, Errors, Scan
    from vedute.collection.criteria import Criteria
    from vedute.collection.sidecars import Change

COLUMNS = ("action", "photo", "sidecar", "id", "name", "city", "country", "confidence")
ACTIONS = ("add", "remove", "withhold")
Write = Annotated[bool, typer.Option("--write", help="Change the sidecars. Without it, only show what would change.")]


def tag(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A folder of photos.")],
    gallery: options.GalleryOption = None,
    write: Write = False,
    review: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Make contact sheets, to check by eye.")
    ] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Also add the tags that you have deleted or withheld.")
    ] = False,
    no_atlas: options.NoAtlas = False,
    min_confidence: options.MinConfidence = STRICT_CONFIDENCE,
    ignore_gps: options.IgnoreGps = False,
    format: options.FormatOption = Format.TABLE,
) -> None:
    """Tag a folder's photos with their landmarks, in XMP sidecars."""
    from vedute.collection.catalog import Catalog
    from vedute.collection.criteria import Criteria
    from vedute.collection.tagging import tag_photos

    options.check_output(review, "--review", (".html", ".htm"))
    with options.opened(gallery) as known, Catalog.open() as catalog:
        criteria = Criteria(known, not no_atlas, min_confidence, not ignore_gps)
        try:
            scan = scan_folder(catalog, folder, criteria)
        except StoreError as error:
            raise StoreError(f"{error}. No sidecar was changed") from error
        named = sum(bool(entry.sightings) for entry in scan.entries)
        say(f"{counted(len(scan.entries), 'photo')}, {scan.described:,} new to the catalog: {named:,} with a landmark.")
        declined = set()
        with _reporting(format, write) as report:
            for entries, change in tag_photos(catalog, scan, criteria, write=write, restore=restore):
                report.show(change, entries)
                declined |= {(entry.path, id) for id in change.declined for entry in entries}
        if review:
            from vedute.collection.review import write_review

            kept = ((s, entry) for entry in scan.entries for s in entry.sightings if (entry.path, s.id) not in declined)
            write_review(catalog, kept, review)
            say(f"The contact sheets are in {plain(review)}.")
    raise typer.Exit(int(bool(scan.errors or report.counts["failed"])))


def untag(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Folders, photos or sidecars.")],
    landmark: Annotated[str | None, typer.Option(metavar="NAME", help="Only this one, which then stays away.")] = None,
    write: Write = False,
    format: options.FormatOption = Format.TABLE,
) -> None:
    """Take out the tags that `vedute tag` added, and nothing else."""
    from vedute.collection.tagging import untag_photos

    with _reporting(format, write) as report:
        for change in untag_photos(paths, landmark, write=write):
            report.show(change)
    raise typer.Exit(int(report.counts["failed"] > 0))


def scan_folder(catalog: "Catalog", folder: Path, criteria: "Criteria | None") -> "Scan":
    """Bring the catalog up to date, with progress, and name the photos that cannot be read."""
    with progress("Cataloguing") as advance:
        scan = catalog.scan(folder, criteria, advance)
    say_errors(scan.errors, folder, bool(scan.entries))
    return scan


def say_errors(errors: "Errors", folder: Path, has_photos: bool) -> None:
    for file, cause in errors:
        say(f"{plain(file.path)}: {cause}")
    if not has_photos and not errors:
        say(f"No photos in {plain(folder)}. Is its drive mounted?")


class _Report:
    """Prints a row for each tag that comes or goes, and counts."""

    def __init__(self, format: Format, write: bool) -> None:
        self.counts: Counter[str] = Counter()
        self._format = format
        self._actions = ("added", "removed", "withheld") if write else ACTIONS
        self._table = TableWriter(sys.stdout, COLUMNS) if format is Format.CSV else None

    def show(self, change: "Change", entries: Iterable["Entry"] = ()) -> None:
        if change.error:
            say(f"{plain(change.sidecar)}: not changed: {change.error}")
        staying = len(change.ours) - len(change.added)
        for key, count in (("failed", bool(change.error)), ("staying", staying), ("declined", len(change.declined))):
            self.counts[key] += count
        for key, action, tags in zip(
            ACTIONS, self._actions, (change.added, change.removed, change.withheld), strict=True
        ):
            for tag in tags:
                self.counts[key] += 1
                seen = [(e.path, s.confidence) for e in entries for s in e.sightings if s.id == tag.id and key == "add"]
                photo, confidence = seen[0] if seen else (next((entry.path for entry in entries), None), None)
                row = (action, photo, change.sidecar, tag.id, tag.name, tag.city, tag.country, confidence)
                if self._table:
                    self._table.write(row)
                elif self._format is Format.JSONL:
                    print_json(dict(zip(COLUMNS, row, strict=True)))
                else:
                    sure = f"{confidence:.2f}" if confidence else ""
                    print_row([action, photo or change.sidecar, sure, " / ".join(tag.levels)], [7, 40, 4, 0])


@contextmanager
def _reporting(format: Format, write: bool) -> Iterator[_Report]:
    report = _Report(format, write)
    try:
        yield report
    except (KeyboardInterrupt, OSError):  # Also when the rows go to a pipe that is closed, or to a full disk.
        if write:
            say("Stopped early: some sidecars may not be done, and none is damaged. The same command carries on.")
        raise
    counts = report.counts
    lines = {
        "add": "added" if write else "to add",
        "remove": "removed" if write else "to remove",
        "withhold": "withheld" if write else "to withhold",
        "staying": "already in place",
        "declined": "left out because you deleted or withheld them (tag --restore adds them)",
    }
    parts = [f"{counts[key]:,} {text}" for key, text in lines.items() if counts[key]]
    say(f"Tags: {', '.join(parts)}." if parts else "No tag was changed." if write else "No tag to change.")
    if counts["failed"]:
        say(f"Not done: {counted(counts['failed'], 'sidecar')}, named above.")
    if not write and any(counts[action] for action in ACTIONS):
        say("Nothing was written: add --write to do it.")
