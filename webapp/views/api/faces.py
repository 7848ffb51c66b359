from typing import Any

from marshmallow import Schema, ValidationError, fields, validate, validates_schema

from webapp.library.annotating import marking, review
from webapp.library.catalog import people, visible
from webapp.library.datasets import attributes, proposals
from webapp.library.identities import naming
from webapp.models import Face
from webapp.views.api import describing, schemas
from webapp.views.api.common import Blueprint, Json, known_faces, page_of
from webapp.views.api.people import Who, who_from
from webapp.views.api.schemas import about

blueprint = Blueprint("faces", __name__, description="Listing, marking, judging and naming faces.")


class FaceQuery(schemas.Paging):
    photo = schemas.id_in_query(**about("Only those in this photo, even if it is hidden."))
    person = schemas.id_in_query(**about("Only those of this person or group."))
    status = fields.String(validate=validate.OneOf(schemas.STATUSES), **about("By default, proposed and confirmed."))
    attribute = fields.String(**about("Only those with this value, such as `pose=frontal` or `occluded=yes`."))
    proposal_set = fields.String(**about("Only those for which this set has a box."))


class Geometry(Schema):
    """Either a box, or three points from which the box follows."""

    box = schemas.box()
    points = schemas.points()

    @validates_schema
    def one_of_the_two(self, given: Json, **_: Any) -> None:
        if ("box" in given) == ("points" in given):
            raise ValidationError("Give either a box or three points.")


class Judging(Schema):
    confirm = schemas.ids("Boxes that are faces.")
    reject = schemas.ids("Boxes that are not. They stay away, and they train the detectors.")
    leave_out = schemas.ids("Doubtful boxes that should not be asked about again.")


class NamingFaces(Who):
    faces = schemas.ids("The faces to name.", at_least=1)


class Unnaming(Schema):
    faces = schemas.ids("The faces that are someone else.", at_least=1)
    person = schemas.an_id(**about("Who they are not. By default, whoever each is now taken for."))


class NewFace(Geometry):
    moment = fields.Float(**about("For a video, the second of the frame that the face is in."))


@blueprint.get("/faces", query=FaceQuery, answer=schemas.page_schema(schemas.Face))
def list_faces(
    limit: int,
    after: int = 0,
    photo: int = 0,
    person: int = 0,
    status: str = "",
    attribute: str = "",
    proposal_set: str = "",
) -> Json:
    """List faces, by rising id"""
    # The sums keep SQLite off the indexes of these columns, which would have it sort the library for each page.
    query = visible.faces().where(Face.id > after, Face.status.concat("") == status if status else Face.live + 0 == 1)
    query = query.where(Face.photo == visible.photo(photo) if photo else Face.shown + 0 == 1)
    query = query.where(Face.group == people.current(person)) if person else query
    query = query.where(attributes.condition(attribute)) if attribute else query
    if proposal_set:
        query = query.where(proposals.score_of_face(proposals.named(proposal_set)).is_null(False))
    return page_of(query.order_by(Face.id).limit(limit + 1), limit, describing.faces)


@blueprint.get("/faces/<int:face_id>", answer=schemas.Face)
def get_face(face_id: int) -> Json:
    """Get a face"""
    return describing.face(face_id)


@blueprint.post("/photos/<int:photo_id>/faces", body=NewFace, answer=schemas.DecidedFace)
def add_face(photo_id: int, box: Any = None, points: Any = None, moment: float | None = None) -> Json:
    """Mark a face

    It is confirmed. If the photo already has a box at that spot, that one is moved and confirmed instead.
    """
    photo = visible.photo(photo_id)
    face_id = marking.add_by_points(photo, points, moment) if points else marking.add_by_box(photo, box, moment)
    return {"face": describing.face(face_id)}


@blueprint.patch("/faces/<int:face_id>", body=Geometry, answer=schemas.DecidedFace)
def move_face(face_id: int, box: Any = None, points: Any = None) -> Json:
    """Move a face's box or its points, which confirms it"""
    if points:
        marking.move_points(visible.face(face_id), points)
    else:
        marking.move_box(visible.face(face_id), box)
    return {"face": describing.face(face_id)}


@blueprint.delete("/faces/<int:face_id>")
def delete_face(face_id: int) -> None:
    """Delete a drawn box, or reject a found one"""
    marking.delete(visible.face(face_id))


@blueprint.post("/faces/judge", body=Judging)
def judge_faces(confirm: list[int], reject: list[int], leave_out: list[int]) -> None:
    """Confirm and reject boxes, as one decision"""
    review.judge(*map(known_faces, (confirm, reject, leave_out)))


@blueprint.post("/faces/name", body=NamingFaces, answer=schemas.DecidedPerson)
def name_faces(faces: list[int], **who: Any) -> Json:
    """Say who these faces are, which confirms them

    The other faces of their groups stay where they are.
    """
    person = naming.name_faces(known_faces(faces), who_from(who))
    return {"person": people.current(person.id)}


@blueprint.post("/faces/unname", body=Unnaming)
def unname_faces(faces: list[int], person: int | None = None) -> None:
    """Say that these faces are not a person"""
    naming.remove_faces(known_faces(faces), person)
