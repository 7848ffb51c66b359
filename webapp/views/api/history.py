from typing import Annotated

from marshmallow import Schema, fields

from webapp.library.catalog import activity
from webapp.library.core import history
from webapp.models import Entry
from webapp.views.access import account, requires
from webapp.views.api import schemas
from webapp.views.api.common import Blueprint, Json, page_of
from webapp.views.api.parameters import After, Id, Limit
from webapp.views.api.schemas import about
from webapp.views.history import changeable_entry

blueprint = Blueprint("history", __name__, description="Who is deciding, what was decided, and undoing it.")
Chosen = Annotated[Id | None, "By default your account's latest. Only an admin can choose someone else's."]


class Account(Schema):
    name = fields.String(**about("Null in a library without accounts.", allow_none=True))
    role = fields.String()


@blueprint.get("/me", answer=Account)
def get_account() -> object:
    """Get the account that the token belongs to"""
    return account() or {"name": None, "role": "admin"}


@blueprint.get("/history", answer=schemas.page_schema(schemas.Entry))
@requires("annotator")
def list_history(limit: Limit = 100, after: After = None) -> Json:
    """List everyone's decisions, newest first"""
    return page_of(activity.entries(after, limit + 1), limit)


@blueprint.post("/history/undo", answer=schemas.Entry)
def undo(entry: Chosen = None) -> Entry:
    """Undo a decision"""
    return history.undo(entry and changeable_entry(entry).id)


@blueprint.post("/history/redo", answer=schemas.Entry)
def redo(entry: Chosen = None) -> Entry:
    """Redo a decision that was undone"""
    return history.redo(entry and changeable_entry(entry).id)
