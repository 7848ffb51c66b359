"""The scan's last step: guessing a group for each new face. It writes guesses only."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from peewee import fn

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.faces import ALONE, Faces, Rules, content_order, members_of, spread_over
from facecore.grouping.neighbours import nearest
from facecore.grouping.regroup import group_faces
from facecore.grouping.scorer import PairScorer
from facecore.work import Progress, finish, relayed
from webapp.database import db, listed
from webapp.library.catalog import births, doubts, objections, people
from webapp.library.core import history
from webapp.library.core.store import Library, active_library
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
SETTLED = 200  # faces; a few new ones in a large library do not take such a group apart
HELD_FOR = 15 * 60  # seconds

_KEPT = """
    SELECT id FROM person WHERE name IS NOT NULL OR hidden OR forgotten OR cover_id IS NOT NULL OR born IS NOT NULL
    UNION SELECT person_id FROM face WHERE person_id IS NOT NULL
    UNION SELECT person_id FROM not_person UNION SELECT first_id FROM different UNION SELECT second_id FROM different"""
_GUESS = """
    UPDATE face SET guess_id = iif(person_id IS NULL AND NOT forgotten, :group, guess_id), grouped = described,
        guessed_at = iif(person_id IS NULL, (SELECT max(tick) FROM entry), guessed_at)
    WHERE id IN (SELECT value FROM json_each(:faces))"""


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
    # A face whose name is in doubt takes no part, so that it attracts no guesses.
    Face.update(grouped=True).where(Face.id.in_(doubts.doubted_faces()), Face.awaits == "grouping").execute()
    seen = _snapshot()
    total = int(seen.faces.new.sum())
    if not total:
        return
    work = group_faces(seen.faces, seen.rules, seen.scorer)
    groups = yield from relayed(work, lambda done: Progress(STEP, int(total * COMPUTING * done), total))
    for done in _save(seen, groups):
        yield Progress(STEP, round(total * (COMPUTING + (1 - COMPUTING) * done)), total)
    if total >= FACES_WORTH_CACHING:
        index.note_many_changes()


def is_large() -> bool:
    return stored.face_count() > LARGE_LIBRARY


def hold(group_ids: Iterable[int]) -> None:
    """Leave these groups as they are for a while, because someone is looking at them.

    The marks are files: a scan may run in another process, and showing a page must not wait for the database.
    """
    with suppress(OSError):
        _held_folder().mkdir(parents=True, exist_ok=True)
        for group in group_ids:
            (_held_folder() / str(group)).touch()


def _held_folder() -> Path:
    return active_library.get().cache / "held"


def _kept_groups() -> frozenset[int]:
    kept = {row[0] for row in db.execute_sql(_KEPT)}
    for mark in _held_folder().glob("[0-9]*"):
        with suppress(OSError, ValueError):
            if mark.stat().st_mtime > time.time() - HELD_FOR:
                kept.add(int(mark.name))
            else:
                mark.unlink()
    return frozenset(kept)


def _snapshot() -> _Snapshot:
    clock, refused = history.clock(), whole_numbers(NotPerson.select(NotPerson.face, NotPerson.person), 2)
    columns = Face.id, fn.COALESCE(Face.group, ALONE), Face.grouped, Face.person.is_null(False)
    usable = Face.select(*columns).where(
        Face.live + 0 == 1, Face.shown + 0 == 1, Face.forgotten + 0 == 0, Face.described == 1
    )
    usable, kept = usable.where(Face.id.not_in(doubts.doubted_faces())), _kept_groups()
    with vector_index(learning=True) as known:
        new = whole_numbers(Face.select(Face.id).where(Face.awaits == "grouping"), 1)[:, 0]
        if _is_few(len(new), len(known.face_ids)):
            near, settled = _neighbourhood(known, new, refused[np.isin(refused[:, 0], new), 1])
            usable, kept = usable.where(Face.id.in_(listed(near))), kept | settled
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
    rules = Rules(kept, refusals, born, taken_before(faces.photos) if born else None)
    return _Snapshot(face_ids, faces, rules, known.scorer, clock, known.last_embedding)


def _is_few(new: int, everyone: int) -> bool:
    """Whether to group only around the new faces. All are grouped each time that the library has grown by a tenth."""
    before, after = np.log([max(everyone - new, 1), max(everyone, 1)]) // np.log(stored.GROWTH)
    return everyone > LARGE_LIBRARY and new < SMALL_SHARE * everyone and before == after


def _neighbourhood(known: VectorIndex, new: Ints, corrected: Ints) -> tuple[Ints, set[int]]:
    """The ids of the faces that the new ones could join or move and of their company, and the groups that must stay."""
    rows = known.rows_of(new)
    rows, prototypes, lone = rows[rows >= 0], known.prototypes(), np.flatnonzero(known.groups == ALONE)
    asking = known.embeddings[rows]
    near = prototypes.owners[finish(nearest(asking, prototypes.summaries.centres, NEAR_GROUPS))[1]]
    alone = lone[finish(nearest(asking, known.embeddings[lone], NEAR_FACES))[1]]
    groups = {*near.tolist(), *known.groups[rows].tolist(), *corrected.tolist()} & set(known.members)
    sampled = np.concatenate([rows, alone, *(spread_over(known.members[group], SETTLED) for group in groups)])
    company = np.isin(known.photos, known.photos[sampled], kind="table") & (known.groups > 0)
    rows = np.concatenate([sampled, np.flatnonzero(company), *(known.members[group] for group in groups)])
    loose = {group for group in groups if len(known.members[group]) < SETTLED}
    return np.unique(known.face_ids[rows]), set(np.unique(known.groups[company]).tolist()) - loose


def taken_before(photos: Ints) -> Floats:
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
    everyone, moves = np.concatenate(list(batch.values())), []
    passed_over = _changed_since(seen, everyone)
    for group, members in batch.items():
        if len(members := members[~passed_over[members]]):
            target = _target(group)
            db.execute_sql(_GUESS, {"group": target, "faces": listed(seen.face_ids[members]).params[0]})
            moves.append((set(seen.faces.groups[members].tolist()) - seen.rules.kept - {ALONE, target}, target))
    # The user may have ruled some of these guesses out meanwhile.
    wrong = objections.ruled_out(Face.guess)
    if history.clock() != seen.clock:
        wrong |= objections.beside(Face.guess, confirmed=True)
    guessed = Face.id.in_(listed(seen.face_ids[everyone])) & Face.person.is_null() & (Face.guess + 0 > 0)
    Face.update(guess=None, grouped=history.clock() == seen.clock).where(guessed, wrong).execute()
    for sources, target in moves:
        if target and sources:
            people.absorb(sources, target)


def _changed_since(seen: _Snapshot, members: Ints) -> Bools:
    """Faces for which the result no longer holds, as the user was at work while it was computed."""
    described = db.execute_sql("SELECT face_id FROM embedding WHERE id > ?", (seen.last_embedding,))
    changed = np.isin(seen.face_ids, [row[0] for row in described])
    changed |= np.isin(seen.faces.groups, list(_kept_groups() - seen.rules.kept)) & ~seen.faces.new
    if history.clock() != seen.clock:
        now = dict(db.execute(Face.select(Face.id, Face.group).where(Face.id.in_(listed(seen.face_ids[members])))))
        changed[members] |= [now.get(face) or ALONE for face in seen.face_ids[members].tolist()] != seen.faces.groups[
            members
        ]
    return changed


def _target(group: int) -> int | None:
    """The person that a computed group now stands for."""
    if group < ALONE:
        return int(db.execute_sql("INSERT INTO person DEFAULT VALUES").lastrowid)
    person = Person.first_where("id = ? AND NOT forgotten", people.successor(group)) if group > 0 else None
    return person.id if person else None
