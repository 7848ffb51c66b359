"""Reading a search query into a tree. What its terms mean is decided in `meaning`.

`and` binds tighter than `or`. The words "with", "without" and "in" begin a qualifier, which reaches as far as it does
in English: "Ann or Bob in 2018 or 2019" is (Ann or Bob) and (2018 or 2019).
"""

from dataclasses import dataclass, replace

from webapp.library.search.terms import OPERATORS, IsName, QueryError, Term, terms_of

LONGEST_QUERY = 1000
MOST_TERMS = 50  # names, dates and the like; operators and brackets are free
DEEPEST = 8  # brackets and "not"s inside each other; SQLite's parser has a limit of its own

NAMES = ("words", "quoted", "person")
_DATES = ("date", "month")
_QUALIFIERS = ("with", "without", "in")


@dataclass(frozen=True)
class Branch:
    operator: str  # "and", "or", "not", or "only", which is "and" with nobody else in the photo
    parts: list["Branch | Term"]
    marker: Term  # where to point if something is wrong with it


Tree = Branch | Term


@dataclass(frozen=True)
class _Clause:
    """What stands between two "or"s."""

    subjects: list[Tree]
    qualifiers: list[Tree]
    only: Term | None
    marker: Term

    def tree(self) -> Tree:
        parts = self.subjects + self.qualifiers
        return Branch("only", parts, self.only) if self.only else _joined("and", parts, self.marker)


def parse(query: str, is_name: IsName = lambda _: False) -> Tree:
    if len(query) > LONGEST_QUERY:
        raise QueryError(f"A search can have at most {LONGEST_QUERY:,} characters.", LONGEST_QUERY, len(query))
    terms = terms_of(query, is_name) or [Term("is", "photo", 0, len(query))]  # the query was "photos"
    operands = [term for term in terms if term.kind not in (*OPERATORS, "(", ")")]
    if len(operands) > MOST_TERMS:
        raise operands[MOST_TERMS].error(f"A search can have at most {MOST_TERMS} names, dates and other terms.")
    pending = [Term("end", "", len(query), len(query)), *reversed(terms)]
    tree = _any_of(pending, 0)
    if pending[-1].kind != "end":
        raise pending[-1].error("This bracket was never opened.")
    return tree


def _any_of(pending: list[Term], depth: int) -> Tree:
    marker, clauses = pending[-1], [_clause(pending, depth)]
    while _take(pending, "or"):
        clauses.append(_clause(pending, depth))
    *earlier, last = clauses
    shared: list[Tree] = []
    if earlier and last.subjects and not last.only and not any(clause.qualifiers for clause in earlier):
        shared, last = last.qualifiers, replace(last, qualifiers=[])
    return _joined("and", [_joined("or", [clause.tree() for clause in (*earlier, last)], marker), *shared], marker)


def _clause(pending: list[Term], depth: int) -> _Clause:
    marker, only = pending[-1], _take(pending, "only")
    subjects: list[Tree] = []
    qualifiers: list[Tree] = []
    while True:
        (qualifiers if pending[-1].kind in _QUALIFIERS else subjects).append(_one(pending, depth))
        only = _take(pending, "only") or only
        if pending[-1].kind in ("or", ")", "end"):
            return _Clause(subjects, qualifiers, only, marker)
        if pending[-1].text == "," and pending[-2].kind == "and":  # "Ann, Bob, and Cleo"
            pending.pop()
        _take(pending, "and")
        only = _take(pending, "only") or only


def _one(pending: list[Term], depth: int) -> Tree:
    term = pending.pop()
    if depth > DEEPEST:
        raise term.error("This is nested too deeply.")
    match term.kind:
        case "not" | "only":
            return Branch(term.kind, [_one(pending, depth + 1)], term)
        case "with":
            return _alternatives(pending, depth + 1, ("or",))
        case "without":  # "without Bob and Cleo" wants neither of them
            return Branch("not", [_alternatives(pending, depth + 1, ("or", "and"))], term)
        case "in" if pending[-1].kind in ("words", "quoted"):
            return replace(pending.pop(), kind="folder")
        case "in":
            return _alternatives(pending, depth + 1, ("or",))
        case "(":
            inside = _any_of(pending, depth + 1)
            if not _take(pending, ")"):
                raise term.error("This bracket is never closed.")
            return inside
        case "end":
            raise term.error("The search ends too soon: a name must follow.")
        case "and" | "or" | ")":
            raise term.error(f"A name must come before “{term.text}”.")
    return term


def _alternatives(pending: list[Term], depth: int, joiners: tuple[str, ...]) -> Tree:
    """A list of names, or a list of dates, of which any will do."""
    marker, parts = pending[-1], [_one(pending, depth)]
    alike = next((kinds for kinds in (NAMES, _DATES) if marker.kind in kinds), ())
    while pending[-1].kind in joiners and pending[-2].kind in alike and not _begins_clause(pending):
        pending.pop()
        parts.append(pending.pop())
    return _joined("or", parts, marker)


def _begins_clause(pending: list[Term]) -> bool:
    """Whether the next name has company of its own, as Cleo has in "Ann with Bob or Cleo with Dan"."""
    return pending[-1].kind == "or" and pending[-2].kind in NAMES and pending[-3].kind == "with"


def _joined(operator: str, parts: list[Tree], marker: Term) -> Tree:
    return Branch(operator, parts, marker) if len(parts) > 1 else parts[0]


def _take(pending: list[Term], kind: str) -> Term | None:
    return pending.pop() if pending[-1].kind == kind else None
