"""A person's details: their birth date, other names and cover, and whether they are hidden."""

from collections.abc import Iterable, Sequence

from webapp.database import listed
from webapp.errors import UserError
from webapp.library.catalog import objections, people
from webapp.library.catalog.people import called, current
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.library.core.names import name_columns
from webapp.library.identities.assigning import (
    among,
    anchor_by_one,
    ids_where,
    members,
    place,
)
from webapp.models import Face, OtherName, Person
from webapp.words import counted

NO_NAME = {"name": None, "name_key": None, "search_key": None}


def set_born(person_id: int, born: str | None) -> None:
    """Give a birth date in the form of `births.stored_form`, or remove it. Guesses from before it are withdrawn."""
    with decision("") as made:
        person = current(person_id)
        set_born_within(made, person.id, born)
        made.label = f"{'Set' if born else 'Removed'} the birth date of {called(person)}"


def set_born_within(made: Changes, person_id: int, born: str | None) -> None:
    made.update(Person, Person.id == person_id, born=born)
    if born:
        too_early = ids_where(Face.guess == person_id, Face.person.is_null(), objections.unborn(person_id))
        made.update(Face, among(too_early), guess=None, grouped=False)


def set_other_names(person_id: int, names: Iterable[str]) -> None:
    """Replace a person's maiden name, nicknames and other spellings."""
    with decision("") as made:
        if not (person := current(person_id)).name:
            raise UserError("Give this group a name first.")
        set_other_names_within(made, person, names)
        made.label = f"Changed the other names of {person.name}"


def set_other_names_within(made: Changes, person: Person, names: Iterable[str]) -> None:
    wanted = {row["name_key"]: row for row in map(name_columns, names) if row["name_key"] != person.name_key}
    if [row["name"] for row in wanted.values()] != [other.name for other in person.other_names]:
        made.delete(OtherName, OtherName.person == person)
        made.insert_many(OtherName, ({"person": person.id, **row} for row in wanted.values()))


def remove_name(person_id: int) -> None:
    with decision("") as made:
        person = current(person_id)
        made.update(Person, Person.id == person.id, **NO_NAME)
        set_other_names_within(made, person, [])
        made.label = f"Removed the name {person.name}"


def set_cover(person_id: int, face_id: int) -> None:
    with decision("") as made:
        person = current(person_id)
        if not members([face_id], person.id):
            raise UserError("The cover must be one of this person's faces.")
        place(made, [face_id], person.id)
        made.update(Person, Person.id == person.id, cover=face_id)
        made.label = f"Chose the cover of {called(person)}"


def set_hidden(person_ids: Iterable[int], hidden: bool, seen: Sequence[int] = ()) -> None:
    """A hidden person keeps their faces, and gains new ones, but is neither listed nor asked about."""
    with decision("") as made:
        persons = [people.as_shown(person_id) for person_id in dict.fromkeys(person_ids)]
        for person in persons if hidden else ():
            anchor_by_one(made, person, seen)
        made.update(Person, Person.id.in_(listed(person.id for person in persons)), hidden=hidden)
        who = called(persons[0]) if len(persons) == 1 else counted(len(persons), "person", "people")
        made.label = f"{'Hid' if hidden else 'Showed'} {who}"
