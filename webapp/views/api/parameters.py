"""A view's parameters are the fields of its request, and their annotations say what is valid.

In `Annotated`, a string describes the field, and anything else is one of marshmallow's validators. A field whose
default is None may be left out, but may not be null.
"""

from collections.abc import Sequence
from inspect import Parameter
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

from flask_smorest.fields import Upload
from marshmallow import Schema, fields, missing
from marshmallow.validate import Length, OneOf, Range
from werkzeug.datastructures import FileStorage

from webapp.library.catalog.visible import LARGEST_ID

FIELDS: dict[Any, type[fields.Field[Any]]] = {**Schema.TYPE_MAPPING, FileStorage: Upload, Any: fields.Raw}

Id = Annotated[int, Range(1, LARGEST_ID)]
Ids = Sequence[Id]
SomeIds = Annotated[list[Id], Length(min=1)]
After = Annotated[Id | None, "The `next` of the page before."]
Limit = Annotated[int, Range(1, 1000)]
Status = Annotated[str, OneOf(("doubtful", "proposed", "confirmed", "rejected"))]
Coordinates = list[Annotated[float, Range(-1e6, 1e6)]]
Box = Annotated[Coordinates, Length(equal=4), "x, y, width, height."]
Points = Annotated[
    list[Annotated[Coordinates, Length(equal=2)]],
    Length(equal=3),
    "[x, y] of the outer corner of the eye on the picture's left, of the other eye, and of the nose tip.",
]
LandmarkPoints = Annotated[
    list[Annotated[Coordinates, Length(equal=3)]],
    "[x, y, v] for each point, where v is 0 for absent, 1 for hidden and 2 for visible.",
]


def field_of(annotation: Any, *notes: Any, in_json: bool = True, **options: Any) -> fields.Field[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return field_of(*arguments, *notes, in_json=in_json, **options)
    if NoneType in arguments:
        return field_of(arguments[0], *notes, in_json=in_json, **{"allow_none": True} | options)
    words = " ".join(note for note in notes if isinstance(note, str))
    options |= {"validate": list(filter(callable, notes)), "metadata": {"description": words} if words else {}}
    if origin in (list, Sequence):
        return fields.List(field_of(arguments[0], in_json=in_json), **options)
    if annotation is int:
        return fields.Integer(strict=in_json, **options)
    return FIELDS[annotation](**options)


def by_place(parameters: list[Parameter], place: str) -> dict[str, dict[str, fields.Field[Any]]]:
    """Their fields, by the part of the request that holds them. All but files are in `place`."""
    found: dict[str, dict[str, fields.Field[Any]]] = {}
    for one in parameters:
        presence = {"required": True} if one.default is one.empty else {"load_default": one.default or missing}
        presence |= {"allow_none": False} if one.default is None else {}
        field = field_of(one.annotation, in_json=place == "json", **presence)
        found.setdefault("files" if isinstance(getattr(field, "inner", field), Upload) else place, {})[one.name] = field
    return found
