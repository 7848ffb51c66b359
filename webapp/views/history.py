"""The list of decisions, undo and redo."""

from flask import Blueprint, Response, render_template, request, url_for

from webapp.library.core import history
from webapp.views.access import requires
from webapp.views.common import as_id, done, wants_fragment

blueprint = Blueprint("history", __name__, url_prefix="/history")

ENTRIES_PER_PAGE = 100


@blueprint.get("")
@requires("annotator")
def index() -> str:
    entries = history.entries(request.args.get("before", type=as_id), ENTRIES_PER_PAGE)
    return render_template(
        "history/_entries.html" if wants_fragment() else "history/index.html",
        entries=entries,
        next_undo=history.latest("done"),
        next_redo=history.latest("undone"),
        next_url=url_for(".index", before=entries[-1].id) if len(entries) == ENTRIES_PER_PAGE else None,
    )


@blueprint.post("/undo")
def undo() -> Response:
    return done(f"Undone: {history.undo().label}", refresh=False)


@blueprint.post("/redo")
def redo() -> Response:
    return done(f"Redone: {history.redo().label}", refresh=False)
