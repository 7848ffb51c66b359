"""What the API's modules share: their kind of blueprint, paging, and checking ids."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Iterator
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any

import flask_smorest
from flask import request
from marshmallow import Schema
from webargs.flaskparser import FlaskParser
from werkzeug.exceptions import BadRequest

from webapp.errors import NotFoundError
from webapp.library.catalog import visible
from webapp.views.access import role_for
from webapp.views.api.parameters import by_place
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
        most_bytes: int = 0,
        options: type | None = None,
        answer: type[Schema] | Json = Decided,
    ) -> Callable[[Any], Any]:
        """The view's `parameters` describe the request, and its result is shaped by `answer`.

        A view that takes files gives the `most_bytes` of a request. It gets the fields of a dataclass of `options` too.
        """
        register = super().route(rule, methods=methods)

        def decorate(view: Any) -> Any:
            described = self.doc(operationId=view.__name__, **{"x-role": role_for(view, methods[0])})
            given = [one for one in signature(view).parameters.values() if f":{one.name}>" not in rule]
            given = [one for one in given if one.kind is not one.VAR_KEYWORD] + list(_as_parameters(options))
            name, content_type = view.__name__.title(), "application/octet-stream" if answer is A_FILE else None
            view = self.response(200, answer, content_type=content_type)(view)
            for place, fields in by_place(given, "query" if most_bytes or methods == ["GET"] else "json").items():
                schema = Schema.from_dict(fields, name=f"{name}{place.title()}".replace("_", ""))
                required = any(field.required for field in fields.values())
                view = self.arguments(schema, location=place, required=required, as_kwargs=True)(view)
            return register(described(_allowing(most_bytes, view) if most_bytes else view))

        return decorate


def _as_parameters(options: Any) -> Iterator[Parameter]:
    for one in dataclasses.fields(options) if options else ():
        parse, words = one.metadata["parse"], one.metadata["help"]
        kind = parse if parse in (bool, float) else list[str] if one.default == () else str
        yield Parameter(one.name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, words])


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


def one_of(problem: str, first: object, second: object) -> None:
    if (first is None) == (second is None):
        flask_smorest.abort(422, messages={"json": {"_schema": [problem]}})
