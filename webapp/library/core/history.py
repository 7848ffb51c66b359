"""The one way to make a decision, and undo and redo for all of them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from peewee import IntegrityError, fn

from facecore.geometry import same_face
from webapp.database import db, listed
from webapp.errors import ConflictError, UserError
from webapp.library.core import settings, touches
from webapp.library.core.changes import Changes, mentioned, replay
from webapp.library.core.touches import Role
from webapp.models import Change, Entry, Face, Person, Photo

ROWS_AT_A_TIME = 1500  # that undo and redo replay before they let others write


@dataclass
class Actor:
    """Who is deciding, and on what view of the library. The web layer sets one for each request."""

    account_id: int | None = None
    page: str | None = None
    seen: int | None = None  # the clock when the page was drawn
    request: str | None = None
    sees_hidden: bool = True  # a viewer does not; see `catalog/visible.py`
    decided: Entry | None = None  # filled in here: the entry that this request made


_actor: ContextVar[Actor] = ContextVar("actor")


def act_as(actor: Actor) -> None:
    _actor.set(actor)


@contextmanager
def as_nobody() -> Iterator[None]:
    """For work that is the library's own, such as the scan, whoever's request happens to advance it."""
    token = _actor.set(Actor())
    try:
        yield
    finally:
        _actor.reset(token)


def current_actor() -> Actor:
    return _actor.get(Actor())


class Decision(Changes):
    def __init__(self, label: str) -> None:
        super().__init__()
        self.label = label  # may be reworded inside the block, once the counts are known
        self.entry: Entry | None = None


@contextmanager
def decision(label: str, *, continues: int | None = None) -> Iterator[Decision]:
    """One transaction and one history entry; none if nothing changed. It holds the write lock, so compute first.

    With `continues`, the id of an entry, the changes join that entry, and one undo takes them all back. The entry
    that was made or continued is the decision's `entry` after the block.
    """
    actor, made = current_actor(), Decision(label)
    with db.atomic():
        yield made
        if not made.changed_anything:
            return
        _refuse_if_stale(actor, made)
        Entry.update(state="dropped").where(_own(actor), Entry.state == "undone").execute()
        entry = _continue_entry(continues, made.label) if continues else _add_entry(made.label, "done")
        for step in made.steps:
            step.entry, step.part = entry, entry.tick
            step.save()
        touches.record(entry, made.steps)
    actor.decided = made.entry = entry


def _continue_entry(entry_id: int, label: str) -> Entry:
    entry = Entry.get_or_none(Entry.id == entry_id, Entry.state == "done", Entry.parts_undone == 0)
    if entry is None:
        raise ConflictError("Stopped, because what had been done so far was undone meanwhile.")
    entry.label, entry.tick, entry.request = label, clock() + 1, current_actor().request
    entry.save()
    return entry


def run_on(face: Face, label: str) -> int | None:
    """The id of this page's last entry, if it has this label and is the latest about this face. See `continues`."""
    entry = latest("done")
    if entry is None or (entry.label, entry.page) != (label, current_actor().page):
        return None
    is_about_it = touches.rows([entry], Face, Role.DECIDED, limit=2)[entry.id] == [face.id]
    return entry.id if is_about_it and not touches.dependent(entry) else None


def note_final(label: str) -> None:
    """An entry for something that cannot be undone."""
    _add_entry(label, "fixed")


def _add_entry(label: str, state: str) -> Entry:
    actor = current_actor()
    source = {"account": actor.account_id, "page": actor.page, "request": actor.request}
    return Entry.create(label=label, state=state, tick=clock() + 1, last_face=_last_face(), **source)


def _last_face() -> int:
    return int(db.execute_sql("SELECT total(seq) FROM sqlite_sequence WHERE name = 'face'").fetchone()[0])


def clock() -> int:
    """Rises with every decision, undo and redo."""
    return int(Entry.select(fn.MAX(Entry.tick)).scalar() or 0)


def _own(actor: Actor) -> Any:
    return Entry.account.is_null() if actor.account_id is None else Entry.account == actor.account_id


