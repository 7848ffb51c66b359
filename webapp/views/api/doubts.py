from marshmallow import Schema, fields, validate

from facecore.audit import Kind
from facecore.work import finish
from webapp.library.catalog import doubts, visible
from webapp.library.identities import audit
from webapp.models import Doubt
from webapp.views.access import requires
from webapp.views.api import schemas
from webapp.views.api.common import Blueprint, Json, page_of
from webapp.views.api.schemas import about

blueprint = Blueprint("doubts", __name__, description="The audit: names that look wrong.")
KINDS = validate.OneOf([kind.value for kind in Kind])


class DoubtQuery(schemas.Paging):
    kind = fields.String(validate=KINDS)


class NameDoubt(Schema):
    id = fields.Integer()
    kind = fields.String(validate=KINDS)
    chance = fields.Float(**about("That the name is wrong."))
    face = fields.Integer(attribute="face_id")
    photo = fields.Integer(attribute="face.photo_id")
    box = schemas.box(attribute="face.box")
    person = fields.Nested(schemas.PersonName, **about("Whom the face is filed as."))
    suggested = fields.Nested(schemas.PersonName, allow_none=True)
    other_face = fields.Integer(attribute="other_face_id", **about("With `same-picture` and `twice`.", allow_none=True))


class Audited(Schema):
    doubts = fields.Integer(**about("How many are open."))


class Settling(Schema):
    accept = schemas.ids("Doubts that are right. The face is moved, split off or unnamed, or two names are merged.")
    keep = schemas.ids("Doubts that are wrong. The name stays, and is not doubted again.")


@blueprint.post("/audit", answer=Audited)
def run_audit() -> Json:
    """Check the names now

    This can take a minute in a large library. A scan does it by itself after an import. No name is changed.
    """
    finish(audit.check_names())
    return {"doubts": doubts.count()}


@blueprint.get("/doubts", query=DoubtQuery, answer=schemas.page_schema(NameDoubt))
@requires("annotator")
def list_doubts(limit: int, after: int | None = None, kind: str | None = None) -> Json:
    """List the open doubts of the last audit, likeliest first"""
    query = doubts.open_doubts().where(Doubt.kind == kind) if kind else doubts.open_doubts()
    if after:
        last = visible.one(Doubt.select(), after)
        query = query.where(
            (Doubt.chance < last.chance) | ((Doubt.chance == last.chance) & (Doubt.face > last.face_id))
        )
    return page_of(query.limit(limit + 1), limit)


@blueprint.post("/doubts/settle", body=Settling)
def settle_doubts(accept: list[int], keep: list[int]) -> None:
    """Answer some doubts"""
    audit.settle(accept, keep)
