"""The capture date of a video, from its container's tags or from an AVCHD camcorder's picture stream."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime

_CAMCORDER_MARK = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_YEAR_AND_MONTH, _DAY_AND_TIME = 0x18, 0x19
_TAGS_OF_PHONES = ("com.android.", "com.apple.quicktime.", "com.samsung.")


def date_fields(container: str, tags: Mapping[str, str], stream_start: bytes) -> Iterator[str]:
    """Candidates for the time on the camera's clock, best first. `stream_start` is how the first frame begins."""
    tags = {name.lower(): value for name, value in tags.items()}
    yield _camcorder_date(stream_start)
    yield tags.get("com.apple.quicktime.creationdate", "")
    stated, created = tags.get("date", ""), tags.get("creation_time", "")
    if ":" in stated:  # a full local time, as older iPhones write it; otherwise it may be no more than a year
        yield stated
    # The formats ask for UTC. Phones obey, whereas cameras mostly know no time zone and write their clock's time.
    in_utc = "matroska" in container or any(name.startswith(_TAGS_OF_PHONES) for name in tags)
    yield _local(created, tags.get("com.samsung.android.utc_offset")) if in_utc else created
    yield stated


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
