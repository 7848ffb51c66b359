"""A date as somebody types it for a photo: to any precision, or as an amount to shift by."""

import re
from typing import Any

from webapp.errors import UserError
from webapp.formats.metadata import dates
from webapp.library.catalog import dating
from webapp.library.search.periods import first_and_last_day

LONGEST = 100
_TIME = re.compile(r"(?:,?\s+(?:at\s+)?|T)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?\s*([ap]m)?\Z", re.IGNORECASE)


def apply(where: Any, text: str) -> None:
    """Set the date of the photos that match or, if the text begins with a sign, shift it."""
    if not (text := text.strip()) or len(text) > LONGEST:
        raise UserError("Type a date, such as 1975, June 1983 or c. 1950.")
    if text[0] in "+-−":
        dating.shift(where, dating.Shift.parse(text))
    else:
        dating.set_date(where, parse(text))


def parse(text: str) -> dates.CaptureDate:
    if date := dates.first_possible([dates.from_rough_words(text, dates.Source.USER) or _period(text)]):
        return date
    raise UserError(
        f"No photo can have been taken then. Choose a real time between {dates.FIRST_PHOTOGRAPH.year} and today."
    )


def _period(text: str) -> dates.CaptureDate | None:
    if dates.ROUGH.fullmatch(text):
        return None  # such as 1952-1948
    time = _TIME.search(text)
    try:
        first, last = first_and_last_day(text[: time.start()] if time else text)
    except ValueError as error:
        raise UserError(str(error)) from error
    if first.year != last.year:  # such as "the fifties"
        return dates.from_rough_words(f"{first.year}-{last.year}", dates.Source.USER)
    parts = [first.year, first.month, first.day][: 3 if first == last else 2 if first.month == last.month else 1]
    if time and first != last:
        raise UserError("A time needs a whole date, as in 2019-06-21 14:30.")
    if time:
        hour = int(time[1]) % 12 + 12 * (time[4].lower() == "pm") if time[4] else int(time[1])
        parts += [hour, int(time[2]), int(time[3] or 0)]
    return dates.from_parts(parts, dates.Source.USER)
