"""Completing the name that a query ends with."""

import re
from contextlib import suppress

from peewee import fn

from webapp.database import db
from webapp.library.catalog import people
from webapp.library.core.names import search_key
from webapp.library.search.grammar import LONGEST_QUERY
from webapp.library.search.names import term_for
from webapp.library.search.terms import OPERATORS, QueryError, quoted, terms_of
from webapp.models import Person

MOST_TAGGED = 8


def completions(query: str, limit: int = 8) -> list[tuple[Person, str]]:
    """People who may be meant, each with the whole query as it would then read.

    After the named ones come the groups for which the photos' tags suggest a name.
    """
    query, terms = query[:LONGEST_QUERY], []
    for closing in ("", '"'):
        with suppress(QueryError):
            terms = terms_of(query + closing)
            break
    last_word = re.search(r"(?<![^\s(,&])[^\W\d_]+\Z", query)
    if terms and terms[-1].kind in ("words", "quoted"):
        start, typed = terms[-1].start, terms[-1].text
    elif last_word:
        start, typed = last_word.start(), last_word[0]  # "and" may be the start of Andrea, and "Mar" of Mary
    elif not terms or terms[-1].kind in (*OPERATORS, "best", "("):
        start, typed = len(query), ""
    else:
        return []
    found = _matching(typed, limit)
    if not found and last_word and last_word.start() > start:  # "Ann Bo" may be Ann and Bob
        start, found = last_word.start(), _matching(last_word[0], limit)
    return [(one, query[:start] + (term_for(one) if one.name else quoted(one.suggested_name or ""))) for one in found]


def _matching(typed: str, limit: int) -> list[Person]:
    at_word_start = people.holding(typed, " {}")
    matching = people.findable().where(people.is_listed(), people.holding(typed))
    named = list(matching.order_by(at_word_start.desc(), Person.face_count.desc()).limit(limit))
    return named + _tagged(typed, {person.name_key for person in named})[: limit - len(named)]


def _tagged(typed: str, taken: set[str | None]) -> list[Person]:
    """The largest group for each suggested name. The start of a search lists only people who have their name."""
    if not (wanted := search_key(typed)):
        return []
    groups = Person.select(Person.suggested_key, Person.id, fn.MAX(Person.face_count)).group_by(Person.suggested_key)
    groups = groups.where(Person.suggested_key.is_null(False), Person.name.is_null(), Person.hidden == 0)
    rows = sorted(db.execute(groups.where(people.is_listed())), key=lambda row: -row[2])
    ids = [group for key, group, _ in rows if key not in taken and wanted in search_key(key)][:MOST_TAGGED]
    return list(map(people.by_id(ids).__getitem__, ids))
