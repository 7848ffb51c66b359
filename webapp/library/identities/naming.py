"""Decisions about who is who. Each is one entry in the history."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from webapp.database import db, listed
from webapp.errors import BirthDatesDifferError, ConflictError, UserError
from webapp.library.catalog import objections, people, suggestions, visible
from webapp.library.catalog.people import called, cover_face, current
from webapp.library.catalog.suggestions import Suggested
from webapp.library.core.changes import Changes
from webapp.library.core.history import Decision, decision
from webapp.library.core.names import clean_name, name_columns
from webapp.models import Different, Face, NotPerson, OtherName, Person, Photo, Suggestion
from webapp.words import counted

NO_NAME = {"name": None, "name_key": None, "search_key": None}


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


def as_shown(person_id: int) -> Person:
    """`current`, for a decision that must not fall on the named person who has absorbed this group meanwhile."""
    if (person := current(person_id)).id != person_id and person.name:
        raise ConflictError(f"Not saved. This group has become part of {person.name} meanwhile.")
    return person


def _among(face_ids: Iterable[int]) -> object:
    return Face.id.in_(listed(face_ids))


def _ids(*where: object) -> list[int]:
    return [row[0] for row in db.execute(Face.select(Face.id).where(*where))]


def _place(made: Changes, face_ids: Sequence[int], person_id: int) -> None:
    """Decide that these faces are this person. Naming a face confirms that it is one."""
    made.delete(NotPerson, NotPerson.face.in_(listed(face_ids)) & (NotPerson.person == person_id))
    made.update(Face, _among(face_ids), person=person_id, verdict="confirmed", flagged=False, forgotten=False)
    made.update(Face, _among(face_ids), guess=None)
    made.update(Suggestion, Suggestion.face.in_(listed(face_ids)) & (Suggestion.person + 0 == person_id), answered=True)


def place_alone(made: Changes, face_ids: Sequence[int], person_id: int) -> None:
    """`_place`, and have grouping look again at the same guess on any face that is in view together with them."""
    _place(made, face_ids, person_id)
    in_same_photos = Face.photo.in_(Face.select(Face.photo).where(_among(face_ids)))
    rivals = in_same_photos & (Face.guess + 0 == person_id) & objections.beside(person_id, confirmed=True)
    made.update(Face, rivals & Face.person.is_null(), guess=None, grouped=False)


def refuse(made: Changes, face_ids: Sequence[int], person_id: int) -> None:
    """Decide that these faces are not this person. The next grouping looks for another place for them."""
    unsaid = _ids(_among(face_ids), ~objections.refused(person_id))
    made.insert_many(NotPerson, [{"face": face_id, "person": person_id} for face_id in unsaid])
    inside = _ids(_among(face_ids), Face.group + 0 == person_id)
    made.update(Face, _among(inside), person=None)
    made.update(Face, _among(inside), guess=None, grouped=False)


def _members(face_ids: Iterable[int], person_id: int) -> list[int]:
    """Those of the faces that are still in the group."""
    return _ids(_among(face_ids), Face.group + 0 == person_id)  # + 0: look up the faces, not the whole group


def _existing(face_ids: Iterable[int]) -> list[int]:
    if found := visible.face_ids(face_ids):
        return found
    raise UserError("Select at least one face.")


def name_faces(face_ids: Iterable[int], who: Who) -> Person:
    """Give faces to a person, wherever they were."""
    with decision("") as made:
        return _give(made, _existing(face_ids), who)


def _give(made: Decision, faces: Sequence[int], who: Who) -> Person:
    person = who.existing() or Person.get_by_id(made.insert(Person, **name_columns(who.name)))
    # Moving a face says that it is not the one it was taken for, which teaches grouping to tell the two apart.
    mistaken = Person.select(Person.id).where(Person.id.in_(Face.select(Face.group).where(_among(faces))))
    for other in list(mistaken.where(Person.name_key.is_null(False), Person.id != person.id).scalars()):
        refuse(made, _members(faces, other), other)
    place_alone(made, faces, person.id)
    suggestions.close(made, faces)
    made.label = f"Marked {counted(len(faces), 'face')} as {called(person)}"
    return person


def introduce(face_id: int, who: Who) -> Person:
    """Name one face. If the name is new and the face is in an unnamed group, the name is the whole group's."""
    with decision("") as made:
        return introduce_within(made, face_id, who)


def introduce_within(made: Decision, face_id: int, who: Who) -> Person:
    group = Face.get_by_id(_existing([face_id])[0]).group
    if group and not group.name and not group.hidden and not who.existing():
        return _name(made, group, who.name, [face_id])
    return _give(made, [face_id], who)


def suggest(face_ids: Iterable[int], name: str) -> None:
    """Note a name that the user is not sure of."""
    with decision(f"Noted “probably {clean_name(name)}”") as made:
        suggestions.add(made, (Suggested(face, name) for face in _existing(face_ids)), suggestions.own_source())


