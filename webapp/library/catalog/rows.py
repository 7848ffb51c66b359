"""The rows of a group photo, which give its faces their numbers. They are found anew until a person corrects them."""

from collections.abc import Sequence

import numpy as np
from peewee import JOIN, fn

from facecore.rows import extend_rows, find_rows
from webapp.library.catalog import visible
from webapp.library.catalog.faces import boxes_of
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.models import Face, Person, Photo

FEWEST_IN_ROWS = 5  # fewer faces are simply told from left to right

Rows = list[list[Face]]


def faces_in(photo: Photo, also: int | None = None, *, marking: bool = False, withheld: bool = False) -> list[Face]:
    """The photo's live faces from left to right, each with its person or group as `who`, and `also` one that is not.

    For `marking`, the doubtful boxes follow them, since completing the photo judges those too.
    With `withheld`, a viewer gets the faces of hidden people too.
    """
    theirs = Person.id == fn.COALESCE(Face.person, Face.group)
    query = Face.select(Face, Person).join(Person, JOIN.LEFT_OUTER, on=theirs, attr="who")
    statuses = ["proposed", "confirmed", "doubtful"] if marking else ["proposed", "confirmed"]
    faces = query.where(Face.photo == photo, withheld or visible.face_not_withheld()).order_by(Face.live.desc(), Face.x)
    return [face for face in faces if face.status in statuses or face.id == also]


def are_settled(faces: Sequence[Face]) -> bool:
    return any(face.row_index is not None for face in faces)


def in_rows(faces: Sequence[Face], count: int | None = None) -> Rows:
    """From the back to the front, and from left to right. A `count` has that many rows found."""
    faces = sorted(faces, key=lambda face: (face.x + face.width / 2, face.id))
    if are_settled(faces) and not count:
        indices = extend_rows(boxes_of(faces), np.array([-1 if f.row_index is None else f.row_index for f in faces]))
    elif count or len(faces) >= FEWEST_IN_ROWS:
        indices = find_rows(boxes_of(faces), count)
    else:
        indices = np.zeros(len(faces), int)
    return [[faces[place] for place in np.flatnonzero(indices == index)] for index in np.unique(indices)]


def title(index: int, count: int) -> str:
    if count == 1:
        return "From left to right"
    if index in (0, count - 1):
        return "Front row" if index else "Back row"
    return "Middle row" if count == 3 else f"Row {count - index}"


def keep(made: Changes, rows: Rows) -> None:
    made.update_each(Face, {face.id: {"row_index": index} for index, row in enumerate(rows) for face in row})


def move(face: Face, step: int, count: int | None = None) -> None:
    """Put a face one row back (-1) or forward (1). Past the last row, it begins a new one."""
    with decision(f"Moved a face one row {'back' if step < 0 else 'forward'}") as made:
        rows = [[], *in_rows(faces_in(face.photo), count), []]
        for index in [index for index, row in enumerate(rows) if face in row]:
            rows[index].remove(face)
            rows[index + step].append(face)
            keep(made, [row for row in rows if row])


def divide(photo: Photo, count: int) -> None:
    with decision("") as made:
        rows = in_rows(faces_in(photo), max(count, 1))
        keep(made, rows)
        made.label = f"Put the faces in {len(rows)} rows" if len(rows) > 1 else "Put the faces in one row"
