"""Suggestions: names that somebody half remembers, a relative sent in, or another recogniser predicted.

A suggestion is shown as doubtful and asked about. It is never exported as a fact, and grouping does not read it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from peewee import SQL, ModelSelect, fn

from webapp.database import db, listed
from webapp.library.catalog import objections, people, visible
from webapp.library.core.changes import Changes
from webapp.library.core.history import current_actor
from webapp.library.core.names import clean_name, name_columns, search_key
from webapp.models import Account, Face, OtherName, Person, Suggestion


class Suggested(NamedTuple):
    face_id: int
    name: str
    score: float | None = None
    person_id: int | None = None  # to tell namesakes apart


def own_source() -> str:
    """The source of what the present user suggests."""
    return str(Account.select(Account.name).where(Account.id == current_actor().account_id).scalar() or "You")


def add(made: Changes, suggested: Iterable[Suggested], source: str) -> int:
    """Returns how many are new. They replace what this source said of these faces before, unless that was answered."""
    source, rows, spelt = clean_name(source), {}, [(one, name_columns(one.name)) for one in suggested]
    bearers = people.bearers_by_key([columns["name_key"] for _, columns in spelt])
    sole = {key: ids[0] for key, ids in bearers.items() if len(ids) == 1}
    for (face, _, score, chosen), columns in spelt:
        person = chosen or sole.get(columns["name_key"])
        rows[face, columns["name_key"]] = {"face": face, "person": person, "source": source, "score": score, **columns}
    earlier = Suggestion.select().where(
        Suggestion.face.in_(listed(face for face, _ in rows)), Suggestion.source == source
    )
    outdated = [old.id for old in earlier if not rows.pop((old.face_id, old.name_key), None) and not old.answered]
    made.delete(Suggestion, Suggestion.id.in_(listed(outdated)))
    decided = dict(db.execute(Face.select(Face.id, Face.person).where(Face.id.in_(listed(face for face, _ in rows)))))
    for row in rows.values():  # or each page would pass over a whole data set's right predictions again
        row["answered"] = bool(row["person"] and row["person"] == decided.get(row["face"]))
    return len(made.insert_many(Suggestion, rows.values()))


def close(made: Changes, face_ids: Iterable[int]) -> None:
    """The user has seen what is suggested for these faces, and has decided."""
    made.update(Suggestion, Suggestion.face.in_(listed(face_ids)), answered=True)


def _meant() -> Any:
    """Whom a `Suggestion` means: the name may have been given to someone only since."""
    who = Person.alias()
    bearer = who.select(who.id).where(who.name_key == Suggestion.name_key).order_by(who.face_count.desc())
    also = OtherName.select(OtherName.person).where(OtherName.name_key == Suggestion.name_key)
    return fn.COALESCE(Suggestion.person, bearer.limit(1), also.limit(1), 0)


def waiting() -> ModelSelect[Suggestion]:
    """The open suggestions: what people said, and then the highest scores. Those about hidden people are left out."""
    who, meant = Person.alias(), _meant()
    hidden = who.select(who.id).where(who.id == meant, who.hidden == 1)
    usable = Face.select(Face.id).where(Face.id == Suggestion.face, visible.face_on_show())
    is_open = usable.where(fn.COALESCE(Face.person, -1) != meant, ~objections.refused(meant), ~fn.EXISTS(hidden))
    query = Suggestion.select().where(~Suggestion.answered, fn.EXISTS(is_open))
    return query.order_by(fn.COALESCE(Suggestion.score, SQL("2")).desc(), Suggestion.id)


def of_faces(face_ids: Iterable[int]) -> dict[int, list[Suggestion]]:
    """The open suggestions of each face that has any."""
    return _by(Face.id, face_ids)


def of_groups(group_ids: Iterable[int]) -> dict[int, list[Suggestion]]:
    return _by(Face.group, group_ids)


def _by(column: Any, ids: Iterable[int]) -> dict[int, list[Suggestion]]:
    owners, found = dict(db.execute(Face.select(Face.id, column).where(column.in_(listed(ids))))), defaultdict(list)
    for suggestion in waiting().where(Suggestion.face.in_(listed(owners))):
        found[owners[suggestion.face_id]].append(suggestion)
    return dict(found)


def photos_of(name: str) -> Any:
    """A query for the ids of the photos in which this name is suggested, for a face or for its unnamed group."""
    meant = Person.select(Person.id).where(people.holding(name, " {} "))
    spelt = fn.INSTR(fn.PRINTF(" %s ", Suggestion.search_key), f" {search_key(name)} " if name else " ") > 0
    faces = listed(waiting().where(spelt | Suggestion.person.in_(meant)).select(Suggestion.face).scalars())
    groups = Face.select(Face.group).join(Person, on=Face.group).where(Face.id.in_(faces), Person.name.is_null())
    return Face.select(Face.photo).where(Face.id.in_(faces) | Face.group.in_(groups))
