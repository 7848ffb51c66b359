"""What the user sees when a request fails: a page, plain text for a page's script to show, or the API's JSON."""

import re
from typing import Any

from flask import Blueprint, Response, current_app, jsonify, render_template, request
from werkzeug.exceptions import HTTPException

from webapp.errors import ConflictError, NameInUseError, NotFoundError, UserError, storage_problem
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog.photos import OfflineError
from webapp.library.search import QueryError
from webapp.views.common import wants_json
from webapp.words import readable

blueprint = Blueprint("errors", __name__)

# The API's codes, which must never change: by the kind of a refusal, the narrowest first, or else by the status.
CODES: dict[type[UserError] | int, str] = {
    NameInUseError: "name_in_use",
    OfflineError: "offline",
    QueryError: "invalid_query",
    UnreadablePhoto: "unreadable_photo",
    ConflictError: "conflict",
    NotFoundError: "not_found",
    UserError: "refused",
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    413: "too_large",
    422: "invalid_input",
    500: "internal",
    507: "storage",
}


def _answer(status: int, title: str, message: str, code: str = "", **more: Any) -> Response:
    if wants_json():
        response = jsonify(error={"code": code or CODES.get(status, CODES[400]), "message": readable(message), **more})
        response.status_code = status
        return response
    if "HX-Request" in request.headers:
        return Response(readable(message), status, mimetype="text/plain")
    return Response(render_template("error.html", title=title, message=readable(message)), status)


@blueprint.app_errorhandler(UserError)
def refused(error: UserError) -> Response:
    if isinstance(error, NotFoundError):
        return _answer(404, "Not found", str(error))
    code = next(code for kind, code in CODES.items() if isinstance(kind, type) and isinstance(error, kind))
    return _answer(409 if isinstance(error, ConflictError) else 422, "That did not work", str(error), code)


@blueprint.app_errorhandler(HTTPException)
def http_error(error: HTTPException) -> Response:
    if problems := getattr(error, "data", {}).get("messages"):  # from the API's schemas, by the part of the request
        return _answer(422, error.name, "Some fields are missing or wrong.", problems=next(iter(problems.values())))
    response = _answer(error.code or 500, error.name.capitalize(), error.description or error.name)
    if error.code == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


@blueprint.app_errorhandler(Exception)
def failed(error: Exception) -> Response:
    if problem := storage_problem(error):
        return _answer(507, "The library cannot be saved", problem)
    if isinstance(error, ValueError) and re.search("surrogates not allowed|embedded null", str(error)):
        # Paths, SQLite and hashes each refuse these in their own way, wherever the text turns up.
        return _answer(422, "That did not work", "The text holds a NUL, or half of a character.", CODES[UserError])
    if current_app.testing:
        raise error
    current_app.logger.exception("%s %s failed", request.method, request.path)
    return _answer(500, "Something went wrong", "Face Album hit an error. The details are in the server's log.")
