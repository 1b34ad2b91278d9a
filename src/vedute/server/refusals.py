"""Every failure has one shape, which is Google's, so that Cloud Vision's clients understand it too."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from vedute.errors import PhotoError, StoreError, UsageError

STATUSES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    405: "UNIMPLEMENTED",
    408: "DEADLINE_EXCEEDED",
    409: "FAILED_PRECONDITION",
    500: "INTERNAL",
    503: "UNAVAILABLE",
}
RETRY = {"Retry-After": "1"}


class Problem(BaseModel):
    code: int
    message: str
    status: str


class Failure(BaseModel):
    error: Problem


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "The request is wrong, too large or not allowed; `message` says why."},
    503: {"model": Failure, "description": "The server is full. Try again after `Retry-After` seconds."},
}


def failure(code: int, message: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    problem = Problem(code=code, message=message, status=STATUSES.get(code, "INVALID_ARGUMENT"))
    return JSONResponse(Failure(error=problem).model_dump(), code, headers)


def first_fault(errors: Sequence[Mapping[str, Any]]) -> str:
    """One line for Pydantic's errors. It leaves out their input, which may be a whole photo."""
    place = ".".join(str(part) for part in errors[0]["loc"] if part not in ("body", "query", "path"))
    return f"{place}: {errors[0]['msg']}" if place else errors[0]["msg"]


def explain_failures(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> JSONResponse:
        return failure(error.status_code, error.detail, error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        return failure(400, first_fault(error.errors()))

    @app.exception_handler(UsageError)
    @app.exception_handler(PhotoError)
    async def wrong(_: Request, error: Exception) -> JSONResponse:
        return failure(400, str(error))

    @app.exception_handler(StoreError)
    async def unusable(_: Request, error: StoreError) -> JSONResponse:
        logging.getLogger("uvicorn.error").error("%s", error)  # It names the server's paths.
        return failure(503, "the gallery cannot be used just now: the server's log says why", RETRY)

    @app.exception_handler(Exception)
    async def unforeseen(_: Request, error: Exception) -> JSONResponse:
        return failure(500, "the server failed: its log says why")
