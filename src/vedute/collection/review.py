"""A contact sheet for each landmark, to check tags by eye before they are written."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from vedute.collection.catalog import Catalog, Entry
from vedute.pages import picture_uri, write_page
from vedute.recognition import Candidate

MOST_PICTURES = 8000  # about 30 MB; beyond it, the landmarks with the most photos lose their surest


@dataclass(frozen=True)
class Sheet:
    """`photos` are the least sure first, since that is where the mistakes are."""

    landmark: Candidate
    photos: list[tuple[Candidate, Entry]]


def write_review(catalog: Catalog, sightings: Iterable[tuple[Candidate, Entry]], page: Path) -> None:
    """Write one HTML file that needs no network."""
    groups = defaultdict(list)
    for sighting, entry in sightings:
        groups[sighting.id].append((sighting, entry))
    sheets = [Sheet(group[0][0], sorted(group, key=lambda pair: pair[0].confidence)) for group in groups.values()]
    sheets.sort(key=lambda sheet: (-len(sheet.photos), sheet.landmark.name))
    shown = MOST_PICTURES
    while shown > 1 and sum(min(len(sheet.photos), shown) for sheet in sheets) > MOST_PICTURES:
        shown = shown * 9 // 10
    write_page(
        Path(__file__).with_name("review.html"),
        page,
        sheets=sheets,
        shown=shown,
        total=sum(len(sheet.photos) for sheet in sheets),
        picture=lambda id: picture_uri(catalog.thumbnail(id) or b""),
        path=lambda entry: Path(entry.path).absolute(),
        quote=shell_word,
    )


def shell_word(text: str) -> str:
    """One word of a command to paste into a POSIX shell, or into PowerShell."""
    if os.name == "nt":
        return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", text) + "'"
    if text.isprintable():
        return shlex.quote(text)
    # A page cannot carry such characters to the clipboard as they are.
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(text)) + "'"
