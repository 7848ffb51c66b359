"""Completing the name that a query ends with."""

from contextlib import suppress

from peewee import fn

from webapp.library.catalog import people
from webapp.library.core.names import search_key
from webapp.library.search.grammar import LONGEST_QUERY, QueryError, terms_of
from webapp.library.search.meaning import term_for
from webapp.models import Person


def completions(query: str, limit: int = 8) -> list[tuple[Person, str]]:
    """People who may be meant, each with the whole query as it would then read."""
    query, terms = query[:LONGEST_QUERY], []
    for closing in ("", '"'):
        with suppress(QueryError):
            terms = terms_of(query + closing)
            break
    if terms and terms[-1].kind in ("words", "quoted"):
        start, typed = terms[-1].start, terms[-1].text
    elif terms and terms[-1].text.isalpha() and terms[-1].end == len(query) and ":" not in query[terms[-1].start :]:
        start, typed = terms[-1].start, terms[-1].text  # "and" may be the start of Andrea
    elif not terms or terms[-1].kind in ("and", "or", "not", "only", "("):
        start, typed = len(query), ""
    else:
        return []
    place = fn.INSTR(fn.PRINTF(" %s", Person.search_key), search_key(typed))
    at_word_start = fn.INSTR(fn.PRINTF(" %s", Person.search_key), f" {search_key(typed)}") > 0
    ranked = (
        people.findable()
        .where(people.is_listed(), place > 0)
        .order_by(at_word_start.desc(), Person.face_count.desc())
        .limit(limit)
    )
    return [(person, query[:start] + term_for(person)) for person in ranked]
