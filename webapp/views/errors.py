"""What the user sees when a request fails: a page, or plain text for a script to show."""

from flask import Blueprint, Response, current_app, render_template, request
from werkzeug.exceptions import HTTPException

from webapp.errors import ConflictError, NotFoundError, UserError, storage_problem
from webapp.words import readable

blueprint = Blueprint("errors", __name__)


def _answer(status: int, title: str, message: str) -> Response:
    if "HX-Request" in request.headers:
        return Response(readable(message), status, mimetype="text/plain")
    return Response(render_template("error.html", title=title, message=readable(message)), status)


@blueprint.app_errorhandler(UserError)
def refused(error: UserError) -> Response:
    if isinstance(error, NotFoundError):
        return _answer(404, "Not found", str(error))
    return _answer(409 if isinstance(error, ConflictError) else 422, "That did not work", str(error))


@blueprint.app_errorhandler(HTTPException)
def http_error(error: HTTPException) -> Response:
    return _answer(error.code or 500, error.name.capitalize(), error.description or error.name)


@blueprint.app_errorhandler(Exception)
def failed(error: Exception) -> Response:
    if problem := storage_problem(error):
        return _answer(507, "The library cannot be saved", problem)
    if current_app.testing:
        raise error
    current_app.logger.exception("%s %s failed", request.method, request.path)
    return _answer(500, "Something went wrong", "Face Album hit an error. The details are in the server's log.")
