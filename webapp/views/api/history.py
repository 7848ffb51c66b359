from marshmallow import Schema, fields

from webapp.library.catalog import activity
from webapp.library.core import history
from webapp.models import Entry
from webapp.views.access import account, requires
from webapp.views.api import schemas
from webapp.views.api.common import Blueprint, Json, page_of
from webapp.views.api.schemas import about

blueprint = Blueprint("history", __name__, description="Who is deciding, what was decided, and undoing it.")


class Account(Schema):
    name = fields.String(**about("Null in a library without accounts.", allow_none=True))
    role = fields.String()


@blueprint.get("/me")
@blueprint.response(200, Account)
def get_account() -> object:
    """Get the account that the token belongs to"""
    return account() or {"name": None, "role": "admin"}


@blueprint.get("/history")
@requires("annotator")
@blueprint.arguments(schemas.Paging, location="query", as_kwargs=True)
@blueprint.response(200, schemas.page_schema(schemas.Entry))
def list_history(limit: int, after: int | None = None) -> Json:
    """List everyone's decisions, newest first"""
    return page_of(activity.entries(after, limit + 1), limit)


@blueprint.post("/history/undo")
@blueprint.response(200, schemas.Entry)
def undo() -> Entry:
    """Undo your account's latest decision"""
    return history.undo()


@blueprint.post("/history/redo")
@blueprint.response(200, schemas.Entry)
def redo() -> Entry:
    """Redo what your account has last undone"""
    return history.redo()
