"""A contact sheet for each landmark, to check tags by eye before they are written."""

import base64
import shlex
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment

from vedute.collection.catalog import Catalog, Entry
from vedute.files import replacing
from vedute.photos import PICTURE_MIME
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
    environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("review.html").read_text("utf-8"))
    parts = template.generate(
        sheets=sheets,
        shown=shown,
        total=sum(len(sheet.photos) for sheet in sheets),
        picture=lambda id: f"data:{PICTURE_MIME};base64,{base64.b64encode(catalog.thumbnail(id) or b'').decode()}",
        path=lambda entry: Path(entry.path).absolute(),
        quote=shlex.quote,
    )
    with replacing(page) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(parts)
