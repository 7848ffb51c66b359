"""Turning a query's tree into one condition on `Photo`, and listing the files that meet it."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise
from typing import Any

from peewee import fn

from webapp.database import listed
from webapp.library.catalog import photos, tags, visible
from webapp.library.search import names
from webapp.library.search.conditions import ABOUT_PEOPLE, CONDITIONS
from webapp.library.search.grammar import LONGEST_QUERY, NAMES, Branch, Tree, parse
from webapp.library.search.periods import MONTH, month_number
from webapp.library.search.terms import IsName, Term, days, terms_of
from webapp.models import Face, File, Photo

PHOTOS_AT_A_TIME = 1000


@dataclass(frozen=True)
class Search:
    where: Any  # a condition on Photo
    people: list[int] = field(default_factory=list)  # whom it asks for, not counting those it rules out
    remark: str = ""  # on words that could have meant something else


def understand(query: str) -> Search:
    """An empty query matches every photo. Raises `QueryError`."""
    query = query.encode(errors="replace").decode()
    if not query.strip():
        return Search(True)
    # Any text at all may be somebody's whole name.
    if len(query) <= LONGEST_QUERY and (bearers := names.known_as(query)):
        return _showing(bearers)
    query, is_name = re.sub(r"(?<=[^.\s])[.?!]\s*$", "", query), names.name_test()  # a sentence's end, not a range's
    return replace(_evaluate(parse(query, is_name), Search(True)), remark=_remark(query, is_name))


def condition(query: str) -> Any:
    return understand(query).where


def _remark(query: str, is_name: IsName) -> str:
    for term, following in pairwise(terms_of(query, is_name)):
        is_name_then_date = (term.kind, following.kind) == ("words", "date")
        if is_name_then_date and re.fullmatch(MONTH, month := term.text.split()[-1], re.I):
            return f"“{month}” is read as a name. For the month, write “in {month} {following.text}”."
    return ""


def _evaluate(tree: Tree, beside: Search) -> Search:
    """`beside` is what stands next to this part of the query and names somebody."""
    if isinstance(tree, Term):
        return _meaning(tree, beside)
    if tree.operator == "not":
        return Search(~_evaluate(tree.parts[0], beside).where)
    if tree.operator == "or":
        return _joined(operator.or_, [_evaluate(part, beside) for part in tree.parts])
    if best := _best_among_the_rest(tree, beside):
        return best
    tree = _with_any_date(tree)
    parts = [_evaluate(part, beside) for part in tree.parts if not _needs_names(part)]
    if any(part.people for part in parts):
        beside = _joined(operator.and_, parts)
    found = _joined(operator.and_, parts + [_evaluate(part, beside) for part in tree.parts if _needs_names(part)])
    return _nobody_else(tree, found) if tree.operator == "only" else found


def _best_among_the_rest(branch: Branch, beside: Search) -> Search | None:
    """In "best of Ann alone aged 5", the choice is made last, from the photos that all the other terms leave."""
    best = next((part for part in branch.parts if isinstance(part, Term) and part.kind == "best"), None)
    rest = [part for part in branch.parts if part is not best]
    if not (best and rest and (among := _evaluate(replace(branch, parts=rest), beside)).people):
        return None
    one_name = len(rest) == len(among.people) == 1 and isinstance(rest[0], Term) and branch.operator == "and"
    # Only that person's faces are judged anyway, and asking again which photos show them is slow.
    return Search(_meaning(best, replace(among, where=True) if one_name else among).where, among.people)


def _with_any_date(branch: Branch) -> Branch:
    """No photo was taken in both "1989 and 1991", or in both "June and July", so either is meant."""
    parts = branch.parts
    for kind in ("date", "month"):
        dates = [part for part in parts if isinstance(part, Term) and part.kind == kind]
        spans: list[Any] = [days(one) if kind == "date" else (month_number(one.text),) * 2 for one in dates]
        if spans and max(first for first, _ in spans) > min(last for _, last in spans):
            parts = [*(part for part in parts if part not in dates), Branch("or", [*dates], dates[0])]
    return replace(branch, parts=parts)


def _needs_names(tree: Tree) -> bool:
    kinds = _kinds(tree)
    return not kinds.isdisjoint(ABOUT_PEOPLE) and kinds.isdisjoint(NAMES)


def _kinds(tree: Tree) -> set[str]:
    return {tree.kind} if isinstance(tree, Term) else {kind for part in tree.parts for kind in _kinds(part)}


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


def _meaning(term: Term, beside: Search) -> Search:
    if term.kind in NAMES:
        return _joined(operator.and_, [_showing(bearers) for bearers in names.people_in(term)])
    if term.kind in ABOUT_PEOPLE:
        return Search(ABOUT_PEOPLE[term.kind](term, beside.people, beside.where))
    return Search(CONDITIONS[term.kind](term))


def _showing(meant: names.Meant) -> Search:
    with_face = Face.select(Face.photo).where(Face.group.in_(listed(meant.ids)))
    if not meant.keys:
        return Search(Photo.id.in_(with_face), meant.ids)
    return Search(Photo.id.in_(with_face + tags.photos_of(meant.keys)), meant.ids or tags.groups_called(meant.keys))


def matching_files(where: Any, faces: list[int] | None = None) -> Iterator[File]:
    """One file for each matching photo, newest first, and a TIFF once for all its pages. No cursor stays open.

    With the ids of `faces`, only their photos are given, in that order.
    """
    ids = list(photos.timeline(where).select(Photo.id).scalars())
    if faces is not None:
        matching = set(ids)
        ids = [face.photo_id for face in visible.faces_by_id(faces) if face.photo_id in matching]
    given = set()
    for start in range(0, len(ids), PHOTOS_AT_A_TIME):
        files = photos.best_files(some := ids[start : start + PHOTOS_AT_A_TIME])
        for file in filter(None, map(files.get, some)):
            if file.path not in given:
                given.add(file.path)
                yield file
