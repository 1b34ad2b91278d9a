"""The JSON of Vedute's own API."""

import re
from typing import Literal, Self

from pydantic import BaseModel, Field

from vedute import atlas, gallery, recognition
from vedute.collection.search import Hit
from vedute.gallery.labels import printable

LONGEST_FILE_NAME = 120


def file_name(path: str | None) -> str:
    """A path's last part: clients are not shown the server's folders, and the gallery does not keep a client's."""
    return re.split(r"[/\\]", printable(path or ""))[-1][-LONGEST_FILE_NAME:] or "photo"


class Landmark(BaseModel, from_attributes=True):
    """Unknown facts are null."""

    id: str
    name: str
    aliases: list[str]
    city: str | None
    country: str | None
    lat: float | None
    lon: float | None


class Candidate(Landmark):
    confidence: float
    box: list[int] | None = Field(description="Left, top, right, bottom, in pixels of the upright photo.")
    source: str = Field(description="`atlas` or `gallery`.")
    evidence: list[str] = Field(description="The file names of the references that matched.")
    references: list[int] = Field([], description="With `details`: the ids of those references.")

    @classmethod
    def of(cls, candidate: recognition.Candidate, details: bool) -> Self:
        fields = candidate.to_dict() | {"evidence": [file_name(origin) for origin in candidate.evidence]}
        return cls.model_validate(fields | ({"references": candidate.references} if details else {}))


class Recognition(BaseModel):
    """A line of `vedute recognize --format jsonl`."""

    photo: str
    error: None
    landmarks: list[Candidate] = Field(description="The answer. Empty if no known landmark is sure enough.")
    candidates: list[Candidate] = Field(description="The nearest guesses, best first, even on a refusal.")
    size: list[int] = Field([], description="With `details`: the upright photo's width and height.")

    @classmethod
    def of(cls, result: recognition.Result, photo: str, details: bool) -> Self:
        return cls(
            photo=photo,
            error=None,
            landmarks=[Candidate.of(candidate, details) for candidate in result.landmarks],
            candidates=[Candidate.of(candidate, details) for candidate in result.candidates],
            **({"size": list(result.size or ())} if details else {}),
        )


class Reference(BaseModel):
    """Its picture is at `/v1/references/{id}/picture`."""

    id: int
    name: str

    @classmethod
    def of(cls, reference: gallery.Reference) -> Self:
        return cls(id=reference.id, name=file_name(reference.origin))


class Match(BaseModel):
    reference: Reference
    landmark: Landmark
    score: float = Field(description="Higher is more alike. It is no confidence.")

    @classmethod
    def of(cls, hit: Hit) -> Self:
        reference = Reference(id=hit.id, name=file_name(hit.photo))
        return cls(reference=reference, landmark=Landmark.model_validate(hit.landmark), score=round(hit.score, 4))


class Matches(BaseModel):
    matches: list[Match]


class Listed(Landmark):
    photos: int
    cover: int = Field(description="The id of its first reference.")

    @classmethod
    def of(cls, landmark: atlas.Landmark, photos: int, cover: int) -> Self:
        return cls(**Landmark.model_validate(landmark).model_dump(), photos=photos, cover=cover)


class Landmarks(BaseModel):
    landmarks: list[Listed]
    next: int | None = Field(description="The `offset` of the next page, if there is one.")


class References(BaseModel):
    landmark: Landmark
    references: list[Reference]
    next: int | None = Field(description="The `offset` of the next page, if there is one.")


class Taught(BaseModel):
    landmark: Landmark
    added: int
    known: int = Field(description="Photos that the landmark had already.")
    conflicts: list[str] = Field(description="A line for each photo left out because another landmark has it.")
    references: list[Reference]


class Removed(BaseModel):
    removed: int = Field(description="How many photos went to the gallery's trash.")


class GalleryInfo(BaseModel, from_attributes=True):
    landmarks: int
    photos: int
    method: str


class Info(BaseModel):
    version: str
    atlas: int = Field(description="Built-in landmarks; 0 with `--no-atlas`.")
    gallery: GalleryInfo | None
    writable: bool
    most_bytes: int = Field(description="In one request.")
    most_photos: int = Field(description="In one request.")


class Health(BaseModel):
    status: Literal["ok"]
