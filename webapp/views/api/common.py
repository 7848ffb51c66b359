"""What the API's modules share: their kind of blueprint, paging, uploads and the answer to a decision."""

import json
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import flask_smorest
from flask import request
from webargs.flaskparser import FlaskParser
from werkzeug.exceptions import BadRequest

from webapp.errors import NotFoundError
from webapp.library.catalog import visible
from webapp.library.core import history
from webapp.views.access import role_for

Json = dict[str, Any]


class _Parser(FlaskParser):
    # A misspelt filter must be an error, or it would select everything.
    DEFAULT_UNKNOWN_BY_LOCATION = {**FlaskParser.DEFAULT_UNKNOWN_BY_LOCATION, "query": "raise"}

    def load_querystring(self, req: Any, schema: Any) -> Any:
        fields = req.args.copy()
        fields.poplist("access_token")  # see `local_access`
        return self._makeproxy(fields, schema)

    def _raw_load_json(self, req: Any) -> Any:
        # Whatever the Content-Type, since `curl -d` calls everything a form.
        try:
            return json.loads(req.get_data() or "{}")
        except (ValueError, RecursionError) as error:
            raise BadRequest(f"The body is not JSON: {error}.") from error


class Blueprint(flask_smorest.Blueprint):
    ARGUMENTS_PARSER = _Parser()

    def route(self, rule: str, **options: Any) -> Callable[[Any], Any]:
        """Also describes the role that the view needs, and names the operation for generated clients."""
        register = super().route(rule, **options)

        def describe(view: Any) -> Any:
            role = role_for(view, options["methods"][0])
            return register(self.doc(operationId=view.__name__, **{"x-role": role})(view))

        return describe


def takes_files(most_bytes: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Raise the limit on the request's size. Goes above `arguments`, which reads the request."""

    def decorate(view: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(view)
        def with_limit(**path: Any) -> Any:
            request.max_content_length = most_bytes
            return view(**path)

        return with_limit

    return decorate


def page_of(
    found: Iterable[Any],
    limit: int,
    describe: Callable[[list[Any]], list[Any]] = list,
    place_of: Callable[[Any], Any] = lambda row: row.id,
) -> Json:
    """`found` starts behind the request's `after`, and has one row more than `limit` if there is another page."""
    rows = list(found)
    return {"items": describe(rows[:limit]), "next": place_of(rows[limit - 1]) if len(rows) > limit else None}


def known_faces(face_ids: Iterable[int]) -> list[int]:
    """The ids, if all may be seen. A page passes over those that have gone, but a script must hear of them."""
    wanted = list(dict.fromkeys(face_ids))
    if unknown := set(wanted).difference(visible.face_ids(wanted)):
        raise NotFoundError(f"The face {min(unknown)} is not in the library, or no longer. Nothing was changed.")
    return wanted


def decided(**more: Any) -> Json:
    """The answer to a change: its history entry, which is null if everything already stood as asked."""
    return {"decision": history.current_actor().decided, **more}
