"""The capture date of a video, from its container's tags or from an AVCHD camcorder's picture stream."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from webapp.formats.metadata import dates

_CAMCORDER_MARK = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_YEAR_AND_MONTH, _DAY_AND_TIME = 0x18, 0x19
_TAGS_OF_PHONES = ("com.android.", "com.apple.quicktime.", "com.samsung.")
# Who wrote the file, by its brands and the name of its picture track's handler.
_WRITERS_OF_UTC = re.compile(r"Core Media|produced by Google|XAVC|MSNV|mp4.*CAEP")  # the last three: Sony and Canon
_CAMERAS = re.compile(r"XAVC|MSNV|CAEP|niko|pana|3gp|GoPro|DJI|Ambarella|VideoHandle\b")


class Dates(NamedTuple):
    """On the local clock."""

    taken: str
    saved: str  # by an unknown program, which may have been digitising a tape


def stated(container: str, tags: Mapping[str, str], stream_start: bytes) -> Dates:
    """`tags` have their names in lower case, and `stream_start` is how the first frame begins."""
    writer = " ".join(tags.get(name, "") for name in ("major_brand", "compatible_brands", "handler_name"))
    is_phone = any(name.startswith(_TAGS_OF_PHONES) for name in tags)
    date, created = tags.get("date", ""), tags.get("creation_time", "")
    # The formats ask for UTC. Phones obey, whereas many cameras know no time zone and write their clock's time.
    if is_phone or "matroska" in container or _WRITERS_OF_UTC.search(writer):
        created = _local(created, tags.get("com.samsung.android.utc_offset"))
    is_camera = is_phone or container == "avi" or "make" in tags or _CAMERAS.search(writer)
    # `date` is a full local time, as older iPhones write it, or else may be no more than a year.
    taken = [_camcorder_date(stream_start), tags.get("com.apple.quicktime.creationdate", ""), date * (":" in date)]
    return Dates(_first_date([*taken, created, date] if is_camera else taken), _first_date([created, date]))


def _first_date(fields: list[str]) -> str:
    return next(filter(dates.from_metadata, fields), "")


def _local(utc: str, offset: str | None) -> str:
    """In the time zone that the file states, or else in this computer's."""
    with suppress(ValueError, OverflowError, OSError):
        moment = datetime.fromisoformat(utc)
        if moment.year > 1970:  # an unset clock must stay recognisable
            return moment.astimezone(datetime.strptime(offset, "%z").tzinfo if offset else None).isoformat()
    return utc


def _camcorder_date(stream_start: bytes) -> str:
    """After the mark and a count come entries of a tag and four bytes, in binary-coded decimal."""
    note = stream_start.replace(b"\0\0\3", b"\0\0").partition(_CAMCORDER_MARK)[2]  # H.264 escapes runs of zeros
    body = note[1 : 1 + 5 * note[0]] if note else b""
    entries = {body[start]: body[start + 1 : start + 5].hex() for start in range(0, len(body) - 4, 5)}
    month, day = entries.get(_YEAR_AND_MONTH), entries.get(_DAY_AND_TIME)
    return f"{month[2:6]}-{month[6:]}-{day[:2]} {day[2:4]}:{day[4:6]}:{day[6:]}" if month and day else ""
