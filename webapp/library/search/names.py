"""Whom the words of a query mean, and completing the name that it ends with."""

import difflib
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from peewee import fn

from webapp.database import db, listed
from webapp.errors import NotFoundError
from webapp.library.catalog import people, tags
from webapp.library.core.names import name_key, search_key
from webapp.library.search.grammar import LONGEST_QUERY, MOST_TERMS
from webapp.library.search.terms import OPERATORS, WORDS_IN_A_NAME, IsName, QueryError, Term, quoted, terms_of
from webapp.models import OtherName, Person

MOST_TAGGED = 8


@dataclass(frozen=True)
class Meant:
    """Whom one name in a query means: the people who bear it, and the keys of the tags that spell it."""

    ids: list[int]
    keys: list[str]

    def __bool__(self) -> bool:
        return bool(self.ids or self.keys)


def known_as(text: str, *, in_part: bool = False) -> Meant:
    """`people.known_as`, where a name may also be one that so far is only a tag."""
    ids, keys = people.known_as(text), tags.keys_like(text)
    if name_key(text) in keys:
        bearers = people.findable().select(Person.id).where(Person.id.in_(people.bearers(text).select(Person.id)))
        return Meant(list(bearers.scalars()), [name_key(text)])
    if in_part and not (ids or keys):
        ids = people.known_as(text, in_part=True)
        keys = [key for _, key, plain in tags.all_names() if f" {search_key(text)} " in f" {plain} "]
    own = list(Person.select(Person.name_key).where(Person.id.in_(listed(ids))).scalars())
    return Meant(ids, [] if name_key(text) in own else keys)


def _every_name() -> dict[str, str]:
    """By `search_key`."""
    tagged = {plain: name for name, _, plain in tags.all_names()}
    others = people.findable().select(OtherName.search_key, OtherName.name).join(OtherName)
    return tagged | dict(db.execute(people.findable().select(Person.search_key, Person.name) + others))


def term_for(person: Person) -> str:
    """The query that finds this person and no namesake."""
    namesakes = Person.select().where(Person.name_key == person.name_key, Person.id != person.id)
    # The first test is far cheaper, and a person's page asks this about each of their companions.
    if person.name and ((person.face_count and not namesakes.exists()) or people.known_as(person.name) == [person.id]):
        return quoted(person.name)
    return f"person:{person.id}"


def name_test() -> IsName:
    """Accepts a whole name, or its first word, or one of its capitalised words: not the "in" of Jan in 't Veld."""
    every_name = cache(_every_name)  # many queries have no words to test

    def is_name(text: str) -> bool:
        names = every_name()
        if (wanted := search_key(text)) in names or " " in wanted:
            return wanted in names
        words = (zip(name.split(), key.split(), strict=False) for key, name in names.items() if wanted in key)
        return any(
            plain == wanted and (place == 0 or word.istitle())
            for one in words
            for place, (word, plain) in enumerate(one)
        )

    return is_name


def people_in(term: Term) -> list[Meant]:
    """Whom each name in the term means. Unquoted, "Ann Bob" may be two people."""
    if term.kind == "person" and term.text.isascii() and term.text.isdigit() and len(term.text) < 18:
        return [Meant([_by_id(term)], [])]
    if not term.text.strip():
        raise term.error("There is no name between these quotation marks.")
    if bearers := known_as(term.text, in_part=True):
        return [bearers]
    if len(words := term.text.split()) > MOST_TERMS:
        raise term.error(f"A search can have at most {MOST_TERMS} names, dates and other terms.")
    names = _every_name()
    if bearers := _without_punctuation(term.text, names):
        return [bearers]
    if len(words) == 1:
        names = {key.partition(" ")[0]: name for key, name in names.items()} | names
    close = difflib.get_close_matches(search_key(term.text)[:50], names, n=1, cutoff=0.75)
    for count in range(min(len(words) - 1, WORDS_IN_A_NAME), 0, -1) if term.kind == "words" else ():
        rest = term.text.split(maxsplit=count)[-1]
        # "Ann Lea" is more likely a slip for Ann Lee than Ann and somebody unknown.
        bearers = known_as(" ".join(words[:count]), in_part=True)
        if bearers and (not close or known_as(words[count], in_part=True)):
            return [bearers, *people_in(replace(term, text=rest, start=term.end - len(rest)))]
    raise term.error(f"Nobody is called “{term.text}”." + (f" Did you mean {names[close[0]]}?" if close else ""))


def _without_punctuation(text: str, names: dict[str, str]) -> Meant:
    """For "Mary Jo" in place of Mary-Jo, the curly apostrophe that a phone types, and "Ann's"."""
    text = re.sub(r"(?:['’]s)?[.?!;]*$", "", text, count=1)
    if not (wanted := _bare(search_key(text))):
        return Meant([], [])
    if bearers := known_as(text, in_part=True):
        return bearers
    alike = [known_as(name) for key, name in names.items() if f" {wanted} " in f" {_bare(key)} "]
    return Meant([one for meant in alike for one in meant.ids], [one for meant in alike for one in meant.keys])


def _bare(key: str) -> str:
    return key.replace("'", "").replace("’", "").replace(".", "").replace("-", " ")


def _by_id(term: Term) -> int:
    try:
        return int(people.current(int(term.text)).id)
    except NotFoundError as error:
        raise term.error("There is no person with this number.") from error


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
    offered = people.holding(typed) if typed else Person.hidden == 0  # a hidden person must be asked for
    matching = people.findable().where(people.is_listed(), offered)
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
