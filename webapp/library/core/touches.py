"""The index of the rows that each history entry touched. It finds conflicts without reading the entries' steps."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any

from peewee import ModelSelect

from webapp.database import Table, db, listed
from webapp.library.core.changes import decided_rows, mentioned
from webapp.models import Change, Entry, Face, Person, Photo, Touch

IN_FORCE = ("done", "fixed")


class Role(IntEnum):
    MENTIONED = 0  # referred to, as the person whom a face was given to, or the photo that the face is in
    HELD = 1  # unchanged, but relied on, as the faces of a completed photo are
    DECIDED = 2
    INTRODUCED = 3  # added or first named, so that even a later mention depends on it


_ADD = "INSERT INTO touch VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET role = max(role, excluded.role)"


def _introduces(step: Change, row: list[Any]) -> bool:
    if step.table_name != "person" or "name" not in step.columns or not step.after:
        return False
    place = step.columns.index("name") + 1
    return row[place] is None and step.after[0][place] is not None


def _roles(step: Change) -> Iterator[tuple[str, int, Role]]:
    table = step.table_name
    for model in (Photo, Face, Person):
        if model._meta.table_name != table or model is Person:
            yield from ((model._meta.table_name, row_id, Role.MENTIONED) for row_id in mentioned(step, model))
    if step.before == step.after:
        # A photo is held only for its frame, which the check on turns looks after.
        yield from ((table, row[0], Role.MENTIONED if table == "photo" else Role.HELD) for row in step.before)
    elif decided_rows([step]):
        for row in step.before or step.after:
            yield table, row[0], Role.INTRODUCED if not step.before or _introduces(step, row) else Role.DECIDED


def record(entry: Entry, steps: Iterable[Change]) -> None:
    roles: dict[tuple[str, int], int] = {}
    for step in steps:
        for table, row_id, role in _roles(step):
            roles[table, row_id] = max(role.value, roles.get((table, row_id), 0))
    faces = listed(row_id for table, row_id in roles if table == "face")
    for (photo_id,) in db.execute_sql(f"SELECT DISTINCT photo_id FROM face WHERE id IN {faces.sql}", faces.params):
        roles.setdefault(("photo", photo_id), Role.MENTIONED.value)
    db.cursor().executemany(_ADD, ((entry.id, *row, role) for row, role in sorted(roles.items())))


def rows(
    entries: Iterable[Entry], model: type[Table], least: Role = Role.MENTIONED, *, limit: int
) -> dict[int, list[int]]:
    """By entry id, the ids of the first rows of one table that each entry touched."""
    ids = listed(entry.id for entry in entries)
    query = f"""SELECT value, (SELECT json_group_array(row_id) FROM (
        SELECT row_id FROM touch WHERE entry_id = value AND table_name = ? AND role >= ? LIMIT ?)) FROM {ids.sql}"""
    found = db.execute_sql(query, (model._meta.table_name, least.value, limit, *ids.params))
    return {entry_id: json.loads(row_ids) for entry_id, row_ids in found}


def entries_about(model: type[Table], ids: Iterable[int], least: Role = Role.MENTIONED) -> ModelSelect[Touch]:
    """A query for the ids of the entries that touched these rows."""
    about = (Touch.table_name == model._meta.table_name) & Touch.row_id.in_(listed(ids))
    return Touch.select(Touch.entry).where(about, Touch.role >= least.value)


def unseen_decision(steps: Iterable[Change], seen: int, page: str | None) -> Entry | None:
    """The latest entry that another page has made, undone or redone since `seen` on a row that these steps decide."""
    decided = decided_rows(steps)
    found: list[Entry] = []
    for table in {table for table, _ in decided}:
        ids = listed(row_id for its_table, row_id in decided if its_table == table)
        query = f"""
            SELECT entry.* FROM touch CROSS JOIN entry ON entry.id = entry_id
            WHERE table_name = ? AND row_id IN {ids.sql} AND role >= {Role.DECIDED.value}
                AND tick > ? AND coalesce(page, '') != ? ORDER BY tick DESC LIMIT 1"""
        found += Entry.raw(query, table, *ids.params, seen, page or "")
    return max(found, key=lambda entry: entry.tick, default=None)


def dependent(
    entry: Entry, *, only_others: bool = False, most_rows: int = -1, since: int | None = None
) -> Entry | None:
    """The latest entry in force that came after this one and builds on it.

    With `only_others`, entries of the same account do not count. With `most_rows`, a large entry is only sampled.
    With `since`, a reading of the clock, only the entries after that count, which is quick however large this one is.
    """
    mine = f"(SELECT * FROM touch WHERE entry_id = :id AND role >= {Role.DECIDED.value} LIMIT :most) AS mine"
    joined = f"{mine} CROSS JOIN touch AS theirs CROSS JOIN entry AS later"
    if since is not None:
        joined = "entry AS later CROSS JOIN touch AS theirs CROSS JOIN touch AS mine"
    query = f"""
        SELECT later.id FROM {joined}
        WHERE mine.entry_id = :id AND mine.role >= {Role.DECIDED.value} AND later.id = theirs.entry_id
            AND (theirs.table_name, theirs.row_id) = (mine.table_name, mine.row_id)
            AND theirs.role >= iif(mine.role = {Role.INTRODUCED.value}, {Role.MENTIONED.value}, {Role.HELD.value})
            AND (later.tick > :tick OR later.id > :id) AND later.tick > :since AND later.state IN {IN_FORCE}
            AND (:all OR later.account_id IS NOT :account)
        ORDER BY later.tick DESC LIMIT 1"""
    values = {
        "id": entry.id,
        "tick": entry.tick,
        "account": entry.account_id,
        "all": not only_others,
        "most": most_rows,
        "since": since or 0,
    }
    row = db.cursor().execute(query, values).fetchone()
    return Entry.get_by_id(row[0]) if row else None