def _refuse_if_stale(actor: Actor, made: Decision) -> None:
    if actor.seen is None:
        return
    if actor.seen < settings.get(settings.RESTORED_AT, 0):
        raise ConflictError("Not saved. A backup was restored meanwhile. The library now stands as shown.")
    if actor.seen < clock() and (other := touches.unseen_decision(made.steps, actor.seen, actor.page)):
        who = other.account.name if other.account else "Another window"
        raise ConflictError(f"Not saved. {who} changed this meanwhile ({other.label}). It now stands as shown.")


def _refuse_if_turned_since(steps: list[Change]) -> None:
    """A face that came after its photo was turned would be left in the wrong frame."""
    turned = [row[0] for step in steps if "turn" in step.columns and step.before != step.after for row in step.before]
    covered = (row[0] for step in steps if step.table_name == "face" for row in step.before or step.after)
    if turned and Face.select().where(Face.photo.in_(turned), Face.id.not_in(listed(covered))).exists():
        raise ConflictError


def _faces_made(steps: list[Change], *, forwards: bool) -> list[int]:
    """The ids of the faces that playing these steps adds."""
    adding = (step for step in steps if step.table_name == "face" and not (step.before if forwards else step.after))
    return [row[0] for step in adding for row in step.before or step.after]


def _detect_again(faces: Any) -> None:
    Photo.update(redetect=True).where(Photo.id.in_(Face.select(Face.photo).where(faces)), Photo.complete == 0).execute()


def _drop_doubles(entry: Entry, restored: list[int]) -> None:
    """A scan may have found these faces again meanwhile. Its boxes give way, unless someone has used them."""
    is_back, is_newer = Face.id.in_(listed(restored)), Face.id + 0 > max([entry.last_face, *restored])
    newer = Face.select().where(is_newer, Face.photo.in_(Face.select(Face.photo).where(is_back)))
    back = defaultdict(list)
    for face in Face.select().where(is_back, Face.photo.in_(newer.select(Face.photo))):
        back[face.photo_id, face.moment].append(face.box)
    beside = ((face, np.reshape(back[face.photo_id, face.moment], (-1, 4))) for face in newer)
    doubles = [face.id for face, boxes in beside if same_face(np.array([face.box]), boxes).any()]
    used = Entry.select().where(Entry.id.in_(touches.entries_about(Face, doubles)), Entry.state.in_(touches.IN_FORCE))
    if used.exists() or Face.select().where(Face.id.in_(listed(doubles)), Face.has_decisions()).exists():
        raise ConflictError
    _detect_again(Face.id.in_(listed(doubles)))
    Face.delete().where(Face.id.in_(listed(doubles))).execute()


def _reopen_later_guesses(entry: Entry, steps: list[Change]) -> None:
    """Grouping has built on who was who since this entry took effect, so those faces are grouped again."""
    if all({"person_id", "merged_into_id"}.isdisjoint(step.columns) for step in steps):
        return
    people = listed(person for step in steps for person in mentioned(step, Person))
    merged = Person.select(Person.id).where(Person.id.in_(people), Person.merged_into.is_null(False))
    if Face.select().where(Face.person.in_(merged)).exists():
        raise ConflictError
    outdated = (Face.guessed_at >= entry.tick) | Face.guess.in_(merged)
    Face.update(guess=None, guessed_at=None, grouped=False).where(Face.guess.in_(people), outdated).execute()


def entry_of(request: str) -> Entry | None:
    """The entry that a request has already made, undone or redone."""
    return Entry.get_or_none(Entry.request == request)


def latest(state: str) -> Entry | None:
    """The actor's entry that undo ("done") or redo ("undone") would take."""
    return Entry.select().where(_own(current_actor()), Entry.state == state).order_by(Entry.tick.desc()).get_or_none()


def undo(entry_id: int | None = None) -> Entry:
    """Undo an entry, by default the actor's last, unless a later one depends on it."""
    return _travel(entry_id, forwards=False)


def redo(entry_id: int | None = None) -> Entry:
    """Redo an entry, by default the actor's last undone one. Each account's are redone in order."""
    return _travel(entry_id, forwards=True)


