"""Who a person is. Nothing else follows merges or looks up names.

A row outlives a merge, and the absorption of its group by another, so that links to it keep working. Such a row has
no faces. A person *exists* while they have a face in any photo, and is *listed* while one of those photos is shown.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import reduce
from typing import Any

from peewee import SQL, ModelSelect, chunked, fn

from webapp.database import db, listed
from webapp.errors import ConflictError
from webapp.library.catalog import highlights, visible
from webapp.library.core.names import name_key, search_key
from webapp.models import Face, OtherName, Person, Photo

COVER_CHOICE = 3  # faces
NAMES_AT_ONCE = 10_000  # SQLite limits a query's parameters
ORDERS = {"name": (Person.search_key, Person.face_count.desc(), Person.id), "newest": (Person.id.desc(),)}

_BRACKETS = '()"“”,'  # as in: Rosa "Rosie" Marsh (née Kowalski)
_SUCCESSOR = """
    WITH RECURSIVE chain(id, next) AS (
        SELECT NULL, ? UNION
        SELECT person.id, coalesce(merged_into_id, absorbed_by_id) FROM person JOIN chain ON person.id = next)
    SELECT id FROM chain WHERE next IS NULL"""
_PREDECESSORS = """
    WITH RECURSIVE chain(id) AS (
        SELECT ? UNION SELECT person.id FROM person JOIN chain ON chain.id IN (merged_into_id, absorbed_by_id))
    SELECT id FROM chain"""


def called(person: Person) -> str:
    """For a sentence."""
    return person.name or "an unnamed group"


def successor(person_id: int) -> int:
    """The id of who this is now, after any merges."""
    row = db.execute_sql(_SUCCESSOR, (min(person_id, visible.LARGEST_ID),)).fetchone()
    return int(row[0]) if row else person_id


def predecessors(person_id: int) -> set[int]:
    """This id, and all that lead to it."""
    return {row[0] for row in db.execute_sql(_PREDECESSORS, (person_id,))}


def current(person_id: int) -> Person:
    """Who this is now, if they may be seen."""
    return visible.one(visible.people(), successor(person_id))


def as_shown(person_id: int) -> Person:
    """`current`, for a decision that must not fall on the named person who has absorbed this group meanwhile."""
    if (person := current(person_id)).id != person_id and person.name:
        raise ConflictError(f"Not saved. This group has become part of {person.name} meanwhile.")
    return person


def picked(person_id: int) -> Person:
    """`current`, for the bearer of a name that the user typed: they count even if all their photos are excluded."""
    return Person.get_or_none(Person.id == successor(person_id), Person.name.is_null(False), exists()) or current(
        person_id
    )


def absorb(group_ids: Iterable[int], target: int) -> None:
    """Note that grouping has moved these groups' faces to another. Their guesses in hidden photos follow."""
    emptied = Person.select(Person.id).where(Person.id.in_(listed(group_ids)), Person.face_count == 0)
    emptied = emptied.where(Person.id != target, ~Person.has_decisions())
    if ids := list(emptied.where(~fn.EXISTS(Face.select().where(Face.person == Person.id))).scalars()):
        Face.update(guess=target, grouped=False).where(Face.guess.in_(listed(ids))).execute()
        Person.update(absorbed_by=target).where(Person.id.in_(listed(ids))).execute()


def exists() -> Any:
    """The condition on `Person`."""
    return (Person.face_count + 0 > 0) | fn.EXISTS(Face.select().where(Face.belongs_to(Person.id)))


def is_listed() -> Any:
    return (Person.face_count > 0) & visible.person_not_withheld()


def any_name(rule: Callable[[Any], Any]) -> Any:
    """The condition on `Person` that their name, or one of their other names, meets a rule."""
    return rule(Person) | Person.id.in_(OtherName.select(OtherName.person).where(rule(OtherName)))


def holding(text: str, pattern: str = "{}") -> Any:
    """`any_name` holds the text. With the pattern " {}" it must begin a word, and with " {} " be whole words."""

    def rule(named: Any) -> Any:
        words = reduce(lambda key, mark: fn.REPLACE(key, mark, ""), _BRACKETS, fn.PRINTF(" %s ", named.search_key))
        return fn.INSTR(words, pattern.format(search_key(text).translate(dict.fromkeys(map(ord, _BRACKETS))))) > 0

    return any_name(rule)


def bearers_by_key(keys: Collection[str]) -> dict[str, list[int]]:
    """For each `name_key`, everyone who has that name, or else has it among their other names."""
    found: dict[str, list[int]] = defaultdict(list)
    for named, query in ((Person, Person.select()), (OtherName, Person.select().join(OtherName))):
        pairs = query.select(named.name_key, Person.id).where(exists()).distinct().order_by(Person.id)
        for some in chunked(set(keys) - found.keys(), NAMES_AT_ONCE):
            for key, person in db.execute(pairs.where(named.name_key.in_(some))):
                found[key].append(person)
    return found


