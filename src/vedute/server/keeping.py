"""The routes that show and change the gallery."""

from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Path, Query, Response, UploadFile
from pydantic import BaseModel, Field, field_validator

from vedute.gallery import Gallery, Label
from vedute.gallery.labels import LONGEST_NAME
from vedute.photos import PICTURE_MIME
from vedute.server.asking import Picture
from vedute.server.limits import LARGEST_ID, MOST_PHOTOS
from vedute.server.service import Served
from vedute.server.shapes import Landmark, Landmarks, Listed, Reference, References, Removed, Taught, file_name
from vedute.server.uploads import FORM

Offset = Annotated[int, Query(ge=0, le=LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=1000)]
ReferenceId = Annotated[int, Path(ge=0, le=LARGEST_ID)]

router = APIRouter(
    prefix="/v1", tags=["Gallery"], form_limits={"max_files": MOST_PHOTOS, "max_fields": 16, "max_part_size": 8192}
)


class Lesson(BaseModel, extra="forbid"):
    """A landmark and photos of it. An empty field counts as absent."""

    name: str = Field(min_length=1, max_length=LONGEST_NAME)
    photo: list[UploadFile] = Field(description=f"Up to {MOST_PHOTOS}, each as a field of this name.")
    city: str | None = Field(None, max_length=LONGEST_NAME)
    country: str | None = Field(None, max_length=LONGEST_NAME)
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)

    @field_validator("lat", "lon", mode="before")
    @classmethod
    def _absent_if_empty(cls, given: object) -> object:
        return given or None


@router.get("/landmarks")
def list_landmarks(
    service: Served,
    q: Annotated[str, Query(max_length=LONGEST_NAME, description="Part of a name or a city.")] = "",
    offset: Offset = 0,
    limit: Limit = 100,
) -> Landmarks:
    """The gallery's landmarks, in order of id."""
    gallery = service.readable()
    found = gallery.landmarks(offset, limit + 1, containing=q)
    listed = [
        Listed.of(landmark, photos, cover.id)
        for landmark, photos in found[:limit]
        for cover in gallery.references_of(landmark.id, limit=1)
    ]
    return Landmarks(landmarks=listed, next=offset + limit if found[limit:] else None)


@router.post("/landmarks", status_code=201)
async def add_landmark(service: Served, lesson: Annotated[Lesson, Form(media_type=FORM)]) -> Taught:
    """Teach a landmark, or add photos to one. If any photo is unreadable, none is added."""
    photos = [(file_name(upload.filename), await upload.read()) for upload in lesson.photo]
    label = Label(lesson.name, lesson.city, lesson.country, lesson.lat, lesson.lon)
    report, references = await service.teach(label, photos)
    left_out = [f"{file_name(origin)}: {cause}" for origin, cause in report.conflicts + report.errors]
    if not references:
        raise HTTPException(409, left_out[0] if left_out else "the landmark was removed while it was added")
    return Taught(
        landmark=Landmark.model_validate(references[0].landmark),
        added=report.added,
        known=report.known,
        conflicts=left_out,
        references=[Reference.of(reference) for reference in references],
    )


@router.get("/landmarks/{id}")
def show_landmark(service: Served, id: str, offset: Offset = 0, limit: Limit = 100) -> References:
    """A landmark and its references, oldest first."""
    gallery = service.readable()
    found = gallery.references_of(id, offset, limit + 1)
    # From the same reading as the references, or a landmark that is being removed might show with none.
    landmark = Landmark.model_validate(found[0].landmark) if found else _landmark(gallery, id)
    references = [Reference.of(reference) for reference in found[:limit]]
    return References(landmark=landmark, references=references, next=offset + limit if found[limit:] else None)


@router.delete("/landmarks/{id}")
async def remove_landmark(service: Served, id: str) -> Removed:
    """Move a landmark to the gallery's trash."""
    removal = await service.write(lambda gallery: gallery.remove(landmark=_landmark(gallery, id).id))
    return Removed(removed=removal.photos)


@router.get("/references/{id}/picture", response_class=Response, responses={200: {"content": {PICTURE_MIME: {}}}})
def show_picture(service: Served, id: ReferenceId) -> Picture:
    """A reference as the gallery keeps it: at most 448 pixels long, without metadata."""
    if (picture := service.readable().picture(id)) is None:
        raise _no_reference(id)
    return Picture(picture)


@router.delete("/references/{id}")
async def remove_reference(service: Served, id: ReferenceId) -> Removed:
    """Move one reference to the gallery's trash. A landmark goes with its last one."""

    def remove(gallery: Gallery) -> Removed:
        if not gallery.references([id]):
            raise _no_reference(id)
        return Removed(removed=gallery.remove([id]).photos)

    return await service.write(remove)


def _landmark(gallery: Gallery, id: str) -> Landmark:
    for reference in gallery.references_of(id, limit=1):
        return Landmark.model_validate(reference.landmark)
    raise HTTPException(404, "the gallery has no landmark with this id")


def _no_reference(id: int) -> HTTPException:
    return HTTPException(404, f"the gallery has no reference {id}")
