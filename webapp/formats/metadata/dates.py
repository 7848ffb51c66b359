"""Capture dates: how exactly they are known, where they came from, and how cameras and editors write them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

_DATE = re.compile(r"\s*(\d{4})(?:[-:/.](\d\d?)(?:[-:/.](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d))?)?)?)?(?!\d)")
FIRST_PHOTOGRAPH = datetime(1826, 1, 1)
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


@dataclass(frozen=True)
class CaptureDate:
    start: datetime  # by the camera's clock; for a year, a month or a day, its first moment
    precision: Precision
    source: Source


def is_before(first: CaptureDate, second: CaptureDate) -> bool:
    """Whether the first ends before the second begins. Two times of one day are not told apart, as zones differ."""
    known = min(3, *(list(Precision).index(date.precision) + 1 for date in (first, second)))
    return first.start.timetuple()[:known] < second.start.timetuple()[:known]


def from_parts(parts: Sequence[str | int | None], source: Source) -> CaptureDate | None:
    """The date with this year, month, day, hour, minute and second, as far as they are given.

    None if there is no such date, or no photo can have been taken then.
    """
    numbers = [int(part) for part in parts if part is not None]
    year, month, day, hour, minute, second = numbers + [0, 1, 1, 0, 0, 0][len(numbers) :]
    try:
        start = datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    if not FIRST_PHOTOGRAPH <= start <= datetime.now() + timedelta(days=2):
        return None
    return CaptureDate(start, list(Precision)[min(len(numbers), 4) - 1], source)


def from_timestamp(seconds: float, source: Source) -> CaptureDate | None:
    """A Unix time by this computer's clock. It does not say in which time zone the photo was taken."""
    try:
        moment = datetime.fromtimestamp(seconds) if seconds > 0 else datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except (OverflowError, OSError, ValueError):
        return None
    return None if moment in _UNSET_CLOCKS else from_parts(moment.timetuple()[:6], source)


def from_metadata(fields: Iterable[object]) -> CaptureDate | None:
    """The first EXIF or XMP field that holds a possible date."""
    for field in fields:
        if not isinstance(field, str) or not (match := _DATE.match(field)):
            continue
        parts = list(match.groups())
        if parts[2] in ("0", "00"):  # scanning programs write what they do not know as zeros
            parts = parts[: 1 if parts[1] in ("0", "00") else 2]
        date = from_parts(parts, Source.METADATA)
        if date and (date.start not in _UNSET_CLOCKS or date.precision in (Precision.YEAR, Precision.MONTH)):
            return date
    return None
