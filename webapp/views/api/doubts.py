from typing import Annotated

from marshmallow import Schema, fields, validate

from facecore.audit import Kind
from facecore.work import finish
from webapp.library.catalog import doubts, visible
from webapp.library.identities import audit
from webapp.models import Doubt
from webapp.views.access import requires
from webapp.views.api import schemas
from webapp.views.api.common import Blueprint, Json, page_of
from webapp.views.api.parameters import After, Box, Ids, Limit, field_of
from webapp.views.api.schemas import about

blueprint = Blueprint("doubts", __name__, description="The audit: names that look wrong.")
KINDS = validate.OneOf([kind.value for kind in Kind])


class NameDoubt(Schema):
    id = fields.Integer()
    kind = fields.String(validate=KINDS)
    chance = fields.Float(**about("That the name is wrong."))
    face = fields.Integer(attribute="face_id")
    photo = fields.Integer(attribute="face.photo_id")
    box = field_of(Box, attribute="face.box")
    person = fields.Nested(schemas.PersonName, **about("Whom the face is filed as."))
    suggested = fields.Nested(schemas.PersonName, allow_none=True)
    other_face = fields.Integer(attribute="other_face_id", **about("With `same-picture` and `twice`.", allow_none=True))


class Audited(Schema):
    doubts = fields.Integer(**about("How many are open."))


@blueprint.post("/audit", answer=Audited)
def run_audit() -> Json:
    """Check the names now

    This can take a minute in a large library. A scan does it by itself after an import. No name is changed.
    """
    finish(audit.check_names())
    return {"doubts": doubts.count()}


@blueprint.get("/doubts", answer=schemas.page_schema(NameDoubt))
@requires("annotator")
def list_doubts(limit: Limit = 100, after: After = None, kind: Annotated[str, KINDS] = "") -> Json:
    """List the open doubts of the last audit, likeliest first"""
    query = doubts.open_doubts().where(Doubt.kind == kind) if kind else doubts.open_doubts()
    if after:
        last = visible.one(Doubt.select(), after)
        query = query.where(
            (Doubt.chance < last.chance) | ((Doubt.chance == last.chance) & (Doubt.face > last.face_id))
        )
    return page_of(query.limit(limit + 1), limit)


@blueprint.post("/doubts/settle")
def settle_doubts(
    accept: Annotated[
        Ids, "Doubts that are right. The face is moved, split off or unnamed, or two names are merged."
    ] = (),
    keep: Annotated[Ids, "Doubts that are wrong. The name stays, and is not doubted again."] = (),
) -> None:
    """Answer some doubts"""
    audit.settle(accept, keep)