def remove_faces(face_ids: Iterable[int], person_id: int | None = None) -> None:
    """Say that faces are not this person, or else not whoever each is now taken for."""
    with decision("") as made:
        faces = _existing(face_ids)
        groups = db.execute(Face.select(Face.group).distinct().where(_among(faces), Face.group.is_null(False)))
        persons = [current(person_id)] if person_id else [current(row[0]) for row in groups.fetchall()]
        for person in persons:
            refuse(made, faces if person_id else _members(faces, person.id), person.id)
        whose = called(persons[0]) if len(persons) == 1 else "their groups"
        made.label = f"Removed {counted(len(faces), 'face')} from {whose}"


def answer_offers(offered: Iterable[tuple[int, int]], right: Iterable[tuple[int, int]]) -> None:
    """Answer "Is this face that person?" for pairs of their ids: yes for those that are `right`, and otherwise no."""
    with decision("") as made:
        pairs = set(offered)
        faces, chosen = _existing(face for face, _ in pairs), dict(pairs.intersection(right))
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


def name_group(person_id: int, who: Who, seen: Iterable[int] = (), wrong: Iterable[int] = (), born: str = "") -> Person:
    """Name or rename a group, or merge it with the person that `who` stands for.

    The faces that were `seen` are confirmed, and those that are `wrong` removed; the others remain guesses.
    """
    with decision("") as made:
        person = as_shown(person_id)
        other = person if person in who.bearers() else who.existing()
        refuse(made, _members(wrong, person.id), person.id)
        if other and other != person:
            suggestions.close(made, seen := list(seen))
            made.label = merge_into(made, [other, person], other, seen, born)
            return current(other.id)
        return _name(made, person, who.name or person.name or "", list(seen))


def _name(made: Decision, person: Person, name: str, seen: Sequence[int]) -> Person:
    _anchor(made, person, seen)
    suggestions.close(made, seen)
    made.update(Person, Person.id == person.id, **name_columns(name))
    size = counted(Person.get_by_id(person.id).face_count, "face")
    made.label = f"Renamed {person.name} to {clean_name(name)}" if person.name else f"Named {size} {clean_name(name)}"
    return person


def _anchor(made: Changes, person: Person, seen: Iterable[int] = ()) -> None:
    """Confirm the faces that the user saw, or at least the cover: by them the group outlasts a change of model."""
    faces = _members(seen, person.id)
    if not faces and not Face.select().where(Face.person == person).exists() and (cover := cover_face(person)):
        faces = [cover.id]
    _place(made, faces, person.id)


def _anchor_by_one(made: Changes, person: Person, seen: Iterable[int]) -> None:
    """`_anchor`, for a decision that says little about single faces: one is enough."""
    if not Face.select().where(Face.person == person).exists():
        _anchor(made, person, _members(seen, person.id)[:1])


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
            refuse(made, _members(wrong, person.id), person.id)
        made.label = merge_into(made, everyone, everyone[0] if into else None, seen, born)
    return current(everyone[0].id)


def merge_into(
    made: Changes, everyone: list[Person], target: Person | None, seen: Iterable[int], born: str = ""
) -> str:
    """Where their birth dates disagree, `born` must say which holds."""
    seen, born = list(seen), born or _common_birth(everyone)
    if not (target and target.name):
        target = max(everyone, key=lambda person: (person.name is not None, person.face_count))
    sources, ids = [person for person in everyone if person != target], [person.id for person in everyone]
    gone = listed(person.id for person in sources)
    for person in everyone:
        _anchor(made, person, seen)
    made.update(Face, Face.person.in_(gone), person=target.id)
    made.update(Face, Face.guess.in_(gone), guess=target.id)
    made.update(Suggestion, Suggestion.person.in_(gone), person=target.id)
    _set_other_names(made, target, [other.name for person in (target, *sources) for other in person.other_names])
    made.delete(OtherName, OtherName.person.in_(gone))
    _inherit_answers(made, ids, target.id)
    made.update(Person, Person.id.in_(gone), merged_into=target.id, hidden=False, cover=None, born=None, **NO_NAME)
    if born:
        set_born_within(made, target.id, born)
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
    refusals = list(NotPerson.select().where(NotPerson.person.in_(everyone)))
    inside = set(_members((row.face_id for row in refusals), target))
    had = {row.face_id for row in refusals if row.person_id == target}
    made.delete(
        NotPerson, NotPerson.id.in_(listed(r.id for r in refusals if r.person_id != target or r.face_id in inside))
    )
    inherited = sorted({row.face_id for row in refusals} - inside - had)
    made.insert_many(NotPerson, [{"face": face_id, "person": target} for face_id in inherited])

    involved = Different.first.in_(everyone) | Different.second.in_(everyone)
    answers = Different.select().where(involved).order_by(Different.sure)
    others = {other: row.sure for row in answers for other in (row.first_id, row.second_id) if other not in everyone}
    made.delete(Different, involved)
    for other, sure in others.items():
        set_apart(made, target, other, sure)


def set_apart(made: Changes, one: int, other: int, sure: bool = True) -> None:
    first, second = sorted((one, other))
    made.delete(Different, (Different.first == first) & (Different.second == second))
    made.insert(Different, first=first, second=second, sure=sure)


