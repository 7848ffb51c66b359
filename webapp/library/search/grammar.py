"""Reading a search query into a tree. What the words mean is decided in `meaning`."""

import re
from dataclasses import dataclass

from webapp.errors import UserError

LONGEST_QUERY = 1000
MOST_TERMS = 50
DEEPEST = 8  # brackets and "not"s inside each other; SQLite's parser has a limit of its own
OPERATORS = ("and", "or", "not", "only")
FIELDS = ("date", "after", "before", "since", "until", "folder", "faces", "person")

_TOKEN = re.compile(
    rf"""(?P<mark>[(),&])
       | (?:(?P<field>{"|".join(FIELDS)}):\s*)?
         (?: ["“„](?P<quoted>(?:[^"“”\\]|\\.)*)(?P<closed>["“”])? | (?P<word>[^\s(),&]+) )""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_DATE = re.compile(r"[0-9]{4}(?:[-/.][0-9.\-/]*)?")


class QueryError(UserError):
    """A query that cannot be understood, with the stretch of it that is at fault."""

    def __init__(self, reason: str, start: int, end: int) -> None:
        super().__init__(f"{reason} (at character {start + 1})")
        self.reason, self.start, self.end = reason, start, end


@dataclass(frozen=True)
class Term:
    kind: str  # an operator, a bracket, a field, "unnamed", "words" or "quoted"
    text: str
    start: int
    end: int

    def error(self, reason: str) -> QueryError:
        return QueryError(reason, self.start, self.end)


@dataclass(frozen=True)
class Branch:
    operator: str  # one of OPERATORS; "only" is "and" with nobody else in the photo
    parts: list["Branch | Term"]
    marker: Term  # where to point if something is wrong with it


Tree = Branch | Term


def terms_of(query: str) -> list[Term]:
    """The query's terms. Plain words in a row are one term, since a name may have several."""
    terms: list[Term] = []
    for match in _TOKEN.finditer(query):
        term = _term(match)
        last = terms[-1] if terms else None
        if last and last.kind == term.kind == "words":
            terms[-1] = Term("words", query[last.start : term.end], last.start, term.end)
        else:
            terms.append(term)
    return terms


def _term(match: re.Match[str]) -> Term:
    field, word, span = (match["field"] or "").lower(), match["word"], match.span()
    if mark := match["mark"]:
        return Term("and" if mark in ",&" else mark, mark, *span)
    if word is None:
        if not match["closed"]:
            raise QueryError("This quotation mark is never closed.", span[0], span[1])
        return Term(field or "quoted", re.sub(r'\\(["“”\\])', r"\1", match["quoted"]), *span)
    if not field and word.lower().removesuffix(":") in FIELDS and word.endswith(":"):
        raise QueryError(f"Something must follow “{word}”.", *span)
    plain = word.lower() if word.lower() in (*OPERATORS, "unnamed") else "date" if _DATE.fullmatch(word) else "words"
    return Term(field or plain, word, *span)


def quoted(name: str) -> str:
    """The name as a query would have it: in quotation marks where it could be read as something else."""
    if not re.search(r'["“”„\\]', name) and not name.endswith(":") and [t.kind for t in terms_of(name)] == ["words"]:
        return name
    return '"' + re.sub(r'(["“”\\])', r"\\\1", name) + '"'


def parse(query: str) -> Tree:
    if len(query) > LONGEST_QUERY:
        raise QueryError(f"A search can have at most {LONGEST_QUERY:,} characters.", LONGEST_QUERY, len(query))
    terms = terms_of(query)
    if len(terms) > MOST_TERMS:
        raise terms[MOST_TERMS].error(f"A search can have at most {MOST_TERMS} parts.")
    pending = [Term("end", "", len(query), len(query)), *reversed(terms)]
    tree = _any_of(pending, 0)
    if pending[-1].kind != "end":
        raise pending[-1].error("This bracket was never opened.")
    return tree


def _any_of(pending: list[Term], depth: int) -> Tree:
    marker, parts = pending[-1], [_all_of(pending, depth)]
    while _take(pending, "or"):
        parts.append(_all_of(pending, depth))
    return Branch("or", parts, marker) if len(parts) > 1 else parts[0]


def _all_of(pending: list[Term], depth: int) -> Tree:
    marker, only = pending[-1], _take(pending, "only")
    parts = [_one(pending, depth)]
    while pending[-1].kind not in ("or", ")", "end"):
        if found := _take(pending, "only"):
            only = found
            continue
        _take(pending, "and")
        only = _take(pending, "only") or only
        parts.append(_one(pending, depth))
    return Branch("only", parts, only) if only else Branch("and", parts, marker) if len(parts) > 1 else parts[0]


def _one(pending: list[Term], depth: int) -> Tree:
    term = pending.pop()
    if depth > DEEPEST:
        raise term.error("This is nested too deeply.")
    if term.kind in ("not", "only"):
        return Branch(term.kind, [_one(pending, depth + 1)], term)
    if term.kind == "(":
        inside = _any_of(pending, depth + 1)
        if not _take(pending, ")"):
            raise term.error("This bracket is never closed.")
        return inside
    if term.kind == "end":
        raise term.error("The search ends too soon: a name must follow.")
    if term.kind in ("and", "or", ")"):
        raise term.error(f"A name must come before “{term.text}”.")
    return term


def _take(pending: list[Term], kind: str) -> Term | None:
    return pending.pop() if pending[-1].kind == kind else None
