"""What the API's modules share: their kind of blueprint, paging, and checking ids."""

import json
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any

import flask_smorest
from flask import request
from marshmallow import Schema
from webargs.flaskparser import FlaskParser
from werkzeug.exceptions import BadRequest

from webapp.errors import NotFoundError
from webapp.formats.stills.images import MAX_BYTES
from webapp.library.catalog import visible
from webapp.views.access import role_for
from webapp.views.api.schemas import Decided

Json = dict[str, Any]
A_FILE = {"type": "string", "format": "binary"}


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

    def route(
        self,
        rule: str,
        *,
        methods: list[str],
        query: type[Schema] | None = None,
        body: type[Schema] | None = None,
        files: type[Schema] | None = None,
        most_bytes: int = MAX_BYTES,
        answer: type[Schema] | Json = Decided,
    ) -> Callable[[Any], Any]:
        """The view gets the fields of `query`, `body` and `files` as arguments, and its result is shaped by `answer`.

        With `files`, the request may have `most_bytes`. A `body` that sets `optional` may be left out.
        """
        register = super().route(rule, methods=methods)

        def decorate(view: Any) -> Any:
            described = self.doc(operationId=view.__name__, **{"x-role": role_for(view, methods[0])})
            view = self.response(200, answer, content_type="application/octet-stream" if answer is A_FILE else None)(
                view
            )
            for location, schema in (("query", query), ("json", body), ("files", files)):
                if schema:
                    required = not getattr(schema, "optional", False)
                    view = self.arguments(schema, location=location, required=required, as_kwargs=True)(view)
            return register(described(_allowing(most_bytes, view) if files else view))

        return decorate


def _allowing(most_bytes: int, view: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(view)
    def with_limit(**path: Any) -> Any:
        request.max_content_length = most_bytes
        return view(**path)

    return with_limit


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
