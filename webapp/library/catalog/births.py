"""Birth dates and ages. Both dates may be known only to the year or the month, so an age is a range."""

import calendar
import re
from datetime import date, datetime
from typing import Any

import numpy as np
from peewee import OP, Case, Expression, Value, fn

from facecore.grouping.faces import spread_over
from webapp.database import db
from webapp.errors import UserError
from webapp.formats.metadata.dates import WIDEST
from webapp.library.catalog import visible
from webapp.models import Face, Person, Photo

CLEAR_HEIGHT = 150.0  # pixels
EARLIEST_BIRTH = 1700


def _period(text: str) -> tuple[date, date]:
    """The first and last day of "1983", "1983-06" or "1983-06-04"."""
    year, *rest = map(int, text.split("-"))
    first, month = date(year, *[*rest, 1, 1][:2]), rest[0] if rest else 12
    return first, first if len(rest) == 2 else date(year, month, calendar.monthrange(year, month)[1])


def _known(taken_at: datetime, precision: str | None) -> str:
    return taken_at.date().isoformat()[: {"year": 4, "month": 7}.get(precision or "", 10)]


def _months(born: date, day: date) -> int:
    return 12 * (day.year - born.year) + day.month - born.month - (day.day < born.day)


def born_in_words(born: str) -> str:
    first = _period(born)[0]
    return {4: born, 7: f"{first:%B} {first.year}"}.get(len(born), f"{first.day} {first:%B} {first.year}")


def age_in(person: Person | None, photo: Photo) -> str | None:
    """The person's age in a photo: "4", "7 months" or a range. None if a date is unknown, or the photo is earlier."""
    if not person or not person.born or not photo.taken_at:
        return None
    born, taken = _period(person.born), _period(_known(photo.taken_at, photo.date_precision))
    if photo.first_year and photo.last_year:
        if photo.last_year - photo.first_year > WIDEST:
            return None
        taken = date(photo.first_year, 1, 1), date(photo.last_year, 12, 31)
    least, most = max(_months(born[1], taken[0]), 0), _months(born[0], taken[1])
    if most < 0:
        return None
    if most < 24 and most - least <= 2:
        return f"{least}–{most} months" if least != most else {0: "newborn", 1: "1 month"}.get(most, f"{most} months")
    return f"{least // 12}–{most // 12}" if least // 12 != most // 12 else str(most // 12)


def age_label(person: Person | None, photo: Photo) -> str | None:
    """`age_in`, in few enough letters to lie on a face: "age 4" or "7 mo"."""
    age = age_in(person, photo)
    return f"age {age}" if age and age[-1].isdigit() else age and re.sub("months?", "mo", age)


def _latest_day(text: Any) -> Any:
    """A day that is no earlier than any in a year, month or day, and earlier than the next."""
    return Expression(text, OP.CONCAT, fn.SUBSTR("-12-31", fn.LENGTH(text) - 3))


def _earliest_day(text: Any) -> Any:
    return Expression(text, OP.CONCAT, fn.SUBSTR("-01-01", fn.LENGTH(text) - 3))


def _taken(photo: Any, rough_year: Any) -> Any:
    exact = fn.SUBSTR(photo.taken_at, 1, Case(photo.date_precision, [("year", 4), ("month", 7)], 10))
    return fn.COALESCE(rough_year.cast("TEXT"), exact)


def _years(born: Any, day: Any) -> Any:
    return fn.SUBSTR(day, 1, 4) - fn.SUBSTR(born, 1, 4) - (fn.SUBSTR(day, 5) < fn.SUBSTR(born, 5))


def last_day(photo: Any = Photo) -> Any:
    """The latest that a `Photo` may have been taken."""
    return _latest_day(_taken(photo, photo.last_year))


def as_year(day: str) -> float:
    """A number that orders dates as `before_birth` does. A year or a month stands for its first day."""
    year, month, number = [*map(int, day.split("-")), 1, 1][:3]
    return year + (31 * (month - 1) + number - 1) / 372


def before_birth(born: Any = Person.born, photo: Any = Photo) -> Any:
    """The condition on `Photo` that it was certainly taken before a birth. It is never true of an undated photo."""
    return last_day(photo) < _earliest_day(born)


def may_be_aged(least: int, most: int) -> Any:
    """The condition on `Photo` and `Person` that the age which `age_in` shows reaches into a range of years."""
    youngest = _years(_latest_day(Person.born), _earliest_day(_taken(Photo, Photo.first_year)))
    # The years alone rule out most photos, and are much quicker to compare.
    roughly = (fn.SUBSTR(Photo.taken_at, 1, 4) - fn.SUBSTR(Person.born, 1, 4)).between(least, most + 1)
    return (
        fn.COALESCE(Photo.last_year - Photo.first_year <= WIDEST, roughly)
        & (youngest <= most)
        & (_years(_earliest_day(Person.born), last_day()) >= least)
    )


def stored_form(first: date, last: date) -> str:
    """A birth date as it is kept, from the first and last day that it may be."""
    if first > date.today():
        raise UserError("That birth date is in the future.")
    if first.year < EARLIEST_BIRTH:
        raise UserError(f"Nobody who was photographed was born before {EARLIEST_BIRTH}. Give the whole year.")
    for length in (10, 7, 4):
        if _period(text := first.isoformat()[:length]) == (first, last):
            return text
    raise UserError("Give a year, a month or a day, as in 1983, June 1983 or 4 June 1983.")


def through_the_years(person: Person, count: int, *, by_age: bool) -> list[Face]:
    """A clear face from each of at most `count` years, in order: calendar years, or years of their life."""
    year, birthday = fn.SUBSTR(Photo.taken_at, 1, 4) + 0, f"{_period(str(person.born))[0]:%m-%d}" if by_age else ""
    year = year - (fn.SUBSTR(Photo.taken_at, 6) < birthday) if by_age else year
    merit = Face.person.is_null(False) + fn.COALESCE(Face.score, 1) * fn.MIN(Face.height, CLEAR_HEIGHT) / CLEAR_HEIGHT
    dated = Face.select(Face.id, fn.MAX(merit)).join(Photo).where(Face.group == person, Photo.taken_at.is_null(False))
    best = [row[0] for row in db.execute(dated.group_by(year).order_by(year))]
    faces = visible.faces_by_id(best[place] for place in spread_over(np.arange(len(best)), count))
    return [face for face in faces if not by_age or age_in(person, face.photo)]


def confirmed_before_birth(person: Person) -> int:
    """How many faces the user has given to someone in photos from before their birth: one of the dates is wrong."""
    early = (
        Face.select().join(Photo).where(Face.person == person, Face.shown + 0 == 1, before_birth(Value(person.born)))
    )
    return early.count() if person.born else 0
