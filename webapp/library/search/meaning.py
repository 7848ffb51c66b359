"""What a query asks of a photo."""

import difflib
import operator
import os
from dataclasses import dataclass, field
from functools import reduce
from pathlib import PurePath
from typing import Any

from peewee import fn

from webapp.database import db, listed
from webapp.errors import NotFoundError
from webapp.library.catalog import people
from webapp.library.core.names import search_key
from webapp.library.search import ranges
from webapp.library.search.grammar import LONGEST_QUERY, Branch, Term, Tree, parse, quoted
from webapp.models import Directory, Face, File, Folder, Person, Photo
from webapp.words import readable


@dataclass(frozen=True)
class Search:
    where: Any  # a condition on Photo
    people: list[int] = field(default_factory=list)  # whom it asks for, not counting those it rules out


def understand(query: str) -> Search:
    """An empty query matches every photo. Raises `QueryError`."""
    query = query.encode(errors="replace").decode()
    if not query.strip():
        return Search(True)
    # "Tom and Jerry" may be somebody's name.
    whole = people.known_as(query) if len(query) <= LONGEST_QUERY else []
    return _showing(whole) if whole else _evaluate(parse(query))


def condition(query: str) -> Any:
    return understand(query).where


def term_for(person: Person) -> str:
    """The query that finds this person and no namesake."""
    return quoted(person.name) if person.name and people.known_as(person.name) == [person.id] else f"person:{person.id}"


def _evaluate(tree: Tree) -> Search:
    if isinstance(tree, Term):
        return _meaning(tree)
    parts = [_evaluate(part) for part in tree.parts]
    if tree.operator == "not":
        return Search(~parts[0].where)
    found = _joined(operator.or_ if tree.operator == "or" else operator.and_, parts)
    return _nobody_else(tree, found) if tree.operator == "only" else found


def _joined(join: Any, parts: list[Search]) -> Search:
    asked_for = [person for part in parts for person in part.people]
    # Halving keeps the SQL's brackets shallow.
    conditions = [part.where for part in parts]
    while len(conditions) > 1:
        conditions = [reduce(join, conditions[index : index + 2]) for index in range(0, len(conditions), 2)]
    return Search(conditions[0], list(dict.fromkeys(asked_for)))


def _nobody_else(branch: Branch, found: Search) -> Search:
    if not found.people:
        raise branch.marker.error("“only” needs a name to go with it.")
    theirs = Face.select(fn.COUNT(1)).where(Face.photo == Photo.id, (Face.group + 0).in_(listed(found.people)))
    return Search(found.where & (Photo.face_count == theirs), found.people)


def _meaning(term: Term) -> Search:
    match term.kind:
        case "words" | "quoted":
            return _joined(operator.and_, [_showing(bearers) for bearers in _people_in(term)])
        case "person":
            by_id = term.text.isascii() and term.text.isdigit() and len(term.text) < 18
            return _showing([_by_id(term)]) if by_id else _meaning(Term("quoted", term.text, term.start, term.end))
        case "faces":
            return Search(Photo.face_count.between(*ranges.counts(term)))
        case "folder":
            return Search(Photo.id.in_(_photos_in_folder(term)))
        case "unnamed":
            return Search(Photo.id.in_(_photos_with_unnamed()))
    first, last = ranges.days(term)
    since, until = Photo.taken_at >= f"{first} 00:00:00", Photo.taken_at <= f"{last} 23:59:59"
    return Search({"since": since, "before": ~since, "until": until, "after": ~until}.get(term.kind, since & until))


def _showing(ids: list[int]) -> Search:
    return Search(Photo.id.in_(Face.select(Face.photo).where(Face.group.in_(listed(ids)))), ids)


def _people_in(term: Term) -> list[list[int]]:
    """One list of namesakes for each name in the term. Unquoted, "Ann Bob" may be two."""
    if not term.text.strip():
        raise term.error("There is no name between these quotation marks.")
    if bearers := people.known_as(term.text, in_part=True):
        return [bearers]
    words = term.text.split()
    if term.kind == "words" and 1 < len(words) <= 8:
        for split in range(len(words) - 1, 0, -1):
            first, rest = (people.known_as(" ".join(half)) for half in (words[:split], words[split:]))
            if first and rest:
                return [first, rest]
        if all(each := [people.known_as(word) for word in words]):
            return each
    names = dict(db.execute(people.findable().select(Person.search_key, Person.name)))
    close = difflib.get_close_matches(search_key(term.text)[:50], names, n=1, cutoff=0.75)
    raise term.error(f"Nobody is called “{term.text}”." + (f" Did you mean {names[close[0]]}?" if close else ""))


def _by_id(term: Term) -> int:
    try:
        return int(people.current(int(term.text)).id)
    except NotFoundError as error:
        raise term.error("There is no person with this number.") from error


def _photos_with_unnamed() -> Any:
    unnamed = Person.select(Person.id).where(Person.name_key.is_null())
    in_no_group = people.lone_faces().select(Face.photo).order_by()
    return in_no_group + Face.select(Face.photo).where(Face.group.in_(unnamed))


def _photos_in_folder(term: Term) -> Any:
    """Whole names in the path, from the added folder's own name down, or failing that any part of one."""
    wanted = search_key(term.text.replace("\\", "/"))
    absolute = PurePath(term.text).is_absolute()
    tops = {
        folder.id: PurePath(folder.path).as_posix() if absolute else f"/{PurePath(folder.path).name}"
        for folder in Folder.select()
    }
    paths = {
        directory_id: search_key(readable(f"{tops[folder_id]}/{os.fsdecode(path)}"))
        for directory_id, folder_id, path in db.execute(
            Directory.select(Directory.id, Directory.folder, Directory.path)
        )
    }
    for pattern in (f"/{wanted.strip('/')}/", wanted):
        if directories := [directory_id for directory_id, path in paths.items() if pattern in path]:
            return File.select(File.photo).where(File.directory.in_(listed(directories)), File.photo.is_null(False))
    raise term.error(f"No folder is called “{term.text}”.")
