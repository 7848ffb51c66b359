"""The list of decisions, undo and redo, and telling the page what came of a request that it sent twice."""

from dataclasses import dataclass

from flask import Blueprint, Response, abort, render_template, request, url_for

from webapp.library.catalog import activity, visible
from webapp.library.catalog.activity import Activity
from webapp.library.core import history, touches
from webapp.models import Entry, Face, Person, Photo
from webapp.views.access import may, requires
from webapp.views.common import as_id, done, fetch, wants_fragment

blueprint = requires("annotator")(Blueprint("history", __name__, url_prefix="/history"))
blueprint.add_app_template_global(activity.entries, "history_entries")

ENTRIES_PER_PAGE = 25


@dataclass(frozen=True)
class Line:
    """An entry as `history/_entries.html` shows it."""

    item: Activity
    action: str | None  # "undo" or "redo", if the user may do that now
    blocked_by: Entry | None


def _may_change(entry: Entry) -> bool:
    return entry.account_id == history.current_actor().account_id or may("admin")


def _line(item: Activity) -> Line:
    entry, action, blocker = item.entry, None, None
    if _may_change(entry) and history.can_be_undone(entry):
        blocker = activity.blocked_by(entry)
        action = None if blocker else "undo"
    elif _may_change(entry) and entry.state == "undone" and history.can_be_redone(entry):
        action = "redo"
    return Line(item, action, blocker)


def stretch_of_history(*, photo: Photo | None = None, person: Person | None = None) -> dict[str, object]:
    """What `history/_entries.html` needs, from the request's `before`. The next stretch is at the same address."""
    entries = activity.entries(request.args.get("before", type=as_id), ENTRIES_PER_PAGE + 1, photo=photo, person=person)
    shown, next_url = entries[:ENTRIES_PER_PAGE], None
    if shown != entries:
        next_url = url_for(str(request.endpoint), **request.view_args or {}, before=shown[-1].id)
    return {"lines": [_line(item) for item in activity.describe(shown, photo)], "next_url": next_url}


@blueprint.get("")
@blueprint.get("/photos/<int:photo_id>")
def index(photo_id: int | None = None) -> str:
    photo = None if photo_id is None else visible.photo(photo_id)
    return render_template(
        "history/_entries.html" if wants_fragment() else "history/index.html",
        photo=photo,
        next_undo=history.latest("done"),
        next_redo=history.latest("undone"),
        **stretch_of_history(photo=photo),
    )


def changeable_entry(entry_id: int) -> Entry:
    entry = fetch(Entry, entry_id)
    if not _may_change(entry):
        abort(403, "Only an admin can undo or redo what someone else did.")
    return entry


def _chosen_entry() -> int | None:
    return changeable_entry(request.values.get("entry", 0, type=as_id)).id if "entry" in request.values else None


@blueprint.post("/undo")
def undo() -> Response:
    return travelled(history.undo(_chosen_entry()))


@blueprint.post("/redo")
def redo() -> Response:
    return travelled(history.redo(_chosen_entry()))


def _place_of(item: Activity) -> str:
    """The address of the page on which an entry's effect can be seen."""
    if item.people and (item.about_people or (not item.photo and len(item.people) == 1 and item.people[0].name)):
        return url_for("people.faces", person_id=item.people[0].id)
    if item.photo:
        return url_for("editor.show", photo_id=item.photo.id, face=item.faces[0].id if len(item.faces) == 1 else None)
    return url_for("history.index", before=item.entry.id + 1)


def travelled(entry: Entry) -> Response:
    """The answer to an undo or a redo: what changed, and where."""
    word = "Undone" if entry.state == "undone" else "Redone"
    (item,) = activity.describe([entry])
    response = done(f"{word}: {entry.label}", refresh=False)
    response.headers.update({f"X-{word}": str(entry.id), "X-Place": _place_of(item)})
    if item.photo and not item.about_people:
        response.headers["X-Photo"] = str(item.photo.id)
    return response


@blueprint.before_app_request
def answer_again() -> Response | None:
    """The answer to a retry of a request that was applied, but whose first answer got lost."""
    sent = history.current_actor().request
    if not (sent and may("annotator") and (entry := history.entry_of(sent))):
        return None
    if entry.state == "undone":
        return travelled(entry)
    history.current_actor().decided = entry
    response = done()
    faces = touches.rows([entry], Face, touches.Role.DECIDED, limit=2)[entry.id]
    if len(faces) == 1:
        response.headers["X-Face"] = str(faces[0])  # the edits queued behind a new face wait for its id
    return response
