"""HTML pages that are one file and need no network."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from vedute.files import replacing
from vedute.photos import PICTURE_MIME


def picture_uri(picture: bytes) -> str:
    """A stored picture as an image's `src`."""
    return f"data:{PICTURE_MIME};base64,{base64.b64encode(picture).decode()}"


def render_page(template: Path, **context: Any) -> Iterator[str]:
    """Fill a Jinja template, piece by piece, escaping all text. It may include the files beside it."""
    loader = FileSystemLoader(template.parent)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template(template.name).generate(context)


def write_page(template: Path, page: Path, **context: Any) -> None:
    with replacing(page) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(render_page(template, **context))
