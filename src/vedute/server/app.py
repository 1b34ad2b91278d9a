"""The application: its routes behind the gate, the page, and the OpenAPI document."""

from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.formparsers import MultiPartParser

from vedute.atlas import load_atlas
from vedute.server import asking, keeping, vision
from vedute.server.gate import Gate
from vedute.server.limits import MOST_PHOTOS, Limits
from vedute.server.refusals import RESPONSES, explain_failures
from vedute.server.service import Served, Service
from vedute.server.shapes import GalleryInfo, Health, Info

PAGE = Path(__file__).with_name("page")
VERSION = version("vedute")

# Starlette would write any upload over 1 MB to a temporary file. The gate bounds the memory that this takes instead.
MultiPartParser.spool_max_size = Limits.request_bytes

router = APIRouter(tags=["Server"])


@router.get("/v1/info")
def info(service: Served) -> Info:
    """What the server knows and allows."""
    return Info(
        version=VERSION,
        atlas=len(load_atlas().landmarks) if service.atlas else 0,
        gallery=GalleryInfo.model_validate(service.gallery.info()) if service.gallery else None,
        writable=service.gallery is not None and not service.read_only,
        most_bytes=service.limits.request_bytes,
        most_photos=MOST_PHOTOS,
    )


@router.get("/health", openapi_extra={"security": []})
@router.head("/health", include_in_schema=False)
async def health() -> Health:
    """Answers even when the server is full, and needs no token."""
    return Health(status="ok")


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(service: Served) -> Response:
    """Counts and times, for Prometheus."""
    return PlainTextResponse(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def page() -> FileResponse:
    return FileResponse(PAGE / "index.html")


@router.get("/docs", include_in_schema=False)
async def docs() -> FileResponse:
    """FastAPI's own page would load Swagger UI from another site."""
    return FileResponse(PAGE / "docs.html")


def create_app(service: Service, token: str | None = None) -> FastAPI:
    """Without a `token` the application must be served on loopback alone."""
    app = FastAPI(
        title="Vedute",
        summary="Names the landmark in a photo, offline, or says that it knows none.",
        version=VERSION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        responses=RESPONSES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for routes in (asking.router, keeping.router, vision.router, router):
        app.include_router(routes)
    app.mount("/page", StaticFiles(directory=PAGE))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.add_middleware(Gate, service=service, token=token)
    explain_failures(app)
    document = app.openapi()  # FastAPI keeps it, and serves it with these additions.
    document["components"]["schemas"] |= vision.request_schemas()
    if token is not None:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
    return app
