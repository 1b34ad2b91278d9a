"""The command line: parse, call, print. Commands import the library only when they run, so that help is instant."""

import io
import os
import sys
from typing import Annotated

import typer

from vedute.cli import compact, evaluating, galleries, mapping, recognizing, searching, serving, tagging
from vedute.cli.output import say
from vedute.errors import PhotoError, VeduteError

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    recognizing.demo,
    recognizing.recognize,
    galleries.add,
    galleries.remove,
    galleries.export,
    galleries.info,
    evaluating.evaluate,
    compact.compact,
    searching.search,
    tagging.tag,
    tagging.untag,
    mapping.places,
    serving.serve,
):
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"vedute {version('vedute')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Name the landmark in a photo, offline, or say that none is known."""


def main() -> None:
    """Exit 0: every photo was read. 1: some could not be, and the rest were done. 2: the call could not be done."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A file name that is not UTF-8 comes out as \udcXX, which is also its JSON spelling.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="", line_buffering=True)
    try:
        app(prog_name="vedute")
    except SystemExit as leaving:
        if leaving.code == 130:  # Ctrl-C. Python would wait for its threads, and one may be downloading a model.
            os._exit(130)
        raise
    except VeduteError as error:
        say(f"vedute: {error}")
        sys.exit(1 if isinstance(error, PhotoError) else 2)
    except OSError as error:
        say(f"vedute: {error.strerror or error}" + (f": {os.fsdecode(error.filename)}" if error.filename else ""))
        sys.exit(2)
