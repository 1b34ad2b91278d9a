"""How much a request may ask, and how much the server takes on at once."""

from dataclasses import dataclass, field

from vedute.parallel import cores

MOST_PHOTOS = 16  # in one request, as in Cloud Vision
MOST_JSON_VALUES = 10_000  # Parsed, a value takes some 25 times the memory of its text.
MOST_RESULTS = 100
LARGEST_ID = 2**63 - 1  # SQLite's integers


@dataclass(frozen=True)
class Limits:
    """A baseline JPEG is decoded at an eighth of its scale, so it may have more pixels than other photos."""

    request_bytes: int = 64 << 20
    jpeg_pixels: int = 210_000_000
    other_pixels: int = 70_000_000
    upload_seconds: float = 120
    silent_seconds: float = 20
    held_bytes: int = 512 << 20
    held_photos: int = field(default_factory=lambda: 32 * cores())  # about three seconds of work
