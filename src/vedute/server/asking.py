"""The routes that ask about a photo. None of them keeps it."""

from typing import Annotated

from fastapi import APIRouter, File, Query, Response, UploadFile

from vedute.photos import PICTURE_MIME
from vedute.server.limits import MOST_RESULTS
from vedute.server.service import Served
from vedute.server.shapes import Match, Matches, Recognition, file_name

Upload = Annotated[UploadFile, File(description="JPEG, PNG, WebP, AVIF, TIFF, HEIC or a camera's RAW file.")]
Top = Annotated[int, Query(ge=1, le=MOST_RESULTS, description="How many to list.")]

router = APIRouter(prefix="/v1", tags=["Photos"], form_limits={"max_files": 1, "max_fields": 0})


class Picture(Response):
    media_type = PICTURE_MIME


@router.post("/recognize", response_model_exclude_unset=True)
async def recognize(
    service: Served,
    photo: Upload,
    top: Top = 5,
    min_confidence: Annotated[
        float | None, Query(ge=0, le=1, description="Name a landmark only when this sure.")
    ] = None,
    thorough: Annotated[bool, Query(description="Also look at crops: slower, finds small landmarks.")] = False,
    ignore_gps: Annotated[bool, Query(description="Do not use the photo's own position.")] = False,
    details: Annotated[bool, Query(description="Add the photo's `size` and the `references` that matched.")] = False,
) -> Recognition:
    """Name the landmarks in a photo. A refusal is a success whose `landmarks` is empty."""
    result = await service.recognize(
        await photo.read(), top=top, min_confidence=min_confidence, thorough=thorough, use_gps=not ignore_gps
    )
    return Recognition.of(result, file_name(photo.filename), details)


@router.post("/search")
async def search(service: Served, photo: Upload, top: Top = 10) -> Matches:
    """The gallery's references that are most like a photo, best first."""
    return Matches(matches=[Match.of(hit) for hit in await service.search(await photo.read(), top)])


@router.post("/preview", response_class=Response, responses={200: {"content": {PICTURE_MIME: {}}}})
async def preview(service: Served, photo: Upload) -> Picture:
    """A small upright copy of a photo, for formats that browsers cannot show."""
    return Picture(await service.preview(await photo.read()))
