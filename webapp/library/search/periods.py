"""Stretches of time as people write them: 2019-06, June 2019, 21 June 2019, the 1990s, last year."""

import calendar
import re
from datetime import date, timedelta

from webapp.formats.metadata.dates import ABOUT

MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
MONTH = "(?:sept|" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + ")"

_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
_IN_WORDS = rf"(?:(?:{_DAY}\.?\s+(?:of\s+)?)?{MONTH}\.?(?:\s+of)?|{MONTH}\.?\s+{_DAY},?)\s+[0-9]{{4}}"
_DECADES = ["twenties", "thirties", "forties", "fifties", "sixties", "seventies", "eighties", "nineties"]
_DECADE = rf"(?:the\s+)?(?:(?:[0-9]{{2}}|['’])?[0-9]0['’]?s|{'|'.join(_DECADES)})"
_ABOUT = r"(?:ca?\.\s*|(?:circa|about|around)\s+)[0-9]{4}"
_RECENT = r"today|yesterday|(?:this|last)\s+(?:year|month|week)"
# This also takes in the ambiguous 01/02/2024, so that it is refused as a date and not looked up as a name.
_IN_FIGURES = r"[0-9]{4}(?:[-/.][0-9.\-/]*)?|(?:[0-9]{1,2}[-/.]){1,2}[0-9]{4}"
PERIOD = f"(?:{_IN_WORDS}|{_DECADE}|{_RECENT}|{_ABOUT}|{_IN_FIGURES})"


def month_number(word: str) -> int:
    return [name[:3] for name in MONTHS].index(word[:3].casefold()) + 1


def first_and_last_day(text: str) -> tuple[date, date]:
    """Raises `ValueError`, with a message for the user, unless the text is one period."""
    text = " ".join(text.casefold().split())
    if re.fullmatch(_RECENT, text):
        return _recent(text)
    figures = re.findall("[0-9]+", text)
    if re.fullmatch(_ABOUT, text):
        return _days(int(figures[0]) - ABOUT)[0], _days(int(figures[0]) + ABOUT)[1]
    if re.fullmatch(_DECADE, text):
        year = int(figures[0]) if figures else 20 + 10 * _DECADES.index(text.split()[-1])
        if year < 100:  # "the 90s" are the latest that have begun
            year = date.today().year - (date.today().year - year) % 100
        return _days(year)[0], _days(year + 9)[1]
    if re.fullmatch(_IN_WORDS, text):
        month = month_number(re.findall(MONTH, text)[0])
        return _days(int(figures[-1]), month, *map(int, figures[:-1]))
    if re.fullmatch(r"[0-9]{4}(?:[-/.][0-9]{1,2}){0,2}", text):
        return _days(*map(int, figures))
    if re.fullmatch(r"(?:[0-9]{1,2}\.){2}[0-9]{4}|[0-9]{1,2}[-/.][0-9]{4}", text):  # with dots, the day comes first
        return _days(*map(int, reversed(figures)))
    raise ValueError("Write a date year first, as in 2019-06-21, or name its month, as in 21 June 2019.")


def _recent(text: str) -> tuple[date, date]:
    today = date.today()
    day_before, month_before = today - timedelta(days=1), today.replace(day=1) - timedelta(days=1)
    monday = today - timedelta(days=today.weekday())
    return {
        "today": (today, today),
        "yesterday": (day_before, day_before),
        "this week": (monday, monday + timedelta(days=6)),
        "last week": (monday - timedelta(days=7), monday - timedelta(days=1)),
        "this month": _days(today.year, today.month),
        "last month": _days(month_before.year, month_before.month),
        "this year": _days(today.year),
        "last year": _days(today.year - 1),
    }[text]


def _days(year: int, month: int | None = None, day: int | None = None) -> tuple[date, date]:
    try:
        first = date(year, 1 if month is None else month, 1 if day is None else day)
    except ValueError:
        raise ValueError("There is no such date.") from None
    last_month = month or 12
    return first, first if day else date(year, last_month, calendar.monthrange(year, last_month)[1])