def can_be_undone(entry: Entry) -> bool:
    """Whether it is worth trying: what stood in the way of a "fixed" entry may have been undone since."""
    return entry.state == "done" or (entry.state == "fixed" and Change.select().where(Change.entry == entry).exists())


def can_be_redone(entry: Entry) -> bool:
    later = Entry.select().where(_own(Actor(entry.account_id)), Entry.state == "undone", Entry.tick > entry.tick)
    return entry.state == "undone" and not later.exists()


def _travel(entry_id: int | None, *, forwards: bool) -> Entry:
    verb = "redo" if forwards else "undo"
    entry = Entry.get_or_none(Entry.id == entry_id) if entry_id else latest("undone" if forwards else "done")
    if entry is None:
        raise UserError(f"There is nothing to {verb}.")
    if not (can_be_redone if forwards else can_be_undone)(entry):
        raise ConflictError(f"“{entry.label}” cannot be {verb}ne now.")
    parts = list(Change.select(Change.part).where(Change.entry == entry).distinct().order_by(Change.part).scalars())
    start = in_force = 0 if forwards else len(parts) - entry.parts_undone
    goal = len(parts) if forwards else 0
    # Redoing in order puts an account's earlier entries back first, and those are no obstacle.
    checked, later = clock(), touches.dependent(entry, only_others=forwards)
    while not later:
        with _holding(entry):
            later, checked = touches.dependent(entry, only_others=forwards, since=checked), clock()
            if later or (reached := _replay(entry, parts, in_force, goal)) is None:
                break
            if (in_force := reached) == goal:
                entry.state, entry.parts_undone, entry.tick = "done" if forwards else "undone", 0, checked + 1
                entry.page, entry.request, entry.last_face = current_actor().page, current_actor().request, _last_face()
                return entry
    # Something stands in the way. Take back what was replayed so far, so that the entry stays whole.
    while True:
        with _holding(entry):
            if in_force == start or (reached := _replay(entry, parts, in_force, start)) is None:
                if in_force == start and (forwards or not entry_id):  # or it would block every older entry
                    entry.state, entry.parts_undone = ("dropped", 0) if forwards else ("fixed", entry.parts_undone)
                break
            in_force = reached
    reason = f", by “{later.label}”" if later else ""
    left = "" if in_force == start else " Only a part of it is now in force."
    raise ConflictError(f"Cannot {verb} “{entry.label}”: it has been changed again since{reason}.{left}")


@contextmanager
def _holding(entry: Entry) -> Iterator[None]:
    """A transaction that saves the entry at its end, provided that nobody else has undone or redone it meanwhile."""
    with db.atomic():
        stored = Entry.get_by_id(entry.id)
        if (stored.state, stored.parts_undone, stored.tick) != (entry.state, entry.parts_undone, entry.tick):
            raise ConflictError(f"“{entry.label}” has just been changed in another window.")
        yield
        entry.save()


def _replay(entry: Entry, parts: list[int], in_force: int, goal: int) -> int | None:
    """Replay a few of the entry's parts towards the goal, and return how many are then in force.

    None, and nothing changed, if the rows are no longer as the entry left or found them.
    """
    steps: list[Change] = []
    forwards, rows = goal > in_force, 0
    while in_force != goal and rows < ROWS_AT_A_TIME:
        number = parts[in_force if forwards else in_force - 1]
        part = Change.select().where(Change.entry == entry, Change.part == number)
        steps += (more := list(part.order_by(Change.id if forwards else Change.id.desc())))
        in_force, rows = in_force + (1 if forwards else -1), rows + sum(len(one.before or one.after) for one in more)
    try:
        with db.atomic():
            _refuse_if_turned_since(steps)
            going = _faces_made(steps, forwards=not forwards)
            _detect_again(Face.id.in_(listed(going)) & Face.detection.is_null(False))
            for step in steps:
                replay(step, *((step.before, step.after) if forwards else (step.after, step.before)))
            _drop_doubles(entry, _faces_made(steps, forwards=forwards))
            _reopen_later_guesses(entry, steps)
    except (ConflictError, IntegrityError, sqlite3.IntegrityError):
        return None
    entry.state, entry.parts_undone = "done", len(parts) - in_force  # so a killed undo goes on with the next one
    return in_force
