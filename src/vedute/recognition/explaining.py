"""Draws the evidence for a gallery's answer: the photo beside its reference, their matches, and the box."""

import hashlib
import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from vedute.files import replacing
from vedute.gallery import Gallery
from vedute.gallery.labels import printable
from vedute.photos import read_photo
from vedute.recognition.results import Candidate, Result

SIDE = 640  # pixels of the square that each picture is fitted into
GAP = 16
CAPTION = 40
MOST_LINES = 40  # more would hide the pictures; every match still gets its two dots
SMOOTHING = 2  # Pillow draws without antialiasing, so all is drawn this much larger
NAME_BYTES = 90  # of each part of a file's name: file systems allow 255 in all


def explain(result: Result, gallery: Gallery, folder: Path) -> list[Path]:
    """Write a JPEG for each sighting that the gallery gave in a photo that was given by its path."""
    drawable = [
        (s, picture) for s in result.landmarks if s.references and (picture := gallery.picture(s.references[0]))
    ]
    if not drawable or result.photo is None:
        return []
    path, photo = Path(result.photo), read_photo(result.photo, SIDE)
    # Cameras use the same names in many folders.
    where = hashlib.sha256(os.fsencode(path.absolute())).hexdigest()[:8]
    written = []
    for sighting, picture in drawable:
        written.append(folder / f"{_shortened(path.stem)}-{where}-{_shortened(sighting.id)}.jpg")
        with replacing(written[-1]) as draft:
            draw(photo.image, photo.size, read_photo(picture, SIDE).image, sighting).save(draft, "JPEG", quality=88)
    return written


def draw(photo: Image.Image, size: tuple[int, int], reference: Image.Image, sighting: Candidate) -> Image.Image:
    """`size` is the original's, in whose pixels the box is given."""
    gap, caption = GAP * SMOOTHING, CAPTION * SMOOTHING
    left, right = _fitted(photo), _fitted(reference)
    height = max(left.height, right.height)
    canvas = Image.new("RGB", (left.width + gap + right.width, height + caption), "#16181d")
    corners = [(0, (height - left.height) // 2), (left.width + gap, (height - right.height) // 2)]
    canvas.paste(left, corners[0])
    canvas.paste(right, corners[1])
    pen = ImageDraw.Draw(canvas)
    matches = np.empty((0, 4)) if sighting.matches is None else sighting.matches
    _draw_matches(pen, matches * (*left.size, *right.size) + (*corners[0], *corners[1]))
    if sighting.box:
        box = np.divide(sighting.box, size * 2) * (left.size * 2) + corners[0] * 2
        pen.rectangle(box.tolist(), outline="black", width=4 * SMOOTHING)
        pen.rectangle(box.tolist(), outline="#ffd400", width=3 * SMOOTHING)
    font = ImageFont.load_default(17 * SMOOTHING)
    pen.text((gap, height + caption // 2), _caption(sighting, len(matches)), "white", font, anchor="lm")
    return canvas.reduce(SMOOTHING)


def _fitted(image: Image.Image) -> Image.Image:
    scale = SIDE * SMOOTHING / max(image.size)
    return image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))


def _draw_matches(pen: ImageDraw.ImageDraw, points: np.ndarray) -> None:
    """`points` (n, 4) are in the canvas's pixels. Hues run down the photo, so a stray match stands out on the right."""
    for number, (x, y, u, v) in enumerate(points[np.argsort(points[:, 1], kind="stable")].tolist()):
        colour = f"hsl({300 * number // len(points)}, 100%, 60%)"
        if number % -(-len(points) // MOST_LINES) == 0:
            pen.line((x, y, u, v), colour, SMOOTHING)
        for centre in ((x, y), (u, v)):
            pen.circle(centre, 4 * SMOOTHING, colour, "black")


def _caption(sighting: Candidate, matches: int) -> str:
    # Pillow's own font has little beyond ASCII. The file's name holds the id in any script.
    name = next((f"{text}: " for text in (sighting.name, sighting.id) if text.isascii()), "")
    support = f"{matches} matches" if matches else "by overall likeness alone"
    return f"{name}confidence {sighting.confidence:.2f}, {support}"


def _shortened(text: str) -> str:
    return printable(text).encode()[:NAME_BYTES].decode(errors="ignore").lstrip(".").replace("\\", "_")
