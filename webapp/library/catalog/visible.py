"""What may be seen. Every route and use case that is given an id looks it up here.

A photo in an excluded folder is out of reach, and so are its faces and the people who appear nowhere else. A hidden
photo is within reach: it is only left out of lists, which is what the `shown` columns are for.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from peewee import ModelSelect, fn

from webapp.database import Table, db, listed
from webapp.errors import NotFoundError
from webapp.models import Face, Person, Photo

Row = TypeVar("Row", bound=Table)
LARGEST_ID = 2**63 - 1


def photos() -> ModelSelect[Photo]:
    return Photo.select().where(Photo.availability != "excluded")


def faces() -> ModelSelect[Face]:
    own = Photo.alias()
    in_reach = own.select(own.id).where(own.id == Face.photo, own.availability != "excluded")
    return Face.select().where((Face.shown + 0 == 1) | fn.EXISTS(in_reach))


def people() -> ModelSelect[Person]:
    """Someone who has no faces at all still has a page, from which they can be forgotten."""
    theirs = Face.select().where(Face.belongs_to(Person.id))
    in_reach = (Person.face_count + 0 > 0) | fn.EXISTS(faces().where(Face.belongs_to(Person.id))) | ~fn.EXISTS(theirs)
    return Person.select().where(Person.forgotten == 0, in_reach)


def one(query: ModelSelect[Row], row_id: int) -> Row:
    """The query's row with this id."""
    row = query.where(query.model._meta.primary_key == row_id).get_or_none() if 0 <= row_id <= LARGEST_ID else None
    if row is None:
        raise NotFoundError(f"This {query.model.__name__.lower()} is not in the library, or no longer.")
    return row


def photo(photo_id: int) -> Photo:
    return one(photos(), photo_id)


def face(face_id: int) -> Face:
    return one(faces(), face_id)


def face_ids(ids: Iterable[int]) -> list[int]:
    """Those of the ids that may be seen."""
    return [row[0] for row in db.execute(faces().select(Face.id).where(Face.id.in_(listed(ids))))]


def faces_by_id(ids: Iterable[int]) -> list[Face]:
    """Those that may be seen, in the order given, each with its photo loaded."""
    wanted = list(ids)
    found = {face.id: face for face in faces().select(Face, Photo).join(Photo).where(Face.id.in_(listed(wanted)))}
    return [found[face_id] for face_id in wanted if face_id in found]
