"""What may be seen. Every route and use case that is given an id looks it up here.

A photo in an excluded folder is out of everyone's reach, and so are its faces and the people who appear nowhere else.
A hidden photo is left out of lists, which is what the `shown` columns are for. Those who may change the library can
still open it. For a viewer it is out of reach, and so are the name and the faces of a hidden person.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from peewee import SQL, ModelSelect, fn

from webapp.database import Table, db, listed
from webapp.errors import NotFoundError
from webapp.library.core.history import current_actor
from webapp.models import Face, OtherName, Person, Photo

Row = TypeVar("Row", bound=Table)
LARGEST_ID = 2**63 - 1
ALWAYS = SQL("1")


def photo_in_reach(table: Any = Photo) -> Any:
    """The condition on `Photo`, or on an alias of it."""
    return (table.availability != "excluded") & (ALWAYS if current_actor().sees_hidden else table.hidden + 0 == 0)


def name_in_reach(name_key: Any) -> Any:
    """The condition that a column holds no name that is withheld, for names that come from tags."""
    if current_actor().sees_hidden:
        return ALWAYS
    bearer = Person.alias()
    return ~fn.EXISTS(bearer.select(bearer.id).where(bearer.name_key == name_key, bearer.hidden + 0 == 1))


def person_not_withheld(table: Any = Person) -> Any:
    """The condition on `Person`, for a query that already keeps to the photos in reach."""
    if current_actor().sees_hidden:
        return ALWAYS
    return (table.hidden + 0 == 0) & (table.name.is_null(False) | name_in_reach(table.suggested_key))


def face_not_withheld() -> Any:
    """Likewise on `Face`."""
    if current_actor().sees_hidden:
        return ALWAYS
    who = Person.alias()
    return ~fn.EXISTS(
        who.select(who.id).where(who.id == fn.COALESCE(Face.person, Face.guess), ~person_not_withheld(who))
    )


def face_on_show() -> Any:
    """The condition that a face is in a shown photo, and is of nobody who is hidden or forgotten."""
    who = Person.alias()
    hidden = who.select(who.id).where(who.id == Face.group, who.hidden + 0 == 1)
    return (Face.live + 0 == 1) & (Face.shown + 0 == 1) & (Face.forgotten + 0 == 0) & ~fn.EXISTS(hidden)


def hidden_names() -> list[str]:
    """All that hidden people are called."""
    own = Person.select(fn.COALESCE(Person.name, Person.suggested_name)).where(Person.hidden == 1)
    others = OtherName.select(OtherName.name).join(Person).where(Person.hidden == 1)
    return [name for (name,) in db.execute(own + others) if name]


def photos() -> ModelSelect[Photo]:
    return Photo.select().where(photo_in_reach())


def faces() -> ModelSelect[Face]:
    own = Photo.alias()
    in_reach = own.select(own.id).where(own.id == Face.photo, photo_in_reach(own))
    return Face.select().where((Face.shown + 0 == 1) | fn.EXISTS(in_reach), face_not_withheld())


def people() -> ModelSelect[Person]:
    """Someone who has no faces at all still has a page, from which they can be forgotten."""
    theirs = Face.select().where(Face.belongs_to(Person.id))
    in_reach = (Person.face_count + 0 > 0) | fn.EXISTS(faces().where(Face.belongs_to(Person.id))) | ~fn.EXISTS(theirs)
    return Person.select().where(Person.forgotten == 0, in_reach, person_not_withheld())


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


def face_ids(ids: Iterable[int], where: Any = True) -> list[int]:
    """Those of the ids that may be seen and meet the condition, in the order given."""
    wanted = list(dict.fromkeys(ids))
    found = {row[0] for row in db.execute(faces().select(Face.id).where(Face.id.in_(listed(wanted)), where))}
    return [face_id for face_id in wanted if face_id in found]


def faces_by_id(ids: Iterable[int], where: Any = True) -> list[Face]:
    """Likewise the faces, each with its photo loaded."""
    wanted = list(dict.fromkeys(ids))
    query = faces().select(Face, Photo).join(Photo).where(Face.id.in_(listed(wanted)), where)
    found = {face.id: face for face in query}
    return [found[face_id] for face_id in wanted if face_id in found]
