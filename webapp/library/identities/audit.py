"""Checking the names that people and other programs gave, and settling the doubts. The check changes no name."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from peewee import fn

from facecore.arrays import Bools, Ints
from facecore.audit import Kind, Names, audit
from facecore.grouping.space import Photographed
from facecore.work import Progress, relayed
from webapp.database import db, listed
from webapp.errors import ConflictError, UserError
from webapp.library.catalog import births, doubts, people
from webapp.library.core import history, settings
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.library.core.slices import Steps
from webapp.library.identities import assigning, grouping, merging, stored
from webapp.library.identities.index import vector_index
from webapp.library.identities.stored import whole_numbers
from webapp.models import Different, Doubt, Face, KeptName, NotPerson, Person
from webapp.words import counted

STEP = "Checking names"
AUDITED, REQUESTED = "audited", "audit_requested"
GROWTH, FEW_NAMES = 1.1, 10  # the named faces may grow by this factor, and this many, before they are checked again

_ABOUT = "face_id, person_id, suggested_id, other_face_id"
# A face or a person may have gone while the audit ran.
_ADD = f"""
    INSERT INTO doubt (id, kind, chance, {_ABOUT}) SELECT ?1, ?2, ?3, face.id, person.id, ?6, ?7
    FROM face, person WHERE face.id = ?4 AND person.id = ?5 AND NOT face.forgotten
    AND ?6 IS (SELECT id FROM person WHERE id = ?6) AND ?7 IS (SELECT id FROM face WHERE id = ?7)"""


def _basis() -> dict[str, Any]:
    """What an audit rests on."""
    named = Face.select().where(Face.person.is_null(False))
    born = Person.select(fn.TOTAL(fn.JULIANDAY(fn.SUBSTR(Person.born.concat("-01-01"), 1, 10)))).scalar()
    dates = born and settings.get(settings.REDATED)
    described = named.count() - Face.select().where(Face.awaits == "description", Face.person + 0 > 0).count()
    return {"named": described, "facts": [stored.source(), born, dates], "clock": history.clock()}


def request() -> None:
    """Have the next scan check the names."""
    settings.put(REQUESTED, True)


def is_due() -> bool:
    """Whether a scan should check the names: they were imported, many are new, or a date that matters has changed."""
    now = _basis()
    last = settings.get(AUDITED, now | {"named": 0})
    is_outgrown = now["named"] > GROWTH * last["named"] + FEW_NAMES
    return bool(settings.get(REQUESTED)) or is_outgrown or now["facts"] != last["facts"]


def is_current() -> bool:
    """Whether nothing has been decided since the last audit, other than its answers."""
    return not settings.get(REQUESTED) and bool(settings.get(AUDITED) == _basis())


def check_names() -> Steps[None]:
    """Replace the doubts. One that is raised again keeps its id, so that a page which shows it can still answer it."""
    basis = _basis()
    named = Face.select(Face.id, Face.person, Face.photo, doubts.is_kept()).join(Person, on=Face.person == Person.id)
    table = whole_numbers(named.where(Face.group.is_null(False), Person.name.is_null(False), Person.hidden == 0), 4)
    with vector_index() as index:
        calibration = index.space.calibration
    read = stored.embeddings(after=0)
    _, described, places = np.intersect1d(table[:, 0], read.face_ids, return_indices=True)
    face_ids, owners, photos, kept = table[described].T
    faces = Photographed(*(column[places] for column in vars(read.faces).values()))
    person_ids, numbers = np.unique(owners, return_inverse=True)
    work = audit(faces, _names(face_ids, person_ids, numbers, photos, kept == 1), calibration)
    findings = yield from relayed(work, lambda done: Progress(STEP, float(done)))
    face_of, person_of = [*face_ids.tolist(), None], [*person_ids.tolist(), None]  # the last is for NOBODY
    rows = [
        (kind.value, chance, face_of[face], person_of[numbers[face]], person_of[suggested], face_of[other])
        for face, kind, chance, suggested, other in findings
    ]
    with db.atomic():
        old = {row[1:]: row[0] for row in db.execute_sql(f"SELECT id, kind, {_ABOUT} FROM doubt")}
        Doubt.delete().execute()
        db.cursor().executemany(_ADD, ((old.get((row[0], *row[2:])), *row) for row in rows))
        settings.put(AUDITED, basis)
        settings.put(REQUESTED, None)


def _names(face_ids: Ints, person_ids: Ints, numbers: Ints, photos: Ints, kept: Bools) -> Names:
    """What has been said of these faces and people, by their places in the two lists."""
    row, number = ({one: place for place, one in enumerate(ids.tolist())} for ids in (face_ids, person_ids))
    refused = db.execute(NotPerson.select(NotPerson.face, NotPerson.person))
    refusals = frozenset((row[face], number[person]) for face, person in refused if face in row and person in number)
    apart = db.execute(Different.select(Different.first, Different.second))
    different = frozenset((number[one], number[other]) for one, other in apart if one in number and other in number)
    years = dict(db.execute(Person.select(Person.id, Person.born).where(Person.born.is_null(False))))
    born = np.array([births.as_year(years[person]) if person in years else np.nan for person in number])
    taken = grouping.taken_before(photos) if years else None
    return Names(numbers, photos, kept, stored.spans_of(face_ids), refusals, different, born, taken)


def settle(accept: Iterable[int] = (), keep: Iterable[int] = ()) -> None:
    """Answer doubts, by their ids, in one decision: do what `doubts.remedy` says, or keep the name as it is."""
    accepted, kept = set(accept), set(keep)
    if not accepted | kept or accepted & kept:
        raise UserError("Say of each doubt whether to accept it or to keep the name.")
    with db.atomic():
        was_current = is_current()
        with decision("") as made:
            found = list(doubts.open_doubts().where(Doubt.id.in_(listed(accepted | kept))))
            if len(found) < len(accepted | kept):
                raise ConflictError("Not saved. One of these doubts has been settled or withdrawn meanwhile.")
            wrong = [doubt for doubt in found if doubt.id in accepted]
            labels = _keep(made, [doubt for doubt in found if doubt.id in kept])
            labels += _correct(made, [doubt for doubt in wrong if doubt.kind != Kind.TWO_NAMES])
            labels += _merge(made, [doubt for doubt in wrong if doubt.kind == Kind.TWO_NAMES])
            made.label = labels[0] if len(labels) == 1 else f"Settled {counted(len(found), 'doubt')} about names"
        if was_current:
            settings.put(AUDITED, _basis())


def _vouch(made: Changes, face_ids: list[int], person_id: int) -> None:
    unchecked = Face.select(Face.id).where(Face.id.in_(listed(face_ids)), ~doubts.is_kept())
    made.insert_many(KeptName, [{"face": face_id, "person": person_id} for face_id in unchecked.scalars()])


def _keep(made: Changes, found: list[Doubt]) -> list[str]:
    """Like the two below, it returns a label for each thing that it did."""
    labels, faces = [], defaultdict[Person, list[int]](list)
    for doubt in found:
        if doubt.kind == Kind.TWO_NAMES and doubt.suggested:
            assigning.set_apart(made, doubt.person_id, doubt.suggested.id)
            labels.append(f"Told apart {doubt.person.name} and {doubt.suggested.name}")
        else:
            beside = [doubt.other_face_id] if doubt.kind == Kind.TWICE and doubt.other_face_id else []
            faces[doubt.person] += [doubt.face_id, *beside]
    for person, theirs in faces.items():
        _vouch(made, theirs, person.id)
        labels.append(f"Kept {counted(len(set(theirs)), 'face')} as {person.name}")
    return labels


def _correct(made: Changes, found: list[Doubt]) -> list[str]:
    labels, moves = [], defaultdict[tuple[Person, Person | None, bool], list[int]](list)
    for doubt in found:
        moves[doubt.person, doubt.suggested, doubt.kind == Kind.TWO_PEOPLE].append(doubt.face_id)
    for (person, suggested, is_second_person), faces in moves.items():
        assigning.refuse(made, faces, person.id)
        if suggested:
            assigning.place_alone(made, faces, suggested.id)
            _vouch(made, faces, suggested.id)
            labels.append(f"Moved {counted(len(faces), 'face')} from {person.name} to {suggested.name}")
        elif is_second_person:
            group = made.insert(Person, name=None)
            assigning.place_alone(made, faces, group)
            assigning.set_apart(made, person.id, group)
            labels.append(f"Split {counted(len(faces), 'face')} off {person.name}")
        else:
            labels.append(f"Removed {counted(len(faces), 'face')} from {person.name}")
    return labels


def _merge(made: Changes, found: list[Doubt]) -> list[str]:
    labels = []
    for doubt in found:
        one, other = (people.current(int(person or 0)) for person in (doubt.person_id, doubt.suggested_id))
        if one != other:  # three names of one person need only two merges
            labels.append(merging.merge_into(made, [other, one], other, ()))
    return labels
