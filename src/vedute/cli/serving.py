"""`vedute serve`."""

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from vedute.cli import options
from vedute.cli.output import counted, plain, say
from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.errors import import_extra

if TYPE_CHECKING:
    from vedute.server import Listener

EXTRA = ("fastapi", "fastapi_offline", "prometheus_client", "psutil", "python_multipart", "segno", "uvicorn")


def serve(
    gallery: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also know this gallery, and teach into it. Made if need be.")
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="H", help="0.0.0.0 lets in other devices, which then need the token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 picks a free one.")] = 8000,
    token: Annotated[
        str | None, typer.Option(metavar="T", envvar="VEDUTE_TOKEN", help="Require this token, on any address.")
    ] = None,
    read_only: Annotated[bool, typer.Option("--read-only", help="Let no request change the gallery.")] = False,
    no_atlas: options.NoAtlas = False,
    min_confidence: options.MinConfidence = DEFAULT_CONFIDENCE,
) -> None:
    """Serve a page for phones, an HTTP API, and Cloud Vision's landmark detection."""
    for module in EXTRA:
        import_extra(module, "serve")
    from vedute.gallery import Gallery
    from vedute.photos import STORE_FILE
    from vedute.server import Listener, Service

    with ExitStack() as stack:
        listener, known = stack.enter_context(closing(Listener(host, port, token))), None
        if gallery is not None:
            new = not read_only and not (gallery / STORE_FILE).exists()
            known = stack.enter_context(Gallery.open(gallery, create=new))
            held = "a new, empty gallery" if new else counted(known.info().landmarks, "landmark")
            say(f"{plain(gallery)}: {held}{', read-only' * read_only}.")
        service = Service(known, atlas=not no_atlas, read_only=read_only, min_confidence=min_confidence)
        listener.serve(service, ready=lambda: _announce(listener, made_token=listener.token != token))


def _announce(listener: "Listener", made_token: bool) -> None:
    """A token that the user gave is not repeated, since this output may go to a log."""
    urls = listener.urls()
    links = [f"{url}/#token={listener.token}" if made_token else url for url in urls]
    say("\n".join(f"Serving on {link}" for link in links))
    if made_token:
        say(f"Token: {listener.token}")
    if not listener.local and sys.stderr.isatty():
        import segno

        segno.make_qr(links[0]).terminal(sys.stderr, compact=True)
    say(f"The API is described at {urls[-1]}/docs. Ctrl+C stops the server.")
