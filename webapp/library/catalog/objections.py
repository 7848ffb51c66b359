"""May this face be this person? Each function gives a condition on `Face`, for a person's id or a column of ids.

None of it binds the user, who may give any name to any face.
"""

from collections.abc import Iterable
from typing import Any

from peewee import SQL, NodeList, fn

from webapp.database import db, listed
from webapp.library.catalog import births
from webapp.models import Face, NotPerson, Person, Photo

_SPANS_OVERLAP = """AS theirs WHERE json_extract(own.value, '$[0]') <= json_extract(theirs.value, '$[1]')
    AND json_extract(theirs.value, '$[0]') <= json_extract(own.value, '$[1]')"""


def refused(person: Any) -> Any:
    said = NotPerson.alias()
    return fn.EXISTS(said.select(said.id).where(said.face == Face.id, said.person == person))


def unborn(person: Any) -> Any:
    who, photo = Person.alias(), Photo.alias()
    both = who.select(who.id).join(photo, on=photo.id == Face.photo).where(who.id == person, who.born.is_null(False))
    return fn.EXISTS(both.where(births.before_birth(who.born, photo)))


def ruled_out(person: Any) -> Any:
    """The face is never guessed to be this person."""
    return (Face.forgotten + 0 == 1) | refused(person) | unborn(person)


def beside(person: Any, *, confirmed: bool = False) -> Any:
    """Another face of the person is in view at the same time. That is strong evidence, but a collage overrules it."""
    other = Face.alias()
    spans = fn.json_each(Face.spans), SQL("AS own,"), fn.json_each(other.spans), SQL(_SPANS_OVERLAP)
    at_once = Face.spans.is_null() | other.spans.is_null() | fn.EXISTS(NodeList((SQL("SELECT 1 FROM"), *spans)))
    theirs = (other.person if confirmed else other.group) + 0 == person
    return fn.EXISTS(other.select(other.id).where(other.photo == Face.photo, other.id != Face.id, theirs, at_once))


def against(person: Any, *, confirmed: bool = False) -> Any:
    """It is not worth asking whether the face is this person."""
    return ruled_out(person) | beside(person, confirmed=confirmed)


def among(pairs: Iterable[tuple[int, int]], *, confirmed: bool = False) -> set[tuple[int, int]]:
    """Those pairs of a face's and a person's id that something speaks `against`."""
    packed = listed(face << 32 | person for face, person in pairs)
    face, person = SQL("(pair.value >> 32)"), SQL("(pair.value & 0xFFFFFFFF)")
    query = Face.select(Face.id, person).from_(NodeList((packed, SQL("AS pair CROSS JOIN"), Face)))
    return set(db.execute(query.where(Face.id == face, against(person, confirmed=confirmed))))
