"""Deciding whether there is one person or two: merging, telling apart and splitting."""

from collections.abc import Iterable, Sequence
from datetime import date

from webapp.database import listed
from webapp.errors import BirthDatesDifferError, ConflictError, UserError
from webapp.library.catalog.people import called, cover_face, current
from webapp.library.core.changes import Changes
from webapp.library.core.history import Decision, decision
from webapp.library.identities import details
from webapp.library.identities.assigning import (
    among,
    anchor,
    anchor_by_one,
    existing,
    ids_where,
    members,
    place,
    refuse,
    set_apart,
)
from webapp.library.identities.details import NO_NAME
from webapp.models import Different, Face, NotPerson, OtherName, Person, Photo, Suggestion
from webapp.words import counted


def merge(
    person_ids: Iterable[int],
    into: int | None = None,
    seen: Iterable[int] = (),
    wrong: Sequence[int] = (),
    born: str = "",
) -> Person:
    """Make one person of several. They take the name of `into`, or if it has none, of the largest that has one."""
    with decision("") as made:
        everyone = list(dict.fromkeys(current(one) for one in ([into] if into else []) + list(person_ids)))
        if len(everyone) < 2:
            raise UserError("Select at least two different people to merge.")
        for person in everyone:
            refuse(made, members(wrong, person.id), person.id)
        made.label = merge_into(made, everyone, everyone[0] if into else None, seen, born)
    return current(everyone[0].id)


def merge_into(
    made: Changes, everyone: list[Person], target: Person | None, seen: Iterable[int], born: str = ""
) -> str:
    """Where their birth dates disagree, `born` must say which holds."""
    if not (target and target.name):
        target = max(everyone, key=lambda person: (person.name is not None, person.face_count))
    sources, ids = [person for person in everyone if person != target], [person.id for person in everyone]
    seen, born = list(seen), born or _common_birth([target, *sources])
    gone = listed(person.id for person in sources)
    for person in everyone:
        anchor(made, person, seen)
    made.update(Face, Face.person.in_(gone), person=target.id)
    made.update(Face, Face.guess.in_(gone), guess=target.id)
    made.update(Suggestion, Suggestion.person.in_(gone), person=target.id)
    other_names = [other.name for person in (target, *sources) for other in person.other_names]
    details.set_other_names_within(made, target, other_names)
    made.delete(OtherName, OtherName.person.in_(gone))
    _inherit_answers(made, ids, target.id)
    made.update(Person, Person.id.in_(gone), merged_into=target.id, hidden=False, cover=None, born=None, **NO_NAME)
    if born:
        details.set_born_within(made, target.id, born)
    made.update(Person, Person.id == target.id, hidden=all(person.hidden for person in everyone))
    what = called(sources[0]) if len(sources) == 1 else counted(len(sources), "group")
    label = f"Merged {what} into {target.name}" if target.name else f"Merged {len(everyone)} unnamed groups"
    shown_again = len({person.hidden for person in everyone}) > 1
    return f"{label}, now no longer hidden" if shown_again else label


def _common_birth(everyone: list[Person]) -> str:
    """The most exact of their birth dates: 4 June 1983 agrees with 1983."""
    dates = {person.born: called(person) for person in everyone if person.born}
    exact = max(dates, key=len, default="")
    if not all(map(exact.startswith, dates)):
        raise BirthDatesDifferError(dates)
    return exact


def _inherit_answers(made: Changes, everyone: list[int], target: int) -> None:
    """What was said of any of the merged people now holds for the one that remains, unless the merge overrules it."""
    refused = set(NotPerson.select(NotPerson.face).where(NotPerson.person.in_(everyone)).scalars())
    made.delete(NotPerson, NotPerson.person.in_(everyone))
    refuse(made, sorted(refused.difference(members(refused, target))), target)

    involved = Different.first.in_(everyone) | Different.second.in_(everyone)
    answers = Different.select().where(involved).order_by(Different.sure)
    others = {other: row.sure for row in answers for other in (row.first_id, row.second_id) if other not in everyone}
    made.delete(Different, involved)
    for other, sure in others.items():
        set_apart(made, target, other, sure)


def tell_apart(first_id: int, second_id: int, *, sure: bool = True, seen: Sequence[int] = ()) -> None:
    """Answer "Same person?" with no, or with not sure. Either way it is not asked again."""
    with decision("") as made:
        first, second = current(first_id), current(second_id)
        if first == second:
            raise ConflictError("These two have been merged meanwhile.")
        for person in (first, second) if sure else ():
            anchor_by_one(made, person, seen)
        set_apart(made, first.id, second.id, sure)
        made.label = f"{'Told apart' if sure else 'Not sure about'} {called(first)} and {called(second)}"


def split_off(
    person_id: int, face_ids: Iterable[int], staying: Iterable[int] | None = None, seen: Iterable[int] | None = None
) -> Person:
    """Make a new group of some of a person's faces.

    If faces are given as `staying`, the two sets are examples: the next grouping sorts the other guesses between them.
    Where nothing was `seen` because no page asks, any face that stays may anchor the person.
    """
    with decision("") as made:
        person = current(person_id)
        chosen, cover = existing(members(face_ids, person.id)), cover_face(person)
        new = _new_group_beside(made, person, chosen)
        if staying is not None:
            refuse(made, chosen, person.id)
            place(made, members(staying, person.id), person.id)
        place(made, chosen, new)
        # If the cover has left too, its successor has not been on the screen.
        shown = members(seen or (), person.id) or members([cover.id] if cover else [], person.id)
        if shown or seen is None:
            anchor_by_one(made, person, shown)
    return current(new)


def split_at(person_id: int, day: date, seen: Sequence[int] = (), *, earlier: bool = False) -> Person:
    """Make a new group of a person's faces from this day on, or else the `earlier` ones. Undated faces stay behind."""
    with decision("") as made:
        person = current(person_id)
        when = Photo.taken_at < day.isoformat() if earlier else Photo.taken_at >= day.isoformat()
        if not (leaving := ids_where(Face.group == person, Face.photo.in_(Photo.select(Photo.id).where(when)))):
            raise UserError(f"No photo of this person is that {'early' if earlier else 'late'}.")
        new = _new_group_beside(made, person, leaving)
        made.update(Face, among(leaving) & Face.person.is_null(False), person=new)
        made.update(Face, among(leaving) & Face.person.is_null(), guess=new)
        for side in (person, Person.get_by_id(new)):
            anchor_by_one(made, side, seen)
    return current(new)


def _new_group_beside(made: Decision, person: Person, leaving: Sequence[int]) -> int:
    if len(leaving) >= person.face_count:
        raise UserError("That is every face of this person. Leave at least one behind.")
    new = made.insert(Person, name=None)
    set_apart(made, person.id, new)
    made.label = f"Split {counted(len(leaving), 'face')} off {called(person)}"
    made.label += ". Those that stay keep the name" if person.name else ""
    return new
