"""The one way to make a decision, and undo and redo for all of them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from peewee import JOIN, IntegrityError, fn

from webapp.database import db, listed
from webapp.errors import ConflictError, UserError
from webapp.library.core import settings
from webapp.library.core.changes import Changes, decided_rows, mentioned, replay
from webapp.models import Account, Change, Entry, Face, Person


@dataclass
class Actor:
    """Who is deciding, and on what view of the library. The web layer sets one for each request."""

    account_id: int | None = None
    page: str | None = None
    seen: int | None = None  # the clock when the page was drawn
    request: str | None = None
    decided: Entry | None = None  # filled in here: the entry that this request made


_actor: ContextVar[Actor] = ContextVar("actor")


def act_as(actor: Actor) -> None:
    _actor.set(actor)


def current_actor() -> Actor:
    return _actor.get(Actor())


class Decision(Changes):
    def __init__(self, label: str) -> None:
        super().__init__()
        self.label = label  # may be reworded inside the block, once the counts are known


@contextmanager
def decision(label: str) -> Iterator[Decision]:
    """One transaction and one history entry; none if nothing changed. It holds the write lock, so compute first."""
    actor, made = current_actor(), Decision(label)
    with db.atomic():
        yield made
        if not made.changed_anything:
            return
        _refuse_if_stale(actor, made)
        Entry.update(state="dropped").where(_own(actor), Entry.state == "undone").execute()
        entry = _add_entry(made.label, "done")
        for step in made.steps:
            step.entry = entry
            step.save()
    actor.decided = entry


def note_final(label: str) -> None:
    """An entry for something that cannot be undone."""
    _add_entry(label, "fixed")


def _add_entry(label: str, state: str) -> Entry:
    actor = current_actor()
    source = {"account": actor.account_id, "page": actor.page, "request": actor.request}
    return Entry.create(label=label, state=state, tick=clock() + 1, **source)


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
    unseen = (Entry.tick > actor.seen) & (fn.COALESCE(Entry.page, "") != (actor.page or ""))
    if other := _collision(made.steps, unseen):
        who = other.account.name if other.account else "Another window"
        raise ConflictError(f"Not saved. {who} changed this meanwhile ({other.label}). It now stands as shown.")


def _collision(steps: list[Change], among: Any) -> Entry | None:
    """The latest of some entries that decided on any row that these steps do."""
    theirs = list(Change.select(Change, Entry).join(Entry).where(among).order_by(Entry.tick.desc()))
    rows = decided_rows(steps) if theirs else set()
    return next((step.entry for step in theirs if not rows.isdisjoint(decided_rows([step]))), None)


def _refuse_if_built_upon(entry: Entry, steps: list[Change]) -> None:
    """Replaying must not pull the ground from under later work, even work on other columns."""
    others = fn.COALESCE(Entry.account, 0) != (entry.account_id or 0)
    turned = [row[0] for step in steps if "turn" in step.columns and step.before != step.after for row in step.before]
    covered = (row[0] for step in steps if step.table_name == "face" for row in step.before or step.after)
    # A face that came after its photo was turned would be left in the wrong frame.
    stranded = turned and Face.select().where(Face.photo.in_(turned), Face.id.not_in(listed(covered))).exists()
    if stranded or _collision(steps, (Entry.tick > entry.tick) & (Entry.state == "done") & others):
        raise ConflictError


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


def was_applied(request: str) -> bool:
    return bool(Entry.select().where(Entry.request == request).exists())


def latest(state: str) -> Entry | None:
    """The actor's entry that undo ("done") or redo ("undone") would take."""
    return Entry.select().where(_own(current_actor()), Entry.state == state).order_by(Entry.tick.desc()).get_or_none()


def undo() -> Entry:
    return _travel("done", "undone", "undo", given_up="fixed")


def redo() -> Entry:
    return _travel("undone", "done", "redo", given_up="dropped")


def _travel(state: str, new_state: str, verb: str, given_up: str) -> Entry:
    with db.atomic():
        entry = latest(state)
        if entry is None:
            raise UserError(f"There is nothing to {verb}.")
        steps = list(Change.select().where(Change.entry == entry).order_by(Change.id))
        try:
            _refuse_if_built_upon(entry, steps)
            with db.atomic():
                for step in reversed(steps) if state == "done" else steps:
                    replay(step, *((step.after, step.before) if state == "done" else (step.before, step.after)))
                _reopen_later_guesses(entry, steps)
        except (ConflictError, IntegrityError, sqlite3.IntegrityError):
            entry.state = given_up  # or it would stand in the way of every older entry
        else:
            entry.state, entry.tick = new_state, clock() + 1
            entry.page, entry.request = current_actor().page, current_actor().request
        entry.save()
    if entry.state == given_up:
        raise ConflictError(f"Cannot {verb} “{entry.label}”: it has been changed again since.")
    return entry


def entries(before: int | None, limit: int) -> list[Entry]:
    """Everyone's entries, newest first, starting below an id."""
    query = Entry.select(Entry, Account).join(Account, JOIN.LEFT_OUTER).order_by(Entry.id.desc()).limit(limit)
    return list(query.where(Entry.id < before) if before else query)