def bearers(name: str) -> ModelSelect[Person]:
    """`bearers_by_key` for one name, whatever its case or Unicode form."""
    key = name_key(name)
    return Person.select().where(Person.id.in_(listed(bearers_by_key([key])[key]))).order_by(Person.id)


def known_as(text: str, *, in_part: bool = False) -> list[int]:
    """Whom a search means: the name's bearers, or else without accents, or else `in_part`, as "Ann" for Ann Lee."""
    rules = [Person.name_key == name_key(text), any_name(lambda named: named.search_key == search_key(text))]
    rules += [holding(text, " {} ")] if in_part else []
    found = (list(findable().select(Person.id).where(rule).order_by(Person.id).scalars()) for rule in rules)
    return next(filter(None, found), [])


def findable() -> ModelSelect[Person]:
    """The people whose names a search knows."""
    return visible.people().where(Person.name_key.is_null(False), exists())


def by_id(person_ids: Iterable[int]) -> dict[int, Person]:
    return {person.id: person for person in Person.select().where(Person.id.in_(listed(person_ids)))}


def _largest_first() -> ModelSelect[Person]:
    return Person.select().where(is_listed()).order_by(Person.face_count.desc(), Person.id)


def named() -> ModelSelect[Person]:
    return _largest_first().where(Person.name.is_null(False), Person.hidden == 0)


def unnamed() -> ModelSelect[Person]:
    """The groups to ask about. Those whose name the tags suggest come first."""
    query = _largest_first().where(Person.name.is_null(), Person.hidden == 0, Person.id.not_in(_only_tiny_faces()))
    return query.order_by(Person.suggested_key.is_null(), Person.face_count.desc(), Person.id)


def in_the_background() -> ModelSelect[Person]:
    """The unnamed groups that have only tiny faces. A crowd makes many, and nobody is asked about them."""
    return _largest_first().where(Person.name.is_null(), Person.hidden == 0, Person.id.in_(_only_tiny_faces()))


def _only_tiny_faces() -> Any:
    group = Person.alias()
    tiny = Face.select(Face.group).join(group, on=Face.group == group.id).where(Face.tiny == SQL("1"))
    return tiny.where(group.suggested_key.is_null()).group_by(Face.group).having(fn.COUNT(1) == group.face_count)


def hidden() -> ModelSelect[Person]:
    return _largest_first().where(Person.hidden == 1)


def lone_faces() -> ModelSelect[Face]:
    query = Face.select().where(Face.group.is_null(), Face.live == 1, Face.shown == 1, Face.forgotten == 0)
    return query.order_by(Face.photo.desc(), Face.id.desc())


def arranged(listing: ModelSelect[Person], order: str, text: str) -> ModelSelect[Person]:
    """A list of people in one of the `ORDERS`, and only those whose name holds the text."""
    listing = listing.where(holding(text)) if text.strip() else listing
    return listing.order_by(*ORDERS[order]) if order in ORDERS else listing


def photo_counts(person_ids: Iterable[int]) -> dict[int, int]:
    """Fewer than their faces where somebody is in a photo twice, as in a mirror or a video."""
    query = Face.select(Face.group, fn.COUNT(Face.photo.distinct())).where(Face.group.in_(listed(person_ids)))
    return dict(db.execute(query.group_by(Face.group)))


def photos_by_year(person: Person) -> dict[int | None, int]:
    """None stands for the undated photos."""
    year, theirs = fn.SUBSTR(Photo.taken_at, 1, 4), Face.select(Face.photo).where(Face.group == person)
    query = Photo.select(year, fn.COUNT(1)).where(Photo.id.in_(theirs)).group_by(year).order_by(year)
    return {int(text) if text else None: count for text, count in db.execute(query)}


def video_count(person: Person) -> int:
    in_it = fn.EXISTS(Face.select().where(Face.group == person, Face.photo == Photo.id))
    return int(Photo.select().where(Photo.shown == 1, Photo.duration.is_null(False), in_it).count())


def cover_face(person: Person) -> Face | None:
    """The face that the user chose while it is still theirs, else a clear and well lit one.

    Guesses are judged beside the cover, so it is a confirmed face once there are a few to choose from.
    """
    theirs = Face.select().where(Face.group == person)
    if chosen := theirs.where(Face.id == person.cover_id).get_or_none():
        return chosen
    confirmed = Face.select().where(Face.person == person, Face.group + 0 == person.id)
    enough = confirmed.limit(COVER_CHOICE).count() == COVER_CHOICE
    return Face.get_or_none(Face.id == highlights.best_portrait(confirmed if enough else theirs))