def tell_apart(first_id: int, second_id: int, *, sure: bool = True, seen: Sequence[int] = ()) -> None:
    """Answer "Same person?" with no, or with not sure. Either way it is not asked again."""
    with decision("") as made:
        first, second = current(first_id), current(second_id)
        if first == second:
            raise ConflictError("These two have been merged meanwhile.")
        for person in (first, second) if sure else ():
            _anchor_by_one(made, person, seen)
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
        chosen, cover = _existing(_members(face_ids, person.id)), cover_face(person)
        new = _new_group_beside(made, person, chosen)
        if staying is not None:
            refuse(made, chosen, person.id)
            _place(made, _members(staying, person.id), person.id)
        _place(made, chosen, new)
        # If the cover has left too, its successor has not been on the screen.
        shown = _members(seen or (), person.id) or _members([cover.id] if cover else [], person.id)
        if shown or seen is None:
            _anchor_by_one(made, person, shown)
    return current(new)


def split_at(person_id: int, day: date, seen: Sequence[int] = (), *, earlier: bool = False) -> Person:
    """Make a new group of a person's faces from this day on, or else the `earlier` ones. Undated faces stay behind."""
    with decision("") as made:
        person = current(person_id)
        when = Photo.taken_at < day.isoformat() if earlier else Photo.taken_at >= day.isoformat()
        if not (leaving := _ids(Face.group == person, Face.photo.in_(Photo.select(Photo.id).where(when)))):
            raise UserError(f"No photo of this person is that {'early' if earlier else 'late'}.")
        new = _new_group_beside(made, person, leaving)
        made.update(Face, _among(leaving) & Face.person.is_null(False), person=new)
        made.update(Face, _among(leaving) & Face.person.is_null(), guess=new)
        for side in (person, Person.get_by_id(new)):
            _anchor_by_one(made, side, seen)
    return current(new)


def _new_group_beside(made: Decision, person: Person, leaving: Sequence[int]) -> int:
    if len(leaving) >= person.face_count:
        raise UserError("That is every face of this person. Leave at least one behind.")
    new = made.insert(Person, name=None)
    set_apart(made, person.id, new)
    made.label = f"Split {counted(len(leaving), 'face')} off {called(person)}"
    made.label += ". Those that stay keep the name" if person.name else ""
    return new


def set_born(person_id: int, born: str | None) -> None:
    """Give a birth date in the form of `births.stored_form`, or remove it. Guesses from before it are withdrawn."""
    with decision("") as made:
        person = current(person_id)
        set_born_within(made, person.id, born)
        made.label = f"{'Set' if born else 'Removed'} the birth date of {called(person)}"


def set_born_within(made: Changes, person_id: int, born: str | None) -> None:
    made.update(Person, Person.id == person_id, born=born)
    if born:
        too_early = _ids(Face.guess == person_id, Face.person.is_null(), objections.unborn(person_id))
        made.update(Face, _among(too_early), guess=None, grouped=False)


def set_other_names(person_id: int, names: Iterable[str]) -> None:
    """Replace a person's maiden name, nicknames and other spellings."""
    with decision("") as made:
        if not (person := current(person_id)).name:
            raise UserError("Give this group a name first.")
        _set_other_names(made, person, names)
        made.label = f"Changed the other names of {person.name}"


def _set_other_names(made: Changes, person: Person, names: Iterable[str]) -> None:
    wanted = {row["name_key"]: row for row in map(name_columns, names) if row["name_key"] != person.name_key}
    if [row["name"] for row in wanted.values()] != [other.name for other in person.other_names]:
        made.delete(OtherName, OtherName.person == person)
        made.insert_many(OtherName, ({"person": person.id, **row} for row in wanted.values()))


def remove_name(person_id: int) -> None:
    with decision("") as made:
        person = current(person_id)
        made.update(Person, Person.id == person.id, **NO_NAME)
        _set_other_names(made, person, [])
        made.label = f"Removed the name {person.name}"


def set_cover(person_id: int, face_id: int) -> None:
    with decision("") as made:
        person = current(person_id)
        if not _members([face_id], person.id):
            raise UserError("The cover must be one of this person's faces.")
        _place(made, [face_id], person.id)
        made.update(Person, Person.id == person.id, cover=face_id)
        made.label = f"Chose the cover of {called(person)}"


def set_hidden(person_ids: Iterable[int], hidden: bool, seen: Sequence[int] = ()) -> None:
    """A hidden person keeps their faces, and gains new ones, but is neither listed nor asked about."""
    with decision("") as made:
        persons = [as_shown(person_id) for person_id in dict.fromkeys(person_ids)]
        for person in persons if hidden else ():
            _anchor_by_one(made, person, seen)
        made.update(Person, Person.id.in_(listed(person.id for person in persons)), hidden=hidden)
        who = called(persons[0]) if len(persons) == 1 else counted(len(persons), "person", "people")
        made.label = f"{'Hid' if hidden else 'Showed'} {who}"
