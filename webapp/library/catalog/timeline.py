"""Moving through a list of photos: newest first, with the undated ones last.

Every function takes the list as a query that `photos.timeline` made.
"""

from __future__ import annotations

import calendar
from datetime import datetime
from typing import Any

from peewee import Case, ModelSelect, Tuple, fn

from webapp.database import db
from webapp.models import Photo

UNDATED = "undated"
# The section of the timeline that a photo is in: "2019-06", or "1975" if only the year is known, or "undated".
# Such a year is stored as its first second. Asking that first lets SQLite answer from the index for all other photos.
_ONLY_THE_YEAR = (fn.SUBSTR(Photo.taken_at, 5) == "-01-01 00:00:00") & (Photo.date_precision == "year")
MONTH: Any = fn.COALESCE(fn.SUBSTR(Photo.taken_at, 1, Case(None, [(_ONLY_THE_YEAR, 4)], 7)), UNDATED).coerce(False)


def month_of(photo: Photo) -> str:
    """`MONTH`, for a photo in hand."""
    return str(photo.taken_at)[: 4 if photo.date_precision == "year" else 7] if photo.taken_at else UNDATED


def month_in_words(month: str, *, short: bool = False) -> str:
    year, _, number = month.partition("-")
    names = calendar.month_abbr if short else calendar.month_name
    return f"{names[int(number)]} {year}" if number else year.capitalize()


def heading(month: str, *, short: bool = False) -> str:
    """`month_in_words`, except where the year is only the middle of a rough date."""
    if not month.isdigit():
        return month_in_words(month, short=short)
    theirs = (
        Photo.select(Photo.date_words).distinct().where(Photo.taken_at == f"{month}-01-01 00:00:00", _ONLY_THE_YEAR)
    )
    words = list(theirs.where(Photo.shown == 1).limit(2).scalars())
    return f"Around {month}" if len(words) > 1 else words[0] if any(words) else month


def months(photos: ModelSelect[Photo]) -> dict[str, int]:
    """How many photos each section has, in the order of the list."""
    counts = dict(db.execute(photos.select(MONTH, fn.COUNT(1)).group_by(MONTH).order_by()))
    return {month: counts[month] for month in sorted(counts, key=lambda key: key.replace(UNDATED, ""), reverse=True)}


def first_in(photos: ModelSelect[Photo], month: str) -> Photo | None:
    near = Photo.taken_at.is_null() if month == UNDATED else Photo.taken_at.between(month, f"{month}.")
    return photos.where(near, MONTH.in_([month])).get_or_none()


def nearest_to(photos: ModelSelect[Photo], period: str) -> Photo | None:
    """The last photo of a year or a month such as "2019-06", or else the last before it, or else the oldest."""
    return photos.where(Photo.taken_at < f"{period}.").get_or_none() or _dated_from_oldest(photos).get_or_none()


def place_of(photo: Photo) -> str:
    """Where the photo now is in the list. Unlike its id, this stays where it is when the photo gets another date."""
    return f"{photo.id}@{photo.taken_at.isoformat() if photo.taken_at else ''}"


def photo_at(place: str) -> Photo:
    """A stand-in for the photo that was there, for `following`. Raises `ValueError`."""
    photo_id, _, moment = place.partition("@")
    return Photo(id=int(photo_id[:18]), taken_at=datetime.fromisoformat(moment) if moment else None)


def following(photo: Photo) -> Any:
    """The condition that a photo comes after this one."""
    if photo.taken_at is None:
        return Photo.taken_at.is_null() & (Photo.id < photo.id)
    return _dated_before(photo) | Photo.taken_at.is_null()


def older(photos: ModelSelect[Photo], photo: Photo, count: int) -> list[Photo]:
    """Those that follow the photo. Dated and undated ones are asked for apart, so that each query can seek."""
    found = list(photos.where(_dated_before(photo)).limit(count)) if photo.taken_at else []
    undated = photos.where(Photo.taken_at.is_null(), following(photo))
    return found + list(undated.limit(count - len(found))) if len(found) < count else found


def newer(photos: ModelSelect[Photo], photo: Photo, count: int) -> list[Photo]:
    """Those that come before the photo, the nearest first."""
    dated = _dated_from_oldest(photos)
    if photo.taken_at is not None:
        return list(dated.where(Tuple(Photo.taken_at, Photo.id) > (str(photo.taken_at), photo.id)).limit(count))
    found = list(photos.where(Photo.taken_at.is_null(), Photo.id > photo.id).order_by(Photo.id).limit(count))
    return found + list(dated.limit(count - len(found))) if len(found) < count else found


def _dated_from_oldest(photos: ModelSelect[Photo]) -> ModelSelect[Photo]:
    return photos.where(Photo.taken_at.is_null(False)).order_by(Photo.taken_at, Photo.id)


def _dated_before(photo: Photo) -> Any:
    return Tuple(Photo.taken_at, Photo.id) < (str(photo.taken_at), photo.id)
