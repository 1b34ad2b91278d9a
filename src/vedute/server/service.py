"""The library's calls, on the server's threads. A photo arrives here as bytes, and never as a path."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request
from starlette.exceptions import HTTPException

from vedute.collection.search import Hit, search_gallery
from vedute.confidence import DEFAULT_CONFIDENCE
from vedute.errors import PhotoError
from vedute.gallery import AddReport, Gallery, Label, Reference
from vedute.gallery.adding import digest_of
from vedute.gallery.labels import Entry
from vedute.parallel import cores
from vedute.photos import read_photo, to_picture
from vedute.photos.reading import opening
from vedute.recognition import Recognizer, Result
from vedute.samples import sample_photos
from vedute.server.capacity import Capacity
from vedute.server.limits import Limits
from vedute.server.metrics import Metrics

R = TypeVar("R")

PREVIEW_SIDE = 896
# Before an upload's name in its origin, so that `vedute remove` never takes it for a file of that name on the server.
UPLOADED = "upload/"


class Service:
    """One server's gallery, settings and threads. Making it loads the models, so that no request waits for them."""

    def __init__(
        self,
        gallery: Gallery | None = None,
        *,
        atlas: bool = True,
        read_only: bool = False,
        min_confidence: float = DEFAULT_CONFIDENCE,
        limits: Limits | None = None,
    ) -> None:
        self.gallery, self.atlas, self.read_only = gallery, atlas, read_only
        self.limits = limits or Limits()
        self.photos, self.bytes = Capacity(self.limits.held_photos), Capacity(self.limits.held_bytes)
        self.metrics = Metrics(self.photos, self.bytes)
        self._recognizer = partial(Recognizer, gallery, atlas=atlas, min_confidence=min_confidence)
        self._recognizer().recognize(sample_photos()[0])
        if gallery:  # A quick refusal does not load the second model.
            search_gallery(gallery, photo=sample_photos()[0], top=1)
        self._workers = ThreadPoolExecutor(cores(), "vedute-worker")
        # A write may wait a minute for another process's, which must not cost a worker.
        self._writer = ThreadPoolExecutor(1, "vedute-writer")

    def close(self) -> None:
        for pool in (self._workers, self._writer):
            pool.shutdown(cancel_futures=True)

    def readable(self) -> Gallery:
        if self.gallery is None:
            raise HTTPException(409, "this server has no gallery: start it with --gallery DIR")
        return self.gallery

    def writable(self) -> Gallery:
        if self.read_only:
            raise HTTPException(403, "this server is read-only")
        return self.readable()

    async def write(self, change: Callable[[Gallery], R]) -> R:
        return await asyncio.wrap_future(self._writer.submit(change, self.writable()))

    async def recognize(self, photo: bytes, **options: Any) -> Result:
        """`options` are those of `Recognizer`; None leaves one as the server has it."""
        given = {name: value for name, value in options.items() if value is not None}
        try:
            result = await self._work(photo, lambda: self._recognizer(**given).recognize(photo))
        except PhotoError:
            self.metrics.judged("unreadable")
            raise
        self.metrics.judged("named" if result.landmarks else "refused")
        return result

    async def search(self, photo: bytes, top: int) -> list[Hit]:
        return await self._work(photo, partial(search_gallery, self.readable(), photo=photo, top=top))

    async def preview(self, photo: bytes) -> bytes:
        return await self._work(photo, lambda: to_picture(read_photo(photo, PREVIEW_SIDE // 2).image, PREVIEW_SIDE))

    async def teach(self, label: Label, photos: Sequence[tuple[str, bytes]]) -> tuple[AddReport, list[Reference]]:
        """Add named photos in one transaction, or none if one is unreadable. Also gives the references they now are."""
        self.writable()
        with self.photos.holding(len(photos) - 1):
            for name, photo in photos:
                try:
                    await self._work(photo, partial(read_photo, photo))
                except PhotoError as error:
                    raise PhotoError(f"{name}: {error}") from error
            entries = [Entry(photo, label, origin) for origin, photo in _by_origin(photos).items()]
            return await self.write(partial(_add, entries))

    async def _work(self, photo: bytes, task: Callable[[], R]) -> R:
        def checked() -> R:
            self._check_pixels(photo)
            return task()

        return await asyncio.wrap_future(self._workers.submit(checked))

    def _check_pixels(self, photo: bytes) -> None:
        with opening(photo) as opened:
            image = opened.image
            scalable = image.format == "JPEG" and not image.info.get("progressive")
            limit = self.limits.jpeg_pixels if scalable else self.limits.other_pixels
            if image.width * image.height > limit:
                size = f"{image.width} x {image.height} pixels"
                raise PhotoError(f"too large: {size}, and the server takes {limit / 1e6:g} megapixels in this format")


def _by_origin(photos: Sequence[tuple[str, bytes]]) -> dict[str, bytes]:
    """A report tells photos apart by origin, and phones call every upload image.jpg."""
    found: dict[str, bytes] = {}
    for number, (name, photo) in enumerate(photos, 1):
        origin = UPLOADED + name
        while origin in found:
            origin += f" ({number})"
        found[origin] = photo
    return found


def _add(entries: list[Entry], gallery: Gallery) -> tuple[AddReport, list[Reference]]:
    report = gallery.add(entries)
    left_out = {origin for origin, _ in report.conflicts + report.errors}
    ids = (gallery.store.find(digest_of(entry.photo)) for entry in entries if entry.origin not in left_out)
    return report, list(gallery.references(id for id in ids if id is not None).values())


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
