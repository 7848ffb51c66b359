"""Finding people, groups and their faces."""

from __future__ import annotations

from collections.abc import Iterable

from peewee import ModelSelect, fn

from webapp.models import Face, Person, Photo, db, listed


def called(person: Person) -> str:
    """For a sentence."""
    return person.name or "an unnamed group"


def standing_for(person: Person) -> Person:
    """Who this is now, after any merges."""
    passed = {person.id}
    while person.merged_into_id and not person.face_count and person.merged_into_id not in passed:
        person = Person.get_by_id(person.merged_into_id)
        passed.add(person.id)
    return person


def faces_by_id(face_ids: Iterable[int]) -> list[Face]:
    """The faces that still exist, in the order given."""
    wanted = list(face_ids)
    found = {face.id: face for face in Face.select().where(Face.id.in_(listed(wanted)))}
    return [found[face_id] for face_id in wanted if face_id in found]


def by_id(person_ids: Iterable[int]) -> dict[int, Person]:
    return {person.id: person for person in Person.select().where(Person.id.in_(listed(person_ids)))}


def _largest_first() -> ModelSelect[Person]:
    return Person.select().where(Person.face_count > 0).order_by(Person.face_count.desc(), Person.id)


def named() -> ModelSelect[Person]:
    return _largest_first().where(Person.name.is_null(False), Person.hidden == 0)


def unnamed() -> ModelSelect[Person]:
    return _largest_first().where(Person.name.is_null(), Person.hidden == 0)


def hidden() -> ModelSelect[Person]:
    return _largest_first().where(Person.hidden == 1)


def lone_faces() -> ModelSelect[Face]:
    query = Face.select().where(Face.group.is_null(), Face.live == 1, Face.shown == 1, Face.forgotten == 0)
    return query.order_by(Face.photo.desc(), Face.id.desc())


def in_photo(person: Person) -> object:
    """The condition on `Photo` that this person is in it."""
    return Photo.id.in_(Face.select(Face.photo).where(Face.group == person))


def photos_by_year(person: Person) -> dict[int, int]:
    year = fn.SUBSTR(Photo.taken_at, 1, 4)
    query = Photo.select(year, fn.COUNT(1)).where(in_photo(person)).group_by(year).order_by(year)
    return {int(text): count for text, count in db.execute(query)}
