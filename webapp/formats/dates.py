"""Capture dates as cameras and editors write them."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

_DATE = re.compile(r"\s*(\d{4})(?:[-:/.](\d\d?)(?:[-:/.](\d\d?)(?:[T ]+(\d\d?):(\d\d)(?::(\d\d))?)?)?)?(?!\d)")
_FIRST_PHOTOGRAPH = datetime(1826, 1, 1)
_UNSET_CLOCKS = {datetime(1899, 12, 30), datetime(1904, 1, 1), datetime(1970, 1, 1)}


def first_sensible(fields: Iterable[object]) -> datetime | None:
    """The first EXIF or XMP field that holds a possible date, as the camera's clock showed it."""
    for field in fields:
        if not isinstance(field, str) or not (match := _DATE.match(field)):
            continue
        year, month, day, hour, minute, second = match.groups()
        try:
            date = datetime(
                int(year), int(month or 1), int(day or 1), int(hour or 0), int(minute or 0), int(second or 0)
            )
        except ValueError:
            continue
        if _FIRST_PHOTOGRAPH <= date <= datetime.now() + timedelta(days=2) and date not in _UNSET_CLOCKS:
            return date
    return None
