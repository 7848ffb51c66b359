"""Dates and counts in a query, as ranges."""

import re
from datetime import date

from webapp.library.search.periods import first_and_last_day
from webapp.library.search.terms import Term

MANY = 1_000_000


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
