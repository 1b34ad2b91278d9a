"""`vedute recognize` and `vedute demo`."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedute.cli import options
from vedute.cli.options import Format
from vedute.cli.output import counted, plain, print_json, print_row, progress, say
from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.errors import UsageError
from vedute.samples import CREDIT, sample_photos
from vedute.tables import TableWriter

if TYPE_CHECKING:
    from vedute.gallery import Gallery
    from vedute.recognition import Result

CSV_FACTS = ("id", "name", "city", "country", "lat", "lon", "confidence", "source")


def recognize(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    gallery: options.GalleryOption = None,
    no_atlas: options.NoAtlas = False,
    top: Annotated[int | None, typer.Option(metavar="N", help="Show this many candidates [JSON Lines: 5].")] = None,
    format: options.FormatOption = Format.TABLE,
    min_confidence: options.MinConfidence = DEFAULT_CONFIDENCE,
    thorough: options.Thorough = False,
    ignore_gps: options.IgnoreGps = False,
    classifier: options.Classifier = None,
    scheduler: options.Scheduler = None,
    explain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw the matches behind each of the gallery's answers here.")
    ] = None,
) -> None:
    """Name the landmarks in photos."""
    from vedute.photos import walk
    from vedute.recognition import Recognizer

    with options.opened(gallery) as known:
        recognizer = Recognizer(
            known,
            atlas=not no_atlas,
            top=5 if top is None else top,
            min_confidence=min_confidence,
            thorough=thorough,
            use_gps=not ignore_gps,
            classifier=classifier,
        )
        photos = [str(photo) for photo in walk(paths)]
        if not photos:
            say(f"No photos in {', '.join(map(str, paths))}.")
        draw = _drawer(known, explain)
        show = _printer(format, max(map(len, photos), default=0), candidates=top is not None)
        named = failed = 0
        with progress("Recognising", bar=not sys.stdout.isatty()) as advance:
            for done, result in enumerate(recognizer.recognize_many(photos, scheduler), 1):
                if result.error:
                    say(f"{plain(result.photo)}: {result.error}")
                show(result)
                draw(result)
                named, failed = named + bool(result.landmarks), failed + bool(result.error)
                advance(done, len(photos))
    if len(photos) > 1:
        say(
            f"{counted(len(photos), 'photo')}: {named:,} with a landmark"
            + f", {failed:,} unreadable" * bool(failed)
            + "."
        )
    raise typer.Exit(int(failed > 0))


def demo() -> None:
    """Recognise two sample photos."""
    from vedute.recognition import Recognizer

    results = list(Recognizer().recognize_many(sample_photos()))
    show = _printer(Format.TABLE, 10, candidates=False)
    for photo, result in zip(sample_photos(), results, strict=True):
        show(replace(result, photo=photo.name))
    launcher = Path(sys.argv[0])
    command = f".venv/bin/{launcher.name}" if launcher.absolute().parent == Path.cwd() / ".venv/bin" else "vedute"
    print(f"\n{CREDIT}\n\nNext:")
    for line, purpose in (
        ("recognize ~/Pictures", "name the landmarks in your photos"),
        ('add mine a.jpg b.jpg --landmark "Old Mill"', "teach it a landmark of your own"),
        ("recognize c.jpg --gallery mine", "and find that one too"),
    ):
        print_row(["", f"{command} {line}", f"# {purpose}"], [0, len(command) + 43, 0])


def _drawer(gallery: "Gallery | None", folder: Path | None) -> Callable[["Result"], object]:
    if folder is None:
        return lambda result: None
    if gallery is None:
        raise UsageError("--explain draws a gallery's references: give --gallery too")
    from vedute.recognition.explaining import explain

    folder.mkdir(parents=True, exist_ok=True)
    return lambda result: explain(result, gallery, folder)


def _printer(format: Format, photo_width: int, candidates: bool) -> Callable[["Result"], None]:
    """Tables and CSV have a row for each sighting, or one for a refusal; with `candidates`, for each of those too."""
    if format is Format.JSONL:
        return lambda result: print_json(result.to_dict())
    return _csv_printer(candidates) if format is Format.CSV else _table_printer(photo_width, candidates)


def _csv_printer(candidates: bool) -> Callable[["Result"], None]:
    table = TableWriter(sys.stdout, ["photo", *CSV_FACTS, "box", "evidence", "error", *["sighted"] * candidates])

    def show(result: "Result") -> None:
        others = [c for c in result.candidates if c not in result.landmarks] if candidates else []
        for c in result.landmarks + others:
            facts = [getattr(c, fact) for fact in CSV_FACTS]
            box, sighted = " ".join(map(str, c.box or ())), [int(c in result.landmarks)] * candidates
            table.write([result.photo, *facts, box, "|".join(c.evidence), None, *sighted])
        if not result.landmarks + others:
            table.write([result.photo, *[None] * (len(CSV_FACTS) + 2), result.error, *[0] * candidates])

    return show


def _table_printer(photo_width: int, candidates: bool) -> Callable[["Result"], None]:
    widths = [max(5, min(photo_width, 70)), 10, 32, 0]
    header = [["Photo", "Confidence", "Landmark", "Place"]]

    def show(result: "Result") -> None:
        if header:  # Not before the first result, which may have to wait for a download.
            print_row(header.pop(), widths)
        if not result.landmarks:
            print_row([result.photo, "", "(unreadable)" if result.error else "(no known landmark)", ""], widths)
        others = [c for c in result.candidates if c not in result.landmarks] if candidates else []
        for c in result.landmarks + others:
            photo, name = (result.photo, c.name) if c in result.landmarks else ("", f"  {c.name}?")
            print_row([photo, f"{c.confidence:.2f}", name, ", ".join(filter(None, (c.city, c.country)))], widths)

    return show
