"""Who may ask: whoever has the token or, without one, this machine's programs and the server's own page."""

import ipaddress
import re
import secrets

from starlette.exceptions import HTTPException
from starlette.requests import Request

# These hold nothing of the user's.
PUBLIC = re.compile(r"/(|docs|openapi\.json|health|(page|swagger)/[\w.-]+)")
PAGES = ("/", "/docs")
HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9.-]+))(?::\d*)?")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    # Without it, a foreign page could show a picture, or tell from its size that it exists.
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def check_access(request: Request, token: str | None) -> None:
    """Raises the refusal, if any. Needs the headers alone."""
    if token is None and not _names_this_machine(request.headers.get("host", "")):
        raise HTTPException(403, "without a token, this server answers only to localhost and loopback addresses")
    if _is_from_foreign_page(request):
        raise HTTPException(403, "other web pages may not use this server")
    if token is not None and not PUBLIC.fullmatch(request.scope["path"]) and not _has_token(request, token):
        message = "this server needs its token, as 'Authorization: Bearer TOKEN', 'x-goog-api-key: TOKEN' or ?key=TOKEN"
        # At a 401, Google's clients try to refresh their credentials, and report that failure in place of this message.
        raise HTTPException(
            403 if "x-goog-api-client" in request.headers else 401, message, {"WWW-Authenticate": "Bearer"}
        )


def _names_this_machine(host: str) -> bool:
    """A foreign page can point its own name at 127.0.0.1 (DNS rebinding), but cannot change its Host header."""
    match = HOST.fullmatch(host.lower())
    return match is not None and is_loopback(match[1] or match[2])


def _is_from_foreign_page(request: Request) -> bool:
    headers = request.headers
    # Browsers send Sec-Fetch-Site only to loopback and over HTTPS. Unlike Origin, it holds where a proxy rewrites Host.
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    if site in ("cross-site", "same-site"):
        follows_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
        return not (follows_link and request.scope["path"] in PAGES)
    if site == "same-origin" or origin is None:
        return False
    return origin.lower().partition("://")[2] != headers.get("host", "").lower()


def _has_token(request: Request, token: str) -> bool:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    keys = (
        bearer.strip() if scheme.lower() == "bearer" else "",
        request.headers.get("x-goog-api-key", ""),
        request.query_params.get("key", ""),
    )
    return any(secrets.compare_digest(key.encode(), token.encode()) for key in keys)
