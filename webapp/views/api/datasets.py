from collections.abc import Sequence
from typing import Annotated, Any

from marshmallow import Schema, fields, validate

from webapp.formats.datasets.keypoints import MOST_POINTS
from webapp.library.annotating import landmarks
from webapp.library.catalog import visible
from webapp.library.datasets import attributes, proposals, report, schemes
from webapp.views.access import requires
from webapp.views.api import describing, schemas
from webapp.views.api.common import Blueprint, Json, known_faces
from webapp.views.api.parameters import LandmarkPoints, SomeIds
from webapp.views.api.schemas import about

blueprint = Blueprint("datasets", __name__, description="Landmarks, attributes and proposal sets.")


class Scheme(Schema):
    name = fields.String()
    point_names = fields.List(fields.String())


class Attribute(Schema):
    name = fields.String()
    choices = fields.List(fields.String(), **about("Null for a flag.", allow_none=True))


class ProposalSet(Schema):
    name = fields.String()
    threshold = fields.Float()


class Dataset(Schema):
    scheme = fields.String(**about("The name of the library's landmark scheme."))
    schemes = fields.List(fields.Nested(Scheme))
    attributes = fields.List(fields.Nested(Attribute))
    proposal_sets = fields.List(fields.Nested(ProposalSet))


class Report(Schema):
    totals, states, sizes, people, attributes, accounts = (fields.List(fields.Dict()) for _ in range(6))


@blueprint.get("/report", answer=Report)
@requires("annotator")
def show_report() -> Json:
    """The data set in numbers, as tables of records"""
    return report.as_json()


@blueprint.get("/dataset", answer=Dataset)
@requires("annotator")
def get_dataset() -> Json:
    """Get the library's landmark schemes, attributes and proposal sets"""
    return {
        "scheme": schemes.current().name,
        "schemes": schemes.by_name().values(),
        "attributes": attributes.listing(),
        "proposal_sets": proposals.listing(),
    }


@blueprint.post("/dataset/attributes")
@requires("admin")
def define_attribute(name: str, choices: Annotated[Sequence[str] | None, "Null for a flag."] = ()) -> None:
    """Define a flag or a choice, or give a choice more values"""
    attributes.define(name, choices or ())


@blueprint.post("/faces/attributes")
def set_attribute(
    faces: SomeIds, attribute: str, value: Annotated[Any | None, "True or false, or a choice. Null clears it."]
) -> None:
    """Set or clear an attribute on some faces"""
    text = "" if value is None else attributes.as_text(value)
    attributes.assign(known_faces(faces), *attributes.parse(f"{attributes.named(attribute).name}={text}"))


@blueprint.put("/faces/<int:face_id>/landmarks", answer=schemas.DecidedFace)
def place_landmarks(
    face_id: int,
    points: Annotated[LandmarkPoints, validate.Length(1, MOST_POINTS)],
    scheme: Annotated[str, "By default the library's."] = "",
) -> Json:
    """Place a face's landmarks, which confirms it"""
    landmarks.place(visible.face(face_id), schemes.named(scheme) if scheme else schemes.current(), points)
    return {"face": describing.face(face_id)}
