"""The scan's last step: guessing a group for each new face. It writes guesses only."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from peewee import fn

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.faces import ALONE, Faces, Rules, content_order, members_of
from facecore.grouping.neighbours import nearest
from facecore.grouping.regroup import group_faces
from facecore.grouping.scorer import PairScorer
from facecore.work import Progress, finish
from webapp.database import db, listed
from webapp.library.catalog import births, people
from webapp.library.core import history
from webapp.library.core.store import Library
from webapp.library.identities import index, stored
from webapp.library.identities.index import VectorIndex, vector_index
from webapp.library.identities.stored import whole_numbers
from webapp.models import Face, NotPerson, Person, Photo

STEP = "Grouping faces"
COMPUTING = 0.85  # of the time; the rest is saving
FACES_PER_COMMIT = 4000
LARGE_LIBRARY, SMALL_SHARE = 10_000, 0.02  # faces; a few new ones are compared only with their neighbourhood
FACES_WORTH_CACHING = 50  # fewer are quicker to catch up with than the index is to write
NEAR_GROUPS, NEAR_FACES = 4, 10

_KEPT = """
    SELECT id FROM person WHERE name IS NOT NULL OR hidden OR forgotten OR cover_id IS NOT NULL OR born IS NOT NULL
    UNION SELECT person_id FROM face WHERE person_id IS NOT NULL
    UNION SELECT person_id FROM not_person UNION SELECT first_id FROM different UNION SELECT second_id FROM different"""
_GUESS = """
    UPDATE face SET guess_id = :group, guessed_at = (SELECT max(tick) FROM entry)
    WHERE id IN (SELECT value FROM json_each(:faces))
    AND person_id IS NULL AND NOT forgotten
    AND NOT EXISTS (SELECT 1 FROM not_person WHERE face_id = face.id AND person_id = :group)
    AND (spans IS NOT NULL OR NOT EXISTS (
        SELECT 1 FROM face AS other WHERE other.photo_id = face.photo_id AND +other.person_id = :group))"""


@dataclass(frozen=True)
class _Snapshot:
    face_ids: Ints
    faces: Faces
    rules: Rules
    scorer: PairScorer
    clock: int
    last_embedding: int


def group_new_faces(library: Library) -> Iterator[Progress]:
    """Place the faces that await grouping. Stopped early, it leaves the rest waiting."""
    seen = _snapshot()
    total = int(seen.faces.new.sum())
    if not total:
        return
    work = group_faces(seen.faces, seen.rules, seen.scorer)
    try:
        while True:
            yield Progress(STEP, int(total * COMPUTING * next(work)), total)
    except StopIteration as end:
        groups = end.value
    for done in _save(seen, groups):
        yield Progress(STEP, round(total * (COMPUTING + (1 - COMPUTING) * done)), total)
    if total >= FACES_WORTH_CACHING:
        index.note_many_changes()


def is_large() -> bool:
    return stored.face_count() > LARGE_LIBRARY


def _kept_groups() -> frozenset[int]:
    return frozenset(row[0] for row in db.execute_sql(_KEPT))


def _snapshot() -> _Snapshot:
    clock, refused = history.clock(), whole_numbers(NotPerson.select(NotPerson.face, NotPerson.person), 2)
    columns = Face.id, fn.COALESCE(Face.group, ALONE), Face.grouped, Face.person.is_null(False)
    usable = Face.select(*columns).where(
        Face.live + 0 == 1, Face.shown + 0 == 1, Face.forgotten + 0 == 0, Face.described == 1
    )
    with vector_index(learning=True) as known:
        new = whole_numbers(Face.select(Face.id).where(Face.awaits == "grouping"), 1)[:, 0]
        if len(known.face_ids) > LARGE_LIBRARY and len(new) < SMALL_SHARE * len(known.face_ids):
            corrected = refused[np.isin(refused[:, 0], new), 1]
            usable = usable.where(Face.id.in_(listed(_neighbourhood(known, new, corrected))))
        found = whole_numbers(usable, 4)
        found = found[known.rows_of(found[:, 0]) >= 0]
        rows = known.rows_of(found[:, 0])
        order = content_order(known.embeddings[rows, :3])
        (face_ids, groups, grouped, decided), rows = found[order].T, rows[order]
        described = known.embeddings[rows], known.traits[rows], known.photos[rows]
        faces = Faces(*described, groups, grouped == 0, decided == 1, stored.spans_of(face_ids))
    place = {int(face_ids[row]): int(row) for row in np.flatnonzero(np.isin(face_ids, refused[:, 0]))}
    refusals = frozenset((place[face], person) for face, person in refused.tolist() if face in place)
    born = {person.id: births.as_year(str(person.born)) for person in Person.select().where(Person.born.is_null(False))}
    rules = Rules(_kept_groups(), refusals, born, _taken_before(faces.photos) if born else None)
    return _Snapshot(face_ids, faces, rules, known.scorer, clock, known.last_embedding)


def _neighbourhood(known: VectorIndex, new: Ints, corrected: Ints) -> Ints:
    """The ids of the new faces, and of all faces of the groups and lone faces that those could join or move."""
    rows = known.rows_of(new)
    rows, prototypes, lone = rows[rows >= 0], known.prototypes(), np.flatnonzero(known.groups == ALONE)
    asking = known.embeddings[rows]
    near = prototypes.owners[finish(nearest(asking, prototypes.summaries.centres, NEAR_GROUPS))[1]]
    alone = lone[finish(nearest(asking, known.embeddings[lone], NEAR_FACES))[1]]
    groups = {*near.tolist(), *known.groups[rows].tolist(), *corrected.tolist()} & set(known.members)
    return np.unique(known.face_ids[np.concatenate([rows, alone, *(known.members[group] for group in groups)])])


def _taken_before(photos: Ints) -> Floats:
    """The year, with its fraction, of the last day on which each photo may have been taken; NaN if it is undated."""
    days = Photo.select(Photo.id, births.last_day()).where(
        Photo.id.in_(listed(np.unique(photos))), Photo.taken_at.is_null(False)
    )
    years = np.full(photos.max(initial=0) + 1, np.nan)
    for photo, day in db.execute(days):
        years[photo] = births.as_year(day)
    return years[photos]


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
        Face.update(guess=None).where(Face.id.in_(ids), births.impossible_guesses()).execute()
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
