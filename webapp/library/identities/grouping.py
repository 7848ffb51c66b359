"""The scan's last step: guessing a group for each new face. It writes guesses only."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from peewee import fn

from facecore.arrays import Bools, Ints
from facecore.grouping.faces import ALONE, Faces, Rules, members_of
from facecore.grouping.regroup import group_faces
from facecore.grouping.space import Scale, content_order
from facecore.work import Progress
from webapp.database import db, listed
from webapp.library.catalog import people
from webapp.library.core import history
from webapp.library.core.store import Library
from webapp.library.identities.index import vector_index, whole_numbers
from webapp.models import Face, NotPerson, Person

STEP = "Grouping faces"
COMPUTING = 0.85  # of the time; the rest is saving
FACES_PER_COMMIT = 4000

_KEPT = """
    SELECT id FROM person WHERE name IS NOT NULL OR hidden OR forgotten OR cover_id IS NOT NULL
    UNION SELECT person_id FROM face WHERE person_id IS NOT NULL
    UNION SELECT person_id FROM not_person UNION SELECT first_id FROM different UNION SELECT second_id FROM different"""
_GUESS = """
    UPDATE face SET guess_id = :group, guessed_at = (SELECT max(tick) FROM entry)
    WHERE id IN (SELECT value FROM json_each(:faces))
    AND person_id IS NULL AND NOT forgotten
    AND NOT EXISTS (SELECT 1 FROM not_person WHERE face_id = face.id AND person_id = :group)
    AND NOT EXISTS (SELECT 1 FROM face AS other WHERE other.photo_id = face.photo_id AND +other.person_id = :group)"""


@dataclass(frozen=True)
class _Snapshot:
    face_ids: Ints
    faces: Faces
    rules: Rules
    scale: Scale
    clock: int
    last_embedding: int


def group_new_faces(library: Library) -> Iterator[Progress]:
    """Place the faces that await grouping. Stopped early, it leaves the rest waiting."""
    seen = _snapshot()
    total = int(seen.faces.new.sum())
    if not total:
        return
    work = group_faces(seen.faces, seen.rules, seen.scale)
    try:
        while True:
            yield Progress(STEP, int(total * COMPUTING * next(work)), total)
    except StopIteration as end:
        groups = end.value
    for done in _save(seen, groups):
        yield Progress(STEP, round(total * (COMPUTING + (1 - COMPUTING) * done)), total)


def _kept_groups() -> frozenset[int]:
    return frozenset(row[0] for row in db.execute_sql(_KEPT))


def _snapshot() -> _Snapshot:
    clock = history.clock()
    columns = Face.id, fn.COALESCE(Face.group, ALONE), Face.grouped, Face.person.is_null(False)
    usable = Face.select(*columns).where(Face.live == 1, Face.shown == 1, Face.forgotten == 0, Face.described == 1)
    with vector_index() as known:
        found = whole_numbers(usable, 4)
        found = found[known.rows_of(found[:, 0]) >= 0]
        rows = known.rows_of(found[:, 0])
        order = content_order(known.vectors[rows, :3])
        (face_ids, groups, grouped, decided), rows = found[order].T, rows[order]
        faces = Faces(*known.described(rows), known.photos[rows], groups, grouped == 0, decided == 1)
    refused = whole_numbers(NotPerson.select(NotPerson.face, NotPerson.person), 2)
    place = {int(face_ids[index]): int(index) for index in np.flatnonzero(np.isin(face_ids, refused[:, 0]))}
    refusals = frozenset((place[face], person) for face, person in refused.tolist() if face in place)
    return _Snapshot(face_ids, faces, Rules(_kept_groups(), refusals), known.scale, clock, known.last_embedding)


def _save(seen: _Snapshot, groups: Ints) -> Iterator[float]:
    """Write whole groups, a few thousand faces to a transaction."""
    due = np.flatnonzero((groups != seen.faces.groups) | seen.faces.new)
    batch: dict[int, Ints] = {}
    done = saved = 0
    for group, members in members_of(groups[due]).items():
        batch[group], done = due[members], done + len(members)
        if done - saved >= FACES_PER_COMMIT or done == len(due):
            with db.atomic():
                _save_batch(seen, batch)
            batch, saved = {}, done
            yield done / len(due)


def _save_batch(seen: _Snapshot, batch: dict[int, Ints]) -> None:
    passed_over = _changed_since(seen, np.concatenate(list(batch.values())))
    for group, members in batch.items():
        members = members[~passed_over[members]]
        if not len(members):
            continue
        target, ids = _target(group), listed(seen.face_ids[members])
        db.execute_sql(_GUESS, {"group": target, "faces": ids.params[0]})
        db.execute_sql(f"UPDATE face SET grouped = described WHERE id IN {ids.sql}", ids.params)
        if target and (sources := set(seen.faces.groups[members].tolist()) - seen.rules.kept - {ALONE, target}):
            people.absorb(sources, target)


def _changed_since(seen: _Snapshot, members: Ints) -> Bools:
    """Faces for which the result no longer holds, as the user was at work while it was computed."""
    described = db.execute_sql("SELECT face_id FROM embedding WHERE id > ?", (seen.last_embedding,))
    changed = np.isin(seen.face_ids, [row[0] for row in described])
    if history.clock() != seen.clock:
        query = Face.select(Face.id, Face.group).where(Face.id.in_(listed(seen.face_ids[members])))
        now, newly_kept = dict(db.execute(query)), _kept_groups() - seen.rules.kept
        for member, face, group in zip(members, seen.face_ids[members], seen.faces.groups[members], strict=True):
            changed[member] |= (now.get(face) or ALONE) != group or (group in newly_kept and not seen.faces.new[member])
    return changed


def _target(group: int) -> int | None:
    """The person that a computed group now stands for."""
    if group < ALONE:
        return int(db.execute_sql("INSERT INTO person DEFAULT VALUES").lastrowid)
    person = Person.first_where("id = ? AND NOT forgotten", people.successor(group)) if group > 0 else None
    return person.id if person else None
