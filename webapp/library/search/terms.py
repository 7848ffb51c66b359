"""Cutting a search query into terms: names, dates, fields, and the words that join them; and reading their ranges."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import PurePath

from webapp.errors import UserError
from webapp.library.search.periods import MONTH, PERIOD, first_and_last_day
from webapp.words import readable

DATE_FIELDS = ("date", "after", "before", "since", "until", "added")
FIELDS = (*DATE_FIELDS, "folder", "file", "caption", "faces", "person", "probably", "age", "is")
FLAGS = ("unnamed", "undated")
OPERATORS = ("and", "or", "not", "only", "with", "without", "in")
WORDS_IN_A_NAME = 8  # a longer name that holds an operator needs quotation marks

IsName = Callable[[str], bool]
MANY = 1_000_000


class QueryError(UserError):
    """A query that cannot be understood, with the stretch of it that is at fault."""

    def __init__(self, reason: str, start: int, end: int) -> None:
        super().__init__(f"{reason} (at character {start + 1})")
        self.reason, self.start, self.end = reason, start, end


@dataclass(frozen=True)
class Term:
    kind: str  # an operator, a bracket, a field, a flag, "best", "month", "words" or "quoted"
    text: str
    start: int
    end: int

    def error(self, reason: str) -> QueryError:
        return QueryError(reason, self.start, self.end)


def _whole_words(pattern: str) -> re.Pattern[str]:
    return re.compile("(?:" + pattern.replace(" ", r"\s+") + r")(?![^\s(),&])", re.IGNORECASE)


# What people type, the kind of term that it gives, and that term's text, in which \1 is a group. The first match wins.
# A kind of "in date" gives two terms: the operator "in", and a date.
_PHRASES = [
    (_whole_words(pattern), kind, text)
    for pattern, kind, text in [
        (f"between ({PERIOD}) and ({PERIOD})", "in date", r"\1..\2"),
        (f"(?:from |in )({PERIOD}) (?:to|until|till|through|-|–) ({PERIOD})", "in date", r"\1..\2"),
        (f"({PERIOD})(?: (?:to|through|-|–) |–)({PERIOD})", "date", r"\1..\2"),
        (f"(?:from )?({PERIOD}) (?:onwards?|on$)", "in since", r"\1"),
        (f"(?:in|on|from|during) ({PERIOD})", "in date", r"\1"),
        (f"before ({PERIOD})", "in before", r"\1"),
        (f"after ({PERIOD})", "in after", r"\1"),
        (f"since ({PERIOD})", "in since", r"\1"),
        (f"(?:until|till|up to) ({PERIOD})", "in until", r"\1"),
        (f"(?:in|from|during) ({MONTH})", "in month", r"\1"),
        (PERIOD, "date", r"\g<0>"),
        (MONTH, "month", r"\g<0>"),
        ("(?:at )?aged? ([0-9]+) to ([0-9]+)", "age", r"\1..\2"),
        ("(?:at )?aged? ([0-9][0-9.+-]*)", "age", r"\1"),
        ("favou?rites?(?: photos| pictures)?(?: of)?", "is", "favourite"),
        ("(?:the )?best(?: photos| pictures)?(?: of)?", "best", r"\g<0>"),
        ("videos?(?: of)?", "is", "video"),
        ("(?:show me |find )?(?:all )?(?:the )?(?:photo|picture|pic|image)s?(?: of)?", "", ""),
        ("taken|both|together|either|(?:all )?(?:my|our)", "", ""),
        ("(?:and |but |with )?(?:nobody|no one|no-one) else", "only", r"\g<0>"),
        ("by (?:her|him|them)sel(?:f|ves)|on (?:her|his|their) own", "only", r"\g<0>"),
        ("nobody|no one|no faces|no people", "faces", "0"),
        ("but not|but no|without|except(?: for)?|excluding|neither", "without", r"\g<0>"),
        ("no", "not", r"\g<0>"),
        ("at|from", "in", r"\g<0>"),
        (r"and|but|plus|\+", "and", r"\g<0>"),
        ("or|nor", "or", r"\g<0>"),
        ("only|alone|just", "only", r"\g<0>"),
        *((word, word, r"\g<0>") for word in ("not", "with", "in", *FLAGS)),
    ]
]
_DATE_FIELD = _whole_words(rf"({'|'.join(DATE_FIELDS)}):\s*((?:{PERIOD}\.\.)?{PERIOD})")
_TOKEN = re.compile(
    rf"""(?P<mark>[(),&])
       | (?:(?P<field>{"|".join(FIELDS)})(?::\s*|(?<=probably)\s+))?
         (?: ["“„](?P<quoted>(?:[^"“”\\]|\\.)*)(?P<closed>["“”])? | (?P<word>[^\s(),&]+) )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_WORD = re.compile(r"[^\s(),&]+")
_NEVER_A_NAME = _whole_words(r"and|or|not|only|unnamed|[0-9]{4}[0-9./-]*")


def terms_of(query: str, is_name: IsName = lambda _: False) -> list[Term]:
    """The query's terms. Plain words in a row are one term, since a name may have several.

    Words that `is_name` accepts are read as a name, even where they could be a month or hold an operator.
    """
    terms: list[Term] = []
    position = 0
    while token := _TOKEN.search(query, position):
        for term in _terms_at(token, is_name):
            position = term.end
            if terms and terms[-1].kind == term.kind == "words":
                terms[-1] = replace(terms[-1], text=query[terms[-1].start : term.end], end=term.end)
            else:
                terms.append(term)
    return [term for term in terms if term.kind]


def _terms_at(token: re.Match[str], is_name: IsName) -> Iterator[Term]:
    query, start = token.string, token.start()
    if dated := _DATE_FIELD.match(query, start):
        yield Term(dated[1].casefold(), dated[2], *dated.span())
    elif token["field"] or not token["word"]:
        yield _marked_term(token)
    elif token["word"].endswith(":") and token["word"][:-1].lower() in FIELDS:
        raise QueryError(f"Something must follow “{token['word']}”.", *token.span())
    elif name := _name_at(query, start, is_name):
        yield name
    elif re.match(r"-[^\W\d_]", token["word"]):  # as in a web search
        yield Term("not", "-", start, start + 1)
    else:
        yield from _phrase_at(query, start) or [Term("words", token["word"], *token.span())]


def _marked_term(token: re.Match[str]) -> Term:
    """A bracket, a comma, a field or a quotation."""
    field = (token["field"] or "").casefold()
    if mark := token["mark"]:
        return Term("and" if mark in ",&" else mark, mark, *token.span())
    if token["word"]:
        return Term(field, token["word"], *token.span())
    if not token["closed"]:
        raise QueryError("This quotation mark is never closed.", *token.span())
    return Term(field or "quoted", re.sub(r'\\(["“”\\])', r"\1", token["quoted"]), *token.span())


def _name_at(query: str, start: int, is_name: IsName) -> Term | None:
    """The longest name that begins here."""
    ends = [word.end() for _, word in zip(range(WORDS_IN_A_NAME), _WORD.finditer(query, start), strict=False)]
    for end in reversed(ends):
        if is_name(text := query[start:end]) and not _NEVER_A_NAME.fullmatch(text):
            return Term("words", text, start, end)
    return None


def _phrase_at(query: str, start: int) -> list[Term]:
    for pattern, kinds, text in _PHRASES:
        if match := pattern.match(query, start):
            return [Term(kind, match.expand(text), *match.span()) for kind in kinds.split(" ")]
    return []


def quoted(name: str) -> str:
    """The name as a query would have it: in quotation marks where it could be read as something else."""
    plain = not re.search(r'["“”„\\]', name) and not name.endswith(":")
    if plain and terms_of(name) == [Term("words", name, 0, len(name))]:
        return name
    return _in_quotation_marks(name)


def term_for_folder(path: PurePath) -> str:
    """The query for the photos in a folder and beneath it."""
    return f"folder:{_in_quotation_marks(readable(path.as_posix()))}"


def _in_quotation_marks(text: str) -> str:
    return '"' + re.sub(r'(["“”\\])', r"\\\1", text) + '"'


def days(term: Term) -> tuple[date, date]:
    """The first and last day of a period such as `2019-06`, `June 2019` or `today`, or of two with `..` between."""
    first, dots, last = re.sub(r"^([0-9]{4})-([0-9]{4})$", r"\1..\2", term.text).partition("..")
    try:
        if not dots:
            return first_and_last_day(first)
        start = first_and_last_day(first)[0] if first else date.min
        end = first_and_last_day(last)[1] if last or not first else date.max
    except ValueError as error:
        raise term.error(str(error)) from error
    if start > end:
        raise term.error("This range ends before it starts.")
    return start, end


def counts(term: Term, what: str = "a number of faces") -> tuple[int, int]:
    """The least and most of `3`, `3+`, `>2`, `<=4` or `2..4`. `what` names the quantity in an error."""
    match = re.fullmatch(r"(<=|>=|<|>|=)?([0-9]{1,6})|([0-9]{1,6})(?:\+|(?:\.\.|-)([0-9]{1,6}))", term.text)
    if not match:
        raise term.error(f"Write {what} as 3, 3+, >2 or 2..4.")
    if match[3]:
        return int(match[3]), int(match[4] or MANY)
    count = int(match[2])
    bounds = {"<": (0, count - 1), "<=": (0, count), ">": (count + 1, MANY), ">=": (count, MANY)}
    return bounds.get(match[1], (count, count))
