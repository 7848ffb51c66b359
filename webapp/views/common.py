"""Reading requests and answering them, the same way in every view."""

import math
import mimetypes
from collections.abc import Iterable
from typing import TypeVar
from urllib.parse import quote

from flask import Response, current_app, request

from webapp.database import Table
from webapp.errors import UserError
from webapp.library.catalog import visible
from webapp.library.core.store import Library

Row = TypeVar("Row", bound=Table)
API_PREFIX = "/api/v1"


def library() -> Library:
    served: Library = current_app.extensions["library"]
    return served


def fetch(model: type[Row], row_id: int) -> Row:
    """The row with this id, or a 404. Photos, faces and people are looked up in `visible` instead."""
    return visible.one(model.select(), row_id)


def as_id(text: str) -> int:
    """For `request.args.get(name, type=as_id)`: a whole number that SQLite can hold."""
    if not 0 <= (value := int(text)) <= visible.LARGEST_ID:
        raise ValueError(text)
    return value


def as_number(text: str) -> float:
    """For `type=`: a float, but not NaN or infinity."""
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def ids(name: str) -> list[int]:
    """The ids in a field, which may be repeated or hold several with commas."""
    try:
        return [as_id(part) for value in request.values.getlist(name) for part in value.split(",") if part]
    except ValueError as error:
        raise UserError(f"“{name}” must be a list of ids.") from error


def wants_json() -> bool:
    return request.path.startswith(f"{API_PREFIX}/")


def wants_fragment() -> bool:
    return request.headers.get("HX-Request-Type") == "partial"


def done(message: str = "", *, refresh: bool = True, go: str | None = None) -> Response:
    """The answer to a change: the page is drawn again, or left for `go`. A decision announces itself."""
    response = Response(status=204)
    if message:
        response.headers["X-Message"] = quote(message[:500], errors="replace")
    if go:
        response.headers["X-Go"] = go
    elif refresh:
        response.headers["X-Refresh"] = "1"
    return response


def download(chunks: Iterable[bytes], file_name: str) -> Response:
    """Stream a file to the browser. The name is the app's own, never a user's text."""
    mimetype = mimetypes.guess_type(file_name)[0] or "application/octet-stream"
    response = Response((chunk for chunk in chunks if chunk), mimetype=mimetype)
    response.headers.set("Content-Disposition", "attachment", filename=file_name)
    return response
