"""Dates and counts in a query, as ranges."""

import calendar
import re
from datetime import date

from webapp.library.search.grammar import Term

MANY = 1_000_000


def days(term: Term) -> tuple[date, date]:
    """The first and last day of `2019`, `2019-06`, `2019-06-21`, or two of those with `..` between."""
    first, dots, last = term.text.partition("..")
    if not dots:
        return _period(term, first)
    span = _period(term, first)[0] if first else date.min, _period(term, last)[1] if last or not first else date.max
    if span[0] > span[1]:
        raise term.error("This range ends before it starts.")
    return span


def _period(term: Term, text: str) -> tuple[date, date]:
    match = re.fullmatch(r"([0-9]{4})(?:[-/.]([0-9]{1,2})(?:[-/.]([0-9]{1,2}))?)?", text)
    if not match:
        raise term.error("Write a date year first: 2019, 2019-06 or 2019-06-21.")
    year, month, day = (part and int(part) for part in match.groups())
    try:
        first = date(int(year), 1 if month is None else int(month), 1 if day is None else int(day))
    except ValueError as error:
        raise term.error("There is no such date.") from error
    last_month = 12 if month is None else first.month
    return first, first if day else date(first.year, last_month, calendar.monthrange(first.year, last_month)[1])


def counts(term: Term) -> tuple[int, int]:
    """The least and most of `3`, `3+`, `>2`, `<=4` or `2..4`."""
    match = re.fullmatch(r"(<=|>=|<|>|=)?([0-9]{1,6})|([0-9]{1,6})(?:\+|(?:\.\.|-)([0-9]{1,6}))", term.text)
    if not match:
        raise term.error("Write a number of faces as 3, 3+, >2 or 2..4.")
    if match[3]:
        return int(match[3]), int(match[4] or MANY)
    count = int(match[2])
    bounds = {"<": (0, count - 1), "<=": (0, count), ">": (count + 1, MANY), ">=": (count, MANY)}
    return bounds.get(match[1], (count, count))
