"""Completing the name that a query ends with."""

import re
from contextlib import suppress

from peewee import fn

from webapp.library.catalog import people
from webapp.library.core.names import search_key
from webapp.library.search.grammar import LONGEST_QUERY
from webapp.library.search.names import term_for
from webapp.library.search.terms import OPERATORS, QueryError, terms_of
from webapp.models import Person


def completions(query: str, limit: int = 8) -> list[tuple[Person, str]]:
    """People who may be meant, each with the whole query as it would then read."""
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
    return [(person, query[:start] + term_for(person)) for person in found]


def _matching(typed: str, limit: int) -> list[Person]:
    place = fn.INSTR(fn.PRINTF(" %s", Person.search_key), search_key(typed))
    at_word_start = fn.INSTR(fn.PRINTF(" %s", Person.search_key), f" {search_key(typed)}") > 0
    matching = people.findable().where(people.is_listed(), place > 0)
    return list(matching.order_by(at_word_start.desc(), Person.face_count.desc()).limit(limit))
