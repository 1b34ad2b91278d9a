"""The routes that ask about a photo. None of them keeps it."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from vedute.photos import PICTURE_MIME
from vedute.server.limits import MOST_RESULTS
from vedute.server.service import Served
from vedute.server.shapes import Match, Matches, Recognition
from vedute.server.uploads import SPECIFIED, Uploaded

router = APIRouter(prefix="/v1", tags=["Photos"])


class Picture(Response):
    media_type = PICTURE_MIME


class Options(BaseModel, extra="forbid"):
    """A misspelt option is refused, or its sender would trust an answer that was given without it."""

    top: int = Field(5, ge=1, le=MOST_RESULTS, description="How many candidates to list.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Name a landmark only when this sure.")
    thorough: bool = Field(False, description="Also look at crops: slower, finds small and second landmarks.")
    ignore_gps: bool = Field(False, description="Do not use the photo's own position.")
    details: bool = Field(False, description="Add the photo's `size` and the `references` that matched.")
    key: str = Field("", description="The token, if it is in no header.")


@router.post("/recognize", response_model_exclude_unset=True, openapi_extra=SPECIFIED)
async def recognize(service: Served, photo: Uploaded, options: Annotated[Options, Query()]) -> Recognition:
    """Name the landmarks in a photo. A refusal is a success whose `landmarks` is empty."""
    result = await service.recognize(
        photo.content,
        top=options.top,
        min_confidence=options.min_confidence,
        thorough=options.thorough,
        use_gps=not options.ignore_gps,
    )
    return Recognition.of(result, photo.name, options.details)


@router.post("/search", openapi_extra=SPECIFIED)
async def search(service: Served, photo: Uploaded, top: Annotated[int, Query(ge=1, le=MOST_RESULTS)] = 10) -> Matches:
    """The gallery's references that are most like a photo, best first."""
    return Matches(matches=[Match.of(hit) for hit in await service.search(photo.content, top)])


@router.post(
    "/preview", response_class=Response, responses={200: {"content": {PICTURE_MIME: {}}}}, openapi_extra=SPECIFIED
)
async def preview(service: Served, photo: Uploaded) -> Picture:
    """A small upright copy of a photo, for formats that browsers cannot show."""
    return Picture(await service.preview(photo.content))
