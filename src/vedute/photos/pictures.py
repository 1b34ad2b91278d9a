"""The small pictures that stores keep and pages show."""

import io

from PIL import Image

PICTURE_SUFFIX = ".webp"
PICTURE_MIME = "image/webp"
BYTES_AT_448 = 24_000
SMALLEST_CAP = 400  # bytes: the container and one block of pixels must fit


def to_picture(image: Image.Image, side: int = 448) -> bytes:
    """Encode `image` without metadata, at most `side` pixels long, in at most 24 KB x (side / 448)²."""
    cap = max(SMALLEST_CAP, BYTES_AT_448 * side**2 // 448**2)
    scale = min(1, side / max(image.size))
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    picture = image.convert("RGB").resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    picture.info = {}
    quality = 75
    while True:
        encoded = io.BytesIO()
        picture.save(encoded, "WEBP", quality=quality, method=1)
        if encoded.tell() <= cap:
            return encoded.getvalue()
        if quality:
            # Size falls more slowly than quality; this exponent mostly lands under the cap at the next try.
            quality = max(0, int(quality * (cap / encoded.tell()) ** 1.6) - 4)
        else:
            picture = picture.reduce(2)
