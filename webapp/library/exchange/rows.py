"""The faces of many photos at once, as rows. An import or export may look at all of them, and models are too slow."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from peewee import JOIN, fn

from facecore.arrays import Floats
from facecore.geometry import pair_faces
from webapp.database import db, listed
from webapp.formats.labels import Box, FaceLabel
from webapp.models import Face, NotPerson, Person


class FaceRow(NamedTuple):
    """The columns of a `Face`. With the id 0, it is one that is yet to be made."""

    id: int
    photo: int
    x: float = 0
    y: float = 0
    width: float = 0
    height: float = 0
    clicked: bool = False
    source: str = ""
    score: float | None = None
    verdict: str | None = None
    status: str = ""
    live: bool = False
    left_out: bool = False
    flagged: bool = False
    forgotten: bool = False
    person: int | None = None
    guess: int | None = None
    name: str | None = None  # of the person, or else of the guess
    points: Any = None
    landmarks: Any = None
    landmark_guesses: Any = None
    attributes: Any = None

    @property
    def box(self) -> Box:
        return self.x, self.y, self.width, self.height


def boxes_of(faces: Iterable[FaceRow | FaceLabel]) -> Floats:
    return np.array([face.box for face in faces], dtype=float).reshape(-1, 4)


def partners(labels: Sequence[FaceLabel], faces: Sequence[FaceRow | FaceLabel]) -> dict[int, int]:
    """The index of the face that each label marks. Like goes with like first: a face may have a rejected box too."""
    found: dict[int, int] = {}
    for live_label, live_face in ((True, True), (False, False), (True, False), (False, True)):
        if len(found) == min(len(labels), len(faces)):
            break
        taken = set(found.values())
        left = [index for index, label in enumerate(labels) if label.live == live_label and index not in found]
        free = [index for index, face in enumerate(faces) if face.live == live_face and index not in taken]
        first, second = [labels[index].box for index in left], [faces[index].box for index in free]
        if first == second:  # as when an export comes back
            found |= zip(left, free, strict=True)
        elif first and second:
            pairs = pair_faces(np.array(first, float), np.array(second, float))
            found |= {left[one]: free[other] for one, other in pairs}
    return found


def rows_by_photo(photo_ids: Iterable[int]) -> dict[int, list[FaceRow]]:
    query = Face.select(*(Person.name if name == "name" else getattr(Face, name) for name in FaceRow._fields))
    query = query.join(Person, JOIN.LEFT_OUTER, on=Person.id == fn.COALESCE(Face.person, Face.guess))
    rows, plain = defaultdict(list), FaceRow._fields.index("points")  # from there on, the columns are JSON
    for row in db.execute(query.where(Face.photo.in_(listed(photo_ids))).order_by(Face.id)):
        rows[row[1]].append(FaceRow(*row[:plain], *[text and json.loads(text) for text in row[plain:]]))
    return rows


def refusals_by_face(photo_ids: Iterable[int]) -> dict[int, list[Any]]:
    """The "not this person" answers on these photos, each with its `id`, and its `person` and their `name`."""
    query: Any = NotPerson.select(NotPerson, Person.name).join(Person).switch().join(Face).order_by(Person.name)
    rows = defaultdict(list)
    for row in query.where(Face.photo.in_(listed(photo_ids))).namedtuples():
        rows[row.face].append(row)
    return rows
