"""Describing photos on a cluster's workers. Judging them needs the gallery, and so stays with the caller."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

from vedute.errors import PhotoError
from vedute.parallel import ordered_map
from vedute.photos import Source
from vedute.photos.parcel import Parcel
from vedute.recognition.look import Look


@dataclass(frozen=True)
class Looker:
    """Works out all the descriptors that judging may ask for."""

    semantic: bool
    visual: bool
    parts: bool

    def __call__(self, parcel: Parcel) -> Look | PhotoError:
        try:
            look = Look.at(parcel.read())
        except PhotoError as error:
            return error
        for _, part in look.parts if self.parts else []:
            self._filled(part)
        return self._filled(look)

    def _filled(self, look: Look) -> Look:
        for descriptor, wanted in (("semantic", self.semantic), ("vector", self.visual), ("codes", self.visual)):
            if wanted:
                getattr(look, descriptor)
        look.load = look.image.copy  # Unlike a closure, this can be sent back.
        return look


def looks(
    photos: Iterable[Source], side: int, looker: Looker, scheduler: str
) -> Iterator[tuple[Source, Look | PhotoError]]:
    under_way: deque[Source] = deque()

    def parcels() -> Iterator[Parcel]:
        for photo in photos:
            under_way.append(photo)
            yield Parcel.pack(photo, side)

    with closing(ordered_map(looker, parcels(), scheduler)) as found:
        for look in found:
            yield under_way.popleft(), look
