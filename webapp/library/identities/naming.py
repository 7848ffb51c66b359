"""Saying who faces and groups are, and who they are not. Each decision is one entry in the history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from webapp.database import db, listed
from webapp.errors import ConflictError, UserError
from webapp.library.catalog import people, suggestions
from webapp.library.catalog.people import called, current
from webapp.library.catalog.suggestions import Suggested
from webapp.library.core.history import Decision, decision
from webapp.library.core.names import clean_name, name_columns
from webapp.library.identities import merging
from webapp.library.identities.assigning import (
    among,
    anchor,
    existing,
    members,
    place_alone,
    refuse,
)
from webapp.models import Face, Person, Suggestion
from webapp.words import counted


@dataclass(frozen=True)
class Who:
    """An answer to "Who is this?": a person who was picked, or a typed name."""

    person_id: int | None = None
    name: str = ""
    namesake: bool = False  # someone new, even if the name is in use

    def existing(self) -> Person | None:
        if self.person_id is not None:
            return people.picked(self.person_id)
        bearers = self.bearers()
        if len(bearers) > 1:
            raise UserError(f"{len(bearers)} people are called {bearers[0].name}. Pick one from the list.")
        return bearers[0] if bearers else None

    def bearers(self) -> list[Person]:
        """The people whom the typed name could mean."""
        if self.person_id is not None or self.namesake:
            return []
        return list(people.bearers(clean_name(self.name)))


def name_faces(face_ids: Iterable[int], who: Who) -> Person:
    """Give faces to a person, wherever they were."""
    with decision("") as made:
        return _give(made, existing(face_ids), who)


def _give(made: Decision, faces: Sequence[int], who: Who) -> Person:
    person = who.existing() or Person.get_by_id(made.insert(Person, **name_columns(who.name)))
    # Moving a face says that it is not the one it was taken for, which teaches grouping to tell the two apart.
    mistaken = Person.select(Person.id).where(Person.id.in_(Face.select(Face.group).where(among(faces))))
    for other in list(mistaken.where(Person.name_key.is_null(False), Person.id != person.id).scalars()):
        refuse(made, members(faces, other), other)
    place_alone(made, faces, person.id)
    suggestions.close(made, faces)
    made.label = f"Marked {counted(len(faces), 'face')} as {called(person)}"
    return person


def introduce(face_id: int, who: Who) -> Person:
    """Name one face. If the name is new and the face is in an unnamed group, the name is the whole group's."""
    with decision("") as made:
        return introduce_within(made, face_id, who)


def introduce_within(made: Decision, face_id: int, who: Who) -> Person:
    group = Face.get_by_id(existing([face_id])[0]).group
    if group and not group.name and not group.hidden and not who.existing():
        return _name(made, group, who.name, [face_id])
    return _give(made, [face_id], who)


def name_group(person_id: int, who: Who, seen: Iterable[int] = (), wrong: Iterable[int] = (), born: str = "") -> Person:
    """Name or rename a group, or merge it with the person that `who` stands for.

    The faces that were `seen` are confirmed, and those that are `wrong` removed; the others remain guesses.
    """
    with decision("") as made:
        person = people.as_shown(person_id)
        other = person if person in who.bearers() else who.existing()
        refuse(made, members(wrong, person.id), person.id)
        if other and other != person:
            suggestions.close(made, seen := list(seen))
            made.label = merging.merge_into(made, [other, person], other, seen, born)
            return current(other.id)
        return _name(made, person, who.name or person.name or "", list(seen))


def _name(made: Decision, person: Person, name: str, seen: Sequence[int]) -> Person:
    anchor(made, person, seen)
    suggestions.close(made, seen)
    made.update(Person, Person.id == person.id, **name_columns(name))
    size = counted(Person.get_by_id(person.id).face_count, "face")
    made.label = f"Renamed {person.name} to {clean_name(name)}" if person.name else f"Named {size} {clean_name(name)}"
    return person


def suggest(face_ids: Iterable[int], name: str) -> None:
    """Note a name that the user is not sure of."""
    with decision(f"Noted “probably {clean_name(name)}”") as made:
        suggestions.add(made, (Suggested(face, name) for face in existing(face_ids)), suggestions.own_source())


def remove_faces(face_ids: Iterable[int], person_id: int | None = None) -> None:
    """Say that faces are not this person, or else not whoever each is now taken for."""
    with decision("") as made:
        faces = existing(face_ids)
        groups = db.execute(Face.select(Face.group).distinct().where(among(faces), Face.group.is_null(False)))
        persons = [current(person_id)] if person_id else [current(row[0]) for row in groups.fetchall()]
        for person in persons:
            refuse(made, faces if person_id else members(faces, person.id), person.id)
        whose = called(persons[0]) if len(persons) == 1 else "their groups"
        made.label = f"Removed {counted(len(faces), 'face')} from {whose}"


def answer_offers(offered: Iterable[tuple[int, int]], right: Iterable[tuple[int, int]]) -> None:
    """Answer "Is this face that person?" for pairs of their ids: yes for those that are `right`, and otherwise no."""
    with decision("") as made:
        pairs = set(offered)
        faces, chosen = existing(face for face, _ in pairs), dict(pairs.intersection(right))
        for person_id in sorted({person for _, person in pairs}):
            theirs, person = [face for face in faces if (face, person_id) in pairs], current(person_id)
            refuse(made, [face for face in theirs if chosen.get(face) != person_id], person.id)
            place_alone(made, [face for face in theirs if chosen.get(face) == person_id], person.id)
        made.label = _verdicts(len(chosen), len(faces) - len(chosen), "face")


def answer_suggestions(offered: Iterable[int], right: Iterable[int]) -> None:
    """Accept the suggestions that are `right`, and turn down the others."""
    with decision("") as made:
        if not (rows := list(suggestions.waiting().where(Suggestion.id.in_(listed(offered))))):
            raise ConflictError("Not saved. These suggestions have been answered meanwhile.")
        wanted = set(right)
        chosen = {row.face_id: row for row in rows if row.id in wanted}
        made.update(Suggestion, Suggestion.id.in_(listed(row.id for row in rows)), answered=True)
        for face_id, row in chosen.items():
            introduce_within(made, face_id, Who(row.person_id if row.person and row.person.name else None, row.name))
        for row in (row for row in rows if row.face_id not in chosen):
            for person in [row.person] if row.person else people.bearers(row.name):
                refuse(made, [row.face_id], person.id)
        made.label = _verdicts(len(chosen), len({row.face_id for row in rows}) - len(chosen), "suggestion")


def _verdicts(right: int, wrong: int, noun: str) -> str:
    counts = {"confirmed": right, "turned down": wrong}
    return " and ".join(f"{verb} {counted(count, noun)}" for verb, count in counts.items() if count).capitalize()
