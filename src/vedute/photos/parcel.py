"""A photo packed for a machine that cannot see our files."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from vedute.errors import PhotoError
from vedute.photos.metadata import Facts
from vedute.photos.reading import Photo, Source, read_photo, read_place_and_time

LARGEST = 64 << 20  # bytes: a larger file is decoded where it lies, and only its few pixels travel


@dataclass(frozen=True)
class Parcel:
    """Reads anywhere as its source reads here, errors included. `facts` are a file's, which its sidecars may add to."""

    content: bytes | Photo | PhotoError
    side: int
    facts: Facts | None = None

    @classmethod
    def pack(cls, source: Source, side: int) -> "Parcel":
        try:
            if isinstance(source, bytes) and len(source) <= LARGEST:
                return cls(source, side)
            if isinstance(source, str | os.PathLike):
                facts = read_place_and_time(path := Path(source))
                if path.stat().st_size <= LARGEST:
                    return cls(path.read_bytes(), side, facts)
            return cls(read_photo(source, side), side)
        except (PhotoError, OSError) as error:
            return cls(PhotoError(getattr(error, "strerror", None) or str(error)), side)

    def read(self) -> Photo:
        """Raises only PhotoError."""
        if isinstance(self.content, PhotoError):
            raise self.content
        photo = self.content if isinstance(self.content, Photo) else read_photo(self.content, self.side)
        return replace(photo, position=self.facts[0], taken=self.facts[1]) if self.facts else photo
