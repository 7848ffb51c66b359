from typing import Annotated

from webapp.formats.labels import as_box
from webapp.library.annotating import marking, review
from webapp.library.catalog import people, visible
from webapp.library.datasets import attributes, proposals
from webapp.library.identities import naming
from webapp.models import Face
from webapp.views.api import describing, schemas
from webapp.views.api.common import Blueprint, Json, known_faces, one_of, page_of
from webapp.views.api.parameters import After, Box, Id, Ids, Limit, Points, SomeIds, Status

blueprint = Blueprint("faces", __name__, description="Listing, marking, judging and naming faces.")
BOX_OR_POINTS = "Give either a box or three points."


@blueprint.get("/faces", answer=schemas.page_schema(schemas.Face))
def list_faces(
    limit: Limit = 100,
    after: After = 0,
    photo: Annotated[Id, "Only those in this photo, even if it is hidden."] = 0,
    person: Annotated[Id, "Only those of this person or group."] = 0,
    status: Annotated[Status, "By default, proposed and confirmed."] = "",
    attribute: Annotated[str, "Only those with this value, such as `pose=frontal` or `occluded=yes`."] = "",
    proposal_set: Annotated[str, "Only those for which this set has a box."] = "",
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


@blueprint.post("/photos/<int:photo_id>/faces", answer=schemas.DecidedFace)
def add_face(
    photo_id: int,
    box: Box | None = None,
    points: Points | None = None,
    moment: Annotated[float | None, "For a video, the second of the frame that the face is in."] = None,
) -> Json:
    """Mark a face

    It is confirmed. If the photo already has a box at that spot, that one is moved and confirmed instead.
    """
    one_of(BOX_OR_POINTS, box, points)
    photo = visible.photo(photo_id)
    face_id = marking.add(photo, box, points, moment)
    return {"face": describing.face(face_id)}


@blueprint.patch("/faces/<int:face_id>", answer=schemas.DecidedFace)
def move_face(face_id: int, box: Box | None = None, points: Points | None = None) -> Json:
    """Move a face's box or its points, which confirms it"""
    one_of(BOX_OR_POINTS, box, points)
    if points:
        marking.move_points(visible.face(face_id), points)
    if box:
        marking.move_box(visible.face(face_id), as_box(box))
    return {"face": describing.face(face_id)}


@blueprint.delete("/faces/<int:face_id>")
def delete_face(face_id: int) -> None:
    """Delete a drawn box, or reject a found one"""
    marking.delete(visible.face(face_id))


@blueprint.post("/faces/judge")
def judge_faces(
    confirm: Annotated[Ids, "Boxes that are faces."] = (),
    reject: Annotated[Ids, "Boxes that are not. They stay away, and they train the detectors."] = (),
    leave_out: Annotated[Ids, "Doubtful boxes that should not be asked about again."] = (),
) -> None:
    """Confirm and reject boxes, as one decision"""
    review.judge(*map(known_faces, (confirm, reject, leave_out)))


@blueprint.post("/faces/name", answer=schemas.DecidedPerson)
def name_faces(
    faces: SomeIds,
    name: Annotated[str | None, "The person who has this name, or a new one if nobody has."] = None,
    person: Annotated[Id | None, "A person's id, in place of a name."] = None,
    namesake: Annotated[bool, "Make a new person even if the name is in use."] = False,
) -> Json:
    """Say who these faces are, which confirms them

    The other faces of their groups stay where they are.
    """
    one_of("Give either a name or a person.", name, person)
    who = naming.Who(person and people.current(person).id, name or "", namesake)
    return {"person": people.current(naming.name_faces(known_faces(faces), who).id)}


@blueprint.post("/faces/unname")
def unname_faces(
    faces: SomeIds, person: Annotated[Id | None, "Who they are not. By default, whoever each is now taken for."] = None
) -> None:
    """Say that these faces are not a person"""
    naming.remove_faces(known_faces(faces), person)
