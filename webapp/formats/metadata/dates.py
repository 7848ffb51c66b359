"""Capture dates: how exactly they are known, and how metadata and the names of files and folders spell them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from webapp.formats.filenames import is_bundle, without_extension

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

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {spelling: n for n, name in enumerate(_MONTHS, 1) for spelling in (name, name[:3])} | {"sept": 9}
_YEAR = r"(?P<year>(?:18|19|20)\d\d)"

# IMG_20181222_180405, "Screenshot 2021-03-09 at 10.12.44", PXL_20210309_101244123, IMG20181222180405
_YEAR_FIRST = re.compile(
    r"(?<!\d)(?P<year>(?:18(?=\d\d\D)|19|20)\d\d)(?P<gap>[-_. ]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)"
    r"(?=\D|$|\d{6}(?:\d{3})?(?!\d))"
)
# "24.12.2019", Telegram's photo_12@09-03-2021_10-12-44
_YEAR_LAST = re.compile(r"(@)?(?<![\d.])(\d\d?)([-_.])(\d\d?)\3((?:18|19|20)\d\d)(?!\d)")
# "Scan 4 Jul 2019", "Photo July 4, 2019"
_MONTH_NAME = rf"(?<![a-z])(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th)?"
_IN_WORDS = [
    re.compile(rf"{first}[-_ ]{second}[-_, ]+{_YEAR}(?!\d)", re.IGNORECASE)
    for first, second in ((_DAY, _MONTH_NAME), (_MONTH_NAME, _DAY))
]
_MONTH_THEN_TITLE = re.compile(rf"{_YEAR}[-._](?P<month>\d\d) [^\d(]")  # "1987-06 Grandma"
# "1936 wedding", "Grandpa, June 1951", "Ann (c. 1950)"
_AMONG_WORDS = re.compile(
    rf"(?<![^\s,(\[])(?:(?P<rough>{ROUGH.pattern})|(?:{_MONTH_NAME},? )?(?P<plain>(?:18|19|20)\d\d))(?![^\s,)\]])",
    re.IGNORECASE,
)
# After these words a number counts something, or says when the files were made.
_NOT_A_TITLE = re.compile(
    r"(?:dsc\w?|img|imag[eo]\w*|immagine|pic\w*|photo|foto|bild|scan\w*|page|frame|slide|neg\w*|film|roll|file|video"
    r"|vid|mov|clip|untitled|screenshot|copy|kopie|edit\w*|no|nr|number|id|room|flat|box|born|died|backup|export\w*"
    r"|import\w*|takeout|archive|download\w*|camera|px|\w)",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"(?:[-_T. ]|\s(?:-|[^\W\d]{1,3}(?:\s[^\W\d]{2,3})?)\s)?"  # a separator, or "at" in any language
    r"(?:(\d\d?)[-_.:h](\d\d)[-_.:m](\d\d)|(\d\d)(\d\d)(\d\d)(?:\d{3})?)(?!\d)(?:\s?([AP])M(?![a-z]))?",
    re.IGNORECASE,
)
# Milliseconds since 1970, from Facebook, WeChat, LINE and some cameras.
_TIMESTAMP = re.compile(r"(?:FB_IMG_|IMG_|mmexport|wx_camera_|microMsg\.|line_|)(1[2-9]\d{11})(?!\d)", re.IGNORECASE)
# Digits in a checksum, a UUID or a photo site's id spell a date only by chance.
_IDENTIFIER = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f])[0-9a-f]{20,}|^\d+(?:_[0-9a-f]{9,})+_[a-z]\b",
    re.IGNORECASE,
)

_MONTH_FIRST_FOLDER = re.compile(rf"(?P<month>[a-z]+)[-_., ]+{_YEAR}(?!\d)")
_YEAR_FIRST_FOLDER = re.compile(
    rf"(?:photos from )?{_YEAR}"  # Takeout's "Photos from 2019"
    r"(?:[-_./ ]?(?P<month>\d\d(?!st|nd|rd|th))(?:[-_./ ]?(?P<day>\d\d(?!st|nd|rd|th)))?(?!\d)"
    rf"|[-_./ ]+(?P<month_name>{'|'.join(_MONTH_NUMBERS)})\b|(?!\d))"
)
_JOINED_YEAR = re.compile(r"(?<=[^\W\d_]{3})[-_](?=\d{4})")  # "Xmas_1966"; a file so named may be one of a series
# Several years, a decade, or a size in pixels.
_NOT_ONE_DATE = re.compile(
    r"\d{4}(?:\s*(?:[-–_&+,]|to|and)\s*(?:19|20)\d\d(?!\d)|-(?:1[3-9]|[2-9]\d)(?!\d)|'?s\b|x\d|px?\b)"
)
# Messengers and screenshot tools save the picture as it was shown, and leave out the orientation.
_AS_SHOWN = re.compile(
    r"IMG-\d{8}-WA\d|WhatsApp Image|FB_IMG_|received_\d|signal-\d|photo_(?:\d+@|20\d\d-)|mmexport"
    r"|Screen ?shot|Snapchat-",
    re.IGNORECASE,
)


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


def is_saved_as_shown(name: str) -> bool:
    """Whether the name is a messenger's or a screenshot's, so that someone who lies in the picture really lay."""
    return bool(_AS_SHOWN.match(name))


def from_file_name(name: str) -> CaptureDate | None:
    """The date in a name as phones, messengers and screenshot tools write it, or as people do."""
    name = _IDENTIFIER.sub("", without_extension(name))
    if timestamp := _TIMESTAMP.match(name):
        return from_timestamp(int(timestamp[1]) // 1000, Source.FILE_NAME)
    for parts, end in _days_in(name):
        if date := from_parts(parts, Source.FILE_NAME):
            return (len(parts) == 3 and from_parts([*parts, *_time_at(name, end)], Source.FILE_NAME)) or date
    return _among_words(name, Source.FILE_NAME)


def _among_words(name: str, source: Source) -> CaptureDate | None:
    """The one year or rough date in a title. A year without a title is as likely a counter."""
    matches = list(_AMONG_WORDS.finditer(name))
    if len(matches) != 1:
        return None
    found = matches[0]
    before, after = (re.findall(r"[^\W_]+", part) for part in (name[: found.start()], name[found.end() :]))
    if before and (before[-1].isdigit() or _NOT_A_TITLE.fullmatch(before[-1])) and not found["month"]:
        return None
    if found["rough"]:  # of a file, "Ann 1936-2010" may be her life, and "1936-2010" two counters
        return None if found["last"] and source is Source.FILE_NAME else from_rough_words(found["rough"], source)
    has_title = any(word.isalpha() and not _NOT_A_TITLE.fullmatch(word) for word in before + after)
    month = _MONTH_NUMBERS.get((found["month"] or "").lower())
    return from_parts([found["plain"], month], source) if has_title or month else None


def _days_in(name: str) -> Iterator[tuple[Sequence[str], int]]:
    """What may be a year, a month and a day, and where it ends."""
    for match in _YEAR_FIRST.finditer(name):
        yield match.group("year", "month", "day"), match.end()
    for match in filter(None, (pattern.search(name) for pattern in _IN_WORDS)):
        yield (match["year"], str(_MONTH_NUMBERS.get(match["month"].lower(), 0)), match["day"]), match.end()
    if titled := _MONTH_THEN_TITLE.match(name):
        yield titled.group("year", "month"), titled.end()
    for match in _YEAR_LAST.finditer(name):
        telegram, first, gap, second, year = match.groups()
        if telegram or int(first) > 12 or int(first) == int(second):
            yield (year, second, first), match.end()
        elif int(second) > 12:
            yield (year, first, second), match.end()
        else:  # with dots the day comes first; otherwise that depends on the country, and only the year is certain
            yield (year, second, first) if gap == "." else (year,), match.end()


def _time_at(name: str, start: int) -> list[int]:
    if not (match := _TIME.match(name, start)):
        return []
    hour, minute, second = (int(part) for part in match.groups()[:6] if part)
    return [hour % 12 + 12 * (match[7] in "Pp") if match[7] else hour, minute, second]


def from_folder_names(names: Sequence[str]) -> Iterator[CaptureDate | None]:
    """The date in each folder's name, the nearest first. `names` run from the outermost in."""
    if any(map(is_bundle, names)):
        return  # its folders are named for the day of the import
    names = [name.strip().lstrip("[(").lower() for name in names]
    for index in reversed(range(len(names))):
        # A month and a day may be folders of their own, as in 2019/07/04.
        path = "/".join(names[index:])
        if (match := _MONTH_FIRST_FOLDER.match(names[index])) and match["month"] in _MONTH_NUMBERS:
            parts = [match["year"], _MONTH_NUMBERS[match["month"]]]
        elif (match := _YEAR_FIRST_FOLDER.match(path)) and not _NOT_ONE_DATE.match(path):
            parts = [match["year"], match["month"] or _MONTH_NUMBERS.get(match["month_name"]), match["day"]]
        else:
            yield _among_words(_JOINED_YEAR.sub(" ", names[index]), Source.FOLDER_NAME)
            continue
        yield from (from_parts(parts[:length], Source.FOLDER_NAME) for length in (3, 2, 1))
