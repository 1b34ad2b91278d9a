"""The one photo that a request brings: as the only file of a form, or as the whole body."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from starlette.datastructures import UploadFile

from vedute.server.shapes import file_name

FORM = "multipart/form-data"
_FILE = {"type": "string", "format": "binary", "description": "JPEG, PNG, WebP, AVIF, TIFF, HEIC or a RAW file."}
# For the OpenAPI document: FastAPI can derive only one kind of body for a route.
SPECIFIED = {
    "requestBody": {
        "required": True,
        "content": {
            FORM: {"schema": {"type": "object", "properties": {"photo": _FILE}, "required": ["photo"]}},
            "application/octet-stream": {"schema": _FILE},
        },
    }
}


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes


async def _upload(request: Request) -> Upload:
    # Any other type stands for the photo itself: curl calls a plain body a URL-encoded form.
    if not request.headers.get("content-type", "").lower().startswith(FORM):
        return Upload(file_name(None), await request.body())
    async with request.form(max_files=1, max_fields=8) as form:
        match form.multi_items():
            case [(_, UploadFile() as file)]:
                return Upload(file_name(file.filename), await file.read())
    raise HTTPException(400, "a form holds one file and nothing else (curl -F photo=@FILE); options go in the query")


Uploaded = Annotated[Upload, Depends(_upload)]
