"""The shapes of what the API sends."""

from typing import Any

from marshmallow import Schema, fields, validate

from webapp.library.core import history
from webapp.views.api.parameters import Box, LandmarkPoints, Points, Status, field_of
from webapp.views.errors import CODES


def about(description: str, **options: Any) -> dict[str, Any]:
    """The arguments for a field that has a description."""
    return {"metadata": {"description": description}, **options}


def page_schema(item: type[Schema], place: type[fields.Field[Any]] = fields.Integer) -> type[Schema]:
    following = place(**about("Pass it as `after` for the next page. Null on the last.", allow_none=True))
    items = fields.List(fields.Nested(item))
    return Schema.from_dict({"items": items, "next": following}, name=f"{item.__name__}Page")


class Error(Schema):
    code = fields.String(validate=validate.OneOf(sorted(set(CODES.values()))), **about("Stable, for programs."))
    message = fields.String(**about("For people. Its wording may change."))
    problems = fields.Dict(**about("With `invalid_input`: what is wrong with each field."))


class ErrorAnswer(Schema):
    error = fields.Nested(Error)


class PersonName(Schema):
    id = fields.Integer()
    name = fields.String(**about("Null for a group that has no name yet.", allow_none=True))


class Person(PersonName):
    face_count = fields.Integer(**about("Leaves out hidden photos."))
    hidden = fields.Boolean()
    other_names = fields.Pluck(PersonName, "name", many=True)
    born = fields.String(**about("1983, 1983-06 or 1983-06-04. Null if it is not known.", allow_none=True))


class Detection(Schema):
    box = field_of(Box)
    points = field_of(Points | None)
    score = fields.Float(allow_none=True)


class Landmarks(Schema):
    scheme = fields.String()
    points = field_of(LandmarkPoints)
    is_guess = fields.Boolean()


class Face(Detection):
    id = fields.Integer()
    photo = fields.Integer()
    moment = fields.Float(**about("In a video, the second of the frame that the box is in.", allow_none=True))
    spans = fields.List(
        fields.List(fields.Float()), **about("In a video, each [since, until] in which it is in view.", allow_none=True)
    )
    status = field_of(Status)
    source = fields.String(**about("The name of a detector or a proposal set, `drawn` or `imported`."))
    points_are_guess = fields.Boolean(**about("False once a person has placed the points."))
    person = fields.Nested(PersonName, allow_none=True)
    person_is_guess = fields.Boolean(**about("True while only the grouping says who this is."))
    landmarks = fields.List(fields.Nested(Landmarks), **about("Those that are stored, one entry for each scheme."))
    attributes = fields.Dict(keys=fields.String())
    proposals = fields.Dict(keys=fields.String(), values=fields.Float(), **about("Its score in each proposal set."))
    picture_url = fields.String()


class Photo(Schema):
    id = fields.Integer()
    file_name = fields.String(**about("Its path within the folder that was added.", allow_none=True))
    width = fields.Integer()
    height = fields.Integer()
    duration = fields.Float(**about("Of a video, in seconds.", allow_none=True))
    date = fields.String(**about("As much as is known, from 1975 to 1975-06-21T14:05:00.", allow_none=True))
    rough_date = fields.String(
        **about("Such as `1950s`. Then `date` is only the year by which it is sorted.", allow_none=True)
    )
    caption = fields.String(**about("What a person wrote, or else what its files say."))
    date_source = fields.String(
        **about("`metadata`, `takeout`, `file name`, `folder name` or `user`.", allow_none=True)
    )
    turn = fields.Integer(**about("Clockwise quarter turns on top of the file's own orientation."))
    damaged = fields.Boolean(**about("Whether the file is cut off, so that only a part was read."))
    online = fields.Boolean(**about("Whether a file that holds it can be reached."))
    hidden = fields.Boolean()
    favourite = fields.Boolean()
    complete = fields.Boolean(**about("Whether a person has said that every face is marked."))
    faces = fields.List(fields.Nested(Face), **about("The proposed and the confirmed ones."))
    picture_url = fields.String()
    thumbnail_url = fields.String()


class Entry(Schema):
    id = fields.Integer()
    label = fields.String()
    at = fields.NaiveDateTime(**about("In the server's local time."))
    account = fields.String(attribute="account.name", dump_default=None, allow_none=True)
    state = fields.String(**about("`done`, `undone`, `fixed` (past undoing) or `dropped` (past redoing)."))


class Decided(Schema):
    decision = fields.Nested(
        Entry,
        dump_default=lambda: history.current_actor().decided,
        **about("The history entry. Null if nothing had to change.", allow_none=True),
    )


class DecidedFace(Decided):
    face = fields.Nested(Face)


class DecidedPerson(Decided):
    person = fields.Nested(Person)


class DecidedPhoto(Decided):
    photo = fields.Nested(Photo)
