"""Schemathesis's hooks. Random bytes are no photo, and would never get a fuzzed name as far as the gallery."""

import base64
import io
import itertools

import schemathesis
from PIL import Image

calls = itertools.count()


@schemathesis.hook
def before_call(context, case, kwargs):
    if not isinstance(case.body, dict) or (number := next(calls)) % 2:
        return
    Image.new("RGB", (1 + number % 50, 9), number).save(encoded := io.BytesIO(), "PNG")
    if "photo" in case.body:
        case.body["photo"] = [encoded.getvalue()] if isinstance(case.body["photo"], list) else encoded.getvalue()
    match case.body:
        case {"requests": [dict(first), *_]}:
            photo = {"image": {"content": base64.b64encode(encoded.getvalue()).decode()}, "features": [{"type": 2}]}
            case.body["requests"][0] = first | photo
