"""Google Cloud Vision's `images:annotate`, for landmarks. Its messages are protocol buffers, spelt in JSON."""

import asyncio
import base64
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from starlette.concurrency import run_in_threadpool

from vedute.errors import PhotoError
from vedute.recognition import Candidate
from vedute.server.limits import MOST_JSON_VALUES, MOST_PHOTOS
from vedute.server.refusals import first_fault
from vedute.server.service import Served, Service

LANDMARK_DETECTION = ("LANDMARK_DETECTION", 2, "2")  # Google's own clients send the number.
DEFAULT_RESULTS = 10
INVALID_ARGUMENT = 3  # in google.rpc.Code
IMAGE_BYTES = 20 << 20

router = APIRouter(prefix="/v1", tags=["Cloud Vision"])


class Message(BaseModel):
    """A field may be named in camelCase or snake_case, and null stands for its default."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {name: value for name, value in given.items() if value is not None} if isinstance(given, dict) else given


class Image(Message):
    content: str = Field(default="", description="The photo, in base64.")
    source: dict[str, Any] | None = Field(default=None, description="Refused: the server fetches nothing.")


class Feature(Message):
    type: str | int = 0
    max_results: int = Field(0, ge=0)


class AnnotateImageRequest(Message):
    image: Image = Image()
    features: list[Feature] = Field([], examples=[[{"type": "LANDMARK_DETECTION", "maxResults": DEFAULT_RESULTS}]])


class BatchAnnotateImagesRequest(Message):
    requests: Annotated[list[AnnotateImageRequest], Field(min_length=1, max_length=MOST_PHOTOS)]


class Vertex(Message):
    x: int
    y: int


class BoundingPoly(Message):
    vertices: list[Vertex]


class LatLng(Message):
    latitude: float
    longitude: float


class LocationInfo(Message):
    lat_lng: LatLng


class EntityAnnotation(Message):
    mid: str
    description: str
    score: float
    bounding_poly: BoundingPoly
    locations: list[LocationInfo] = []


class Status(Message):
    code: int
    message: str


class AnnotateImageResponse(Message):
    landmark_annotations: list[EntityAnnotation] = []
    error: Status | None = None


class BatchAnnotateImagesResponse(Message):
    responses: list[AnnotateImageResponse]


# The body is parsed here, not by FastAPI, so that its size in values is checked first and the event loop stays free.
_BODY = {"$ref": f"#/components/schemas/{BatchAnnotateImagesRequest.__name__}"}
_SPECIFIED = {"requestBody": {"required": True, "content": {"application/json": {"schema": _BODY}}}}
_ALIAS: dict[str, Any] = {"response_model_exclude_defaults": True, "include_in_schema": False}


@router.post("/images:annotate", response_model_exclude_defaults=True, openapi_extra=_SPECIFIED)
@router.post("/projects/{project}/images:annotate", **_ALIAS)
@router.post("/projects/{project}/locations/{location}/images:annotate", **_ALIAS)
async def annotate(service: Served, request: Request) -> BatchAnnotateImagesResponse:
    """Cloud Vision's landmark detection. Also under `/v1/projects/P/` and `/v1/projects/P/locations/L/`."""
    batch = await run_in_threadpool(_parse, [chunk async for chunk in request.stream()])
    with service.photos.holding(len(batch.requests) - 1):
        responses = await asyncio.gather(*(_answer(service, one) for one in batch.requests))
    return BatchAnnotateImagesResponse(responses=responses)


def request_schemas() -> dict[str, Any]:
    """The request's schemas by name, for the OpenAPI document."""
    schema = BatchAnnotateImagesRequest.model_json_schema(ref_template="#/components/schemas/{model}")
    parts: dict[str, Any] = schema.pop("$defs")
    return parts | {BatchAnnotateImagesRequest.__name__: schema}


def _parse(chunks: list[bytes]) -> BatchAnnotateImagesRequest:
    # Every value but the first follows one of these marks, and base64 has none. To look is faster than to count.
    if sum(chunk.count(mark) for chunk in chunks for mark in (b",", b"[", b"{") if mark in chunk) > MOST_JSON_VALUES:
        raise HTTPException(400, f"a request has at most {MOST_JSON_VALUES:,} JSON values")
    body = b"".join(chunks)
    chunks.clear()
    try:
        return BatchAnnotateImagesRequest.model_validate_json(body)
    except ValidationError as error:
        raise HTTPException(400, first_fault(error.errors(include_input=False))) from None


async def _answer(service: Service, request: AnnotateImageRequest) -> AnnotateImageResponse:
    feature = next((feature for feature in request.features if feature.type in LANDMARK_DETECTION), None)
    if not request.features:
        return _failed("the request names no features: ask for LANDMARK_DETECTION")
    if feature is None:
        return AnnotateImageResponse()
    try:
        result = await service.recognize(await run_in_threadpool(_content, request.image))
    except PhotoError as error:
        return _failed(str(error))
    assert result.size
    sightings = result.landmarks[: feature.max_results or DEFAULT_RESULTS]
    return AnnotateImageResponse(landmark_annotations=[_annotation(sighting, result.size) for sighting in sightings])


def _failed(message: str) -> AnnotateImageResponse:
    return AnnotateImageResponse(error=Status(code=INVALID_ARGUMENT, message=message))


def _content(image: Image) -> bytes:
    if not image.content:
        raise PhotoError("this server fetches nothing: send the photo as image.content" if image.source else "no image")
    try:
        # Either alphabet, padded or not.
        content = base64.urlsafe_b64decode(image.content + "==")
    except ValueError:
        raise PhotoError("image.content is not base64") from None
    if len(content) > IMAGE_BYTES:
        raise PhotoError(f"an image has at most {IMAGE_BYTES >> 20} MiB")
    return content


def _annotation(sighting: Candidate, size: tuple[int, int]) -> EntityAnnotation:
    left, top, right, bottom = sighting.box or (0, 0, *size)
    corners = [Vertex(x=x, y=y) for x, y in ((left, top), (right, top), (right, bottom), (left, bottom))]
    locations = []
    if sighting.lat is not None and sighting.lon is not None:
        locations = [LocationInfo(lat_lng=LatLng(latitude=sighting.lat, longitude=sighting.lon))]
    return EntityAnnotation(
        mid=sighting.id,
        description=sighting.name,
        score=sighting.confidence,
        bounding_poly=BoundingPoly(vertices=corners),
        locations=locations,
    )
