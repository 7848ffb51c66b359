"""Capture dates: how exactly they are known, where they came from, and how cameras and editors write them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

_DATE = re.compile(r"\s*(\d{4})(?:[-:/.](\d\d?)(?:[-:/.](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d))?)?)?)?(?!\d)")
FIRST_PHOTOGRAPH = datetime(1826, 1, 1)
RELEASED = datetime(2027, 1, 1)
LAST_YEAR = 9999
ABOUT = 5  # years on either side of "c. 1950"
WIDEST = 20  # years; a rougher date tells nothing about anybody's age
ROUGH = re.compile(
    r"(?:(?P<about>(?:c|ca|circa|about|around|approx)\.?|~)\s*|(?P<before>before|pre)[- ]+|(?P<after>after|post)[- ]+"
    r"|(?:the|from|between)\s+)?(?P<year>(?:18|19|20)\d\d)"
    # With none of those words, one of these must follow. "2010-11" is a month.
    r"(?(about)|(?(before)|(?(after)|(?:(?P<decade>['’]?s|er)|(?P<doubted>\?|-?ish)"
    r"|\s*(?:[-–—_/]|\.\.|to|and)\s*(?P<last>(?:18|19|20)\d\d|1[3-9]|[2-9]\d)))))",
    re.IGNORECASE,
)
_UNSET_CLOCKS = {datetime(1899, 12, 30), datetime(1904, 1, 1), datetime(1970, 1, 1)}


class Precision(StrEnum):
    YEAR = "year"
    MONTH = "month"
    DAY = "day"
    TIME = "time"


class Source(StrEnum):
    METADATA = "metadata"  # of the file itself or its XMP sidecar
    TAKEOUT = "takeout"
    FILE_NAME = "file name"
    FOLDER_NAME = "folder name"
    USER = "user"


class Years(NamedTuple):
    """The years within which a roughly dated photo was taken."""

    text: str  # "c. 1950", "1950s", "before 1960", "after 1945", or two years with a dash
    first: int
    last: int


@dataclass(frozen=True)
class CaptureDate:
    """A rough date has `years`. It is also the likeliest of them, by which it is sorted."""

    start: datetime  # by the camera's clock; for a year, a month or a day, its first moment
    precision: Precision
    source: Source
    years: Years | None = None


# How many characters of "2019-07-04 10:12:44" each precision knows.
KNOWN_LENGTH = {Precision.YEAR: 4, Precision.MONTH: 7, Precision.DAY: 10, Precision.TIME: 19}


def iso(date: CaptureDate) -> str:
    """As far as it is known: "1975", "1975-06" or "1975-06-21 14:30:00"."""
    return str(date.start)[: KNOWN_LENGTH[date.precision]]


def _bounds(date: CaptureDate) -> tuple[str, str]:
    """Texts that sort before and after all of its days. Times are not told apart, as zones differ."""
    first, last = (str(date.years.first), str(date.years.last)) if date.years else (iso(date)[:10],) * 2
    return first, f"{last}~"


def is_before(first: CaptureDate, second: CaptureDate) -> bool:
    """Whether the first ends before the second begins."""
    return _bounds(first)[1] < _bounds(second)[0]


def narrows(first: CaptureDate, second: CaptureDate) -> bool:
    """Whether the first agrees with the second and is more exact."""
    (start, end), (outer_start, outer_end) = _bounds(first), _bounds(second)
    return outer_start <= start and end <= outer_end and (start, end) != (outer_start, outer_end)


def first_possible(candidates: Iterable[CaptureDate | None], file: Path | None = None) -> CaptureDate | None:
    """The first that is not in the future. The clock may be slow, but it is later than this release and the `file`."""
    latest = max(datetime.now(), RELEASED)
    for date in filter(None, candidates):
        if file and date.start > latest:
            with suppress(OSError, OverflowError, ValueError):
                latest = max(latest, datetime.fromtimestamp(file.stat().st_mtime))
        if date.start <= latest + timedelta(days=2):
            return date
    return None


def from_parts(parts: Sequence[str | int | None], source: Source) -> CaptureDate | None:
    """The date with this year, month, day, hour, minute and second, as far as they are given.

    None if there is no such date, or it is before photography.
    """
    numbers = [int(part) for part in parts if part is not None]
    year, month, day, hour, minute, second = numbers + [0, 1, 1, 0, 0, 0][len(numbers) :]
    try:
        start = datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    return CaptureDate(start, list(Precision)[min(len(numbers), 4) - 1], source) if start >= FIRST_PHOTOGRAPH else None


def from_rough_words(text: str, source: Source) -> CaptureDate | None:
    """A text that is nothing but a rough date, in any of the usual spellings."""
    if not (found := ROUGH.fullmatch(text.strip())):
        return None
    year = int(found["year"])
    if found["about"] or found["doubted"]:
        years = Years(f"c. {year}", year - ABOUT, year + ABOUT)
    elif found["before"]:
        years, year = Years(f"before {year}", FIRST_PHOTOGRAPH.year, year - 1), year - 1
    elif found["after"]:
        years, year = Years(f"after {year}", year + 1, LAST_YEAR), year + 1
    else:
        last = year + 9 if found["decade"] else int(found["year"][: 4 - len(found["last"])] + found["last"])
        if last <= year or (found["decade"] and year % 10):
            return None
        years = Years(f"{year}s" if (year % 10, last - year) == (0, 9) else f"{year}–{last}", year, last)
        year = (year + last) // 2
    date = from_parts([year], source)
    return date and replace(date, years=years)


def from_timestamp(seconds: float, source: Source) -> CaptureDate | None:
    """A Unix time by this computer's clock. It does not say in which time zone the photo was taken."""
    try:
        moment = datetime.fromtimestamp(seconds) if seconds > 0 else datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except (OverflowError, OSError, ValueError):
        return None
    return None if moment in _UNSET_CLOCKS else from_parts(moment.timetuple()[:6], source)


def from_metadata(field: str) -> CaptureDate | None:
    """The date in an EXIF or XMP field."""
    if not (match := _DATE.match(field)):
        return None
    parts = list(match.groups())
    if parts[2] in ("0", "00"):  # scanning programs write what they do not know as zeros
        parts = parts[: 1 if parts[1] in ("0", "00") else 2]
    date = from_parts(parts, Source.METADATA)
    return None if date and date.start in _UNSET_CLOCKS and len(iso(date)) > len("1970-01") else date
