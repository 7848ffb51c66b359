"""Telling the page what came of an undo, a redo, or a request that it had to send twice."""

from flask import Response, url_for

from webapp.library.catalog import activity
from webapp.library.catalog.activity import Activity
from webapp.library.core import history, touches
from webapp.models import Entry, Face
from webapp.views.common import done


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


def answer_again(entry: Entry) -> Response:
    """The answer to a retry of a request that was applied, but whose first answer got lost."""
    if entry.state == "undone":
        return travelled(entry)
    history.current_actor().decided = entry
    response = done()
    faces = touches.rows([entry], Face, touches.Role.DECIDED, limit=2)[entry.id]
    if len(faces) == 1:
        response.headers["X-Face"] = str(faces[0])  # the edits queued behind a new face wait for its id
    return response
