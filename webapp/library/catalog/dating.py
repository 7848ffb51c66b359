"""When photos were taken: what their files say, and what a person set.

A photo keeps both dates. SQLite copies the one that counts into `taken_at` and the columns beside it.
"""

import calendar
import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from peewee import fn

from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.metadata import dates
from webapp.formats.metadata.dates import CaptureDate, Precision, Source, Years
from webapp.library.catalog import visible
from webapp.library.core.history import decision
from webapp.models import File, Photo
from webapp.words import counted, date_in_words

_COLUMNS = ("taken_at", "date_precision", "date_source", "date_words", "first_year", "last_year")
_UNITS = ("year", "month", "day", "hour", "minute", "second")
_AMOUNT = re.compile(r"[\s,]*(?:and\s+)?([-+−]?)\s*(\d{1,6})\s*([a-z]+)")


def columns(found: CaptureDate | None) -> dict[str, Any]:
    """The date's columns for a new photo."""
    return dict(zip(_COLUMNS, stored(found) or (), strict=False), found_date=stored(found)) if found else {}


def stored(value: CaptureDate | None) -> list[Any] | None:
    return [str(value.start), value.precision, value.source, *(value.years or ())] if value else None


def _parsed(start: Any = None, precision: Any = None, source: Any = None, *years: Any) -> CaptureDate | None:
    """The inverse of `stored`. An earlier version's date has no source and may be a file's time, so it is none."""
    if not (start and source):
        return None
    rough = Years(*years) if any(years) else None
    return CaptureDate(datetime.fromisoformat(str(start)), Precision(precision), Source(source), rough)


def note_found(photo: Photo, new: CaptureDate | None, *, alone: bool) -> None:
    """Take in the date that one of a photo's files gives, if it is better than the one that the photo has.

    If the file is `alone` in holding the photo, it may also correct that date.
    """
    old = _parsed(*photo.found_date or ())
    if old and not (new and (_is_better(new, old) or (alone and not _is_vaguer(new, old)))):
        return
    if stored(new) != photo.found_date:
        Photo.update(found_date=stored(new)).where(Photo.id == photo.id).execute()


def forget_folder_dates(photo_ids: Any) -> None:
    """These photos have moved, so the scan works out again any date that a folder's name gave them."""
    by_folder = fn.json_extract(Photo.found_date, "$[2]") == Source.FOLDER_NAME
    ids = listed(Photo.select(Photo.id).where(Photo.id.in_(photo_ids), by_folder).scalars())
    Photo.update(found_date=None).where(Photo.id.in_(ids)).execute()
    File.update(metadata_due=True).where(File.photo.in_(ids)).execute()


def date_of(photo: Photo) -> CaptureDate | None:
    """The date that counts."""
    precision, source = photo.date_precision or Precision.TIME, photo.date_source or Source.METADATA
    return _parsed(photo.taken_at, precision, source, photo.date_words, photo.first_year, photo.last_year)


def _is_better(new: CaptureDate, old: CaptureDate) -> bool:
    by_names = {new.source, old.source} <= {Source.FILE_NAME, Source.FOLDER_NAME}
    if by_names and (dates.is_before(new, old) or dates.is_before(old, new)):
        return new.start < old.start  # the later name tells when a copy was sent or saved
    if by_names and (dates.narrows(new, old) or dates.narrows(old, new)):
        return dates.narrows(new, old)
    return _rank(new) > _rank(old)


def _rank(value: CaptureDate) -> tuple[int, int]:
    return -list(Source).index(value.source), len(dates.iso(value))


def _is_vaguer(new: CaptureDate, old: CaptureDate) -> bool:
    """Whether a lesser source says the same with no more detail."""
    return new.source != old.source and (dates.narrows(old, new) or str(old.start).startswith(dates.iso(new)))


def _chosen(where: Any) -> Any:
    return Photo.id.in_(visible.photos().select(Photo.id).where(where))


def set_date(where: Any, value: CaptureDate | None) -> None:
    """Give the photos that match one date, or say that their date is unknown."""
    date = stored(replace(value, source=Source.USER)) if value else [None, None, Source.USER]
    with decision("") as made:
        count = counted(made.update(Photo, _chosen(where), set_date=date), "photo")
        words = value and (value.years.text if value.years else date_in_words(value.start, value.precision))
        made.label = f"Dated {count} {words}" if value else f"Marked {count} as undated"


def restore(where: Any) -> None:
    """Go back to the dates that the files give."""
    with decision("") as made:
        made.label = f"Restored the date of {counted(made.update(Photo, _chosen(where), set_date=None), 'photo')}"


@dataclass(frozen=True)
class Shift:
    months: int
    rest: timedelta
    in_words: str

    @classmethod
    def parse(cls, text: str) -> "Shift":
        """From words such as "+1 year", "-3 hours 30 minutes" or "2d". A sign holds until the next one."""
        amounts, sign, text = dict.fromkeys(_UNITS, 0), 1, text.strip().lower()
        for mark, number, word in _AMOUNT.findall(text):
            units = [unit for unit in _UNITS if f"{unit}s".startswith(word) or word == f"{unit[:3]}s"]
            if len(units) != 1:
                raise UserError(
                    f"“{word[:20]}” is not a clear unit. Use years, months, days, hours, minutes or seconds."
                )
            sign = {"": sign, "+": 1}.get(mark, -1)
            amounts[units[0]] += sign * int(number)
        if _AMOUNT.sub("", text) or not any(amounts.values()):
            raise UserError("Write how far to shift, as in +1 year or -3 hours 30 minutes.")
        words = " ".join(("+" if n > 0 else "−") + counted(abs(n), unit) for unit, n in amounts.items() if n)
        years, months, days, hours, minutes, seconds = amounts.values()
        return cls(12 * years + months, timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds), words)

    def applied_to(self, start: datetime, precision: Precision) -> CaptureDate | None:
        """A date stays as vague as it was: it moves from its middle, so a few hours leave "1975" as it is."""
        middle = {Precision.YEAR: 182.5, Precision.MONTH: 14.5, Precision.DAY: 0.5}.get(precision, 0)
        moment = start + timedelta(days=middle)
        year, month = divmod(12 * moment.year + moment.month - 1 + self.months, 12)
        try:
            moment = (
                moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1])) + self.rest
            )
        except (ValueError, OverflowError):
            return None
        parts = 6 if precision is Precision.TIME else list(Precision).index(precision) + 1
        return dates.first_possible([dates.from_parts(moment.timetuple()[:parts], Source.USER)])


def shift(where: Any, by: Shift) -> None:
    """Move the dates of the photos that match, as when a camera's clock was wrong. A rough date comes from no clock."""
    dated = Photo.select(Photo.id, Photo.taken_at, Photo.date_precision).where(
        _chosen(where), Photo.taken_at.is_null(False), Photo.date_words.is_null()
    )
    with decision("") as made:
        rows, shifted = db.execute(dated).fetchall(), {}
        if not rows:
            raise UserError("There is no exact date to shift. Set one instead.")
        for photo_id, start, precision in rows:
            if not (value := by.applied_to(datetime.fromisoformat(start), Precision(precision))):
                raise UserError("That would move a photo into the future, or to before photography began.")
            if str(value.start) != start:
                shifted[photo_id] = stored(value)
        if not shifted:
            raise UserError("These dates are not known exactly enough for so small a shift.")
        made.update_each(Photo, {photo_id: {"set_date": value} for photo_id, value in shifted.items()})
        made.label = f"Shifted the date of {counted(len(shifted), 'photo')} by {by.in_words}"
