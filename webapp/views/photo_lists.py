"""Lists of photos: showing one a stretch at a time, and reading which of its photos a request is about.

`static/js/photos/choice.js` writes the fields of a selection.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from flask import render_template, request
from peewee import SQL, ModelSelect, fn

from webapp.database import listed
from webapp.errors import UserError
from webapp.library import search
from webapp.library.catalog import photos, timeline, visible
from webapp.models import Photo
from webapp.views.common import as_id, ids, wants_fragment

PHOTOS_PER_STRETCH = 120
OWN_ROW_FROM = 8  # a month with fewer photos shares its row with the month before it
SELECTION_FIELDS = ("q", "hidden", "newest", "all", "months", "not_months", "photos", "not_photos", "photo")
MOST_IDS = 1_000_000


@dataclass(frozen=True)
class Cell:
    photo: Photo
    month: str
    starts_month: bool
    starts_row: bool


@dataclass(frozen=True)
class PhotoPage:
    """What `photos/_tiles.html` shows."""

    cells: list[Cell]
    query: str
    hidden: bool
    newer_url: str | None
    older_url: str | None = None
    lacking: str | None = None  # the year or month that was asked for, if it has no photos

    @property
    def link_query(self) -> str:
        """Carries the list on to a photo's page, for its previous and next."""
        fields = {name: value for name, value in {"q": self.query, "hidden": int(self.hidden)}.items() if value}
        return f"?{urlencode(fields)}" if fields else ""

    @property
    def newest_id(self) -> int:
        return int(Photo.select(fn.MAX(Photo.id)).scalar() or 0)


def photo_page(where: Any = True, *, search: str = "", hidden: bool = False) -> PhotoPage:
    """The stretch `after` or `before` the request's photo, or the one from its `month` or `year`, or the first."""
    listing, size = photos.timeline(where, hidden=hidden), PHOTOS_PER_STRETCH
    after, before = (_photo_given(name) for name in ("after", "before"))
    if before:
        found = timeline.newer(listing, before, size + 1)
        shown, previous = found[:size][::-1], found[size] if len(found) > size else None
        return PhotoPage(_cells(shown, previous), search, hidden, _url(before=shown[0].id) if previous else None)
    start, lacking = (None, None) if after else _start(listing)
    previous = after if wants_fragment() else None
    if after:
        found = timeline.older(listing, after, size + 1)
    elif start:
        found = [start, *timeline.older(listing, start, size)]
    else:
        found = list(listing.limit(size + 1))
    newer_url = _url(before=start.id) if start and timeline.newer(listing, start, 1) else None
    older_url = _url(after=found[size - 1].id) if len(found) > size else None
    return PhotoPage(_cells(found[:size], previous), search, hidden, newer_url, older_url, lacking)


def tiles(page: PhotoPage) -> str:
    return render_template("photos/_tiles.html", page=page)


def _photo_given(name: str) -> Photo | None:
    photo_id = request.args.get(name, type=as_id)
    return visible.photos().where(Photo.id == photo_id).get_or_none() if photo_id else None


def _start(listing: ModelSelect[Photo]) -> tuple[Photo | None, str | None]:
    month, year = request.args.get("month", ""), request.args.get("year", "")
    if month and (first := timeline.first_in(listing, month)):
        return first, None
    if not re.fullmatch(r"[0-9]{4}(-(0[1-9]|1[0-2]))?", period := month or year):
        return None, None
    nearest = timeline.nearest_to(listing, period)
    return nearest, None if nearest and str(nearest.taken_at).startswith(period) else timeline.month_in_words(period)


def _cells(found: list[Photo], previous: Photo | None) -> list[Cell]:
    months = [timeline.month_of(photo) for photo in found]
    sizes, earlier = Counter(months), [previous and timeline.month_of(previous), *months]
    return [
        Cell(photo, month, month != last, month != last and bool(last) and sizes[month] >= OWN_ROW_FROM)
        for photo, month, last in zip(found, months, earlier, strict=False)
    ]


def _url(**place: int) -> str:
    kept = {name: value for name, value in request.args.items() if name not in ("after", "before", "month", "year")}
    return f"{request.path}?{urlencode({**kept, **place})}"


def selection() -> Any:
    """The condition on `Photo`. It does not say whether a photo may be seen.

    `photo` gives plain ids. Otherwise `q` and `hidden` give a list, of which `all` is taken, or whole `months`, or
    single `photos`; `not_months` and `not_photos` are exceptions. Photos that came after `newest` are never taken.
    """
    given = request.values
    if "photo" in given:
        return Photo.id.in_(listed(ids("photo")))
    picked = Photo.id.in_(listed(_runs("photos")))
    if not given.get("all") and not given.get("months"):
        return picked
    months = timeline.MONTH.not_in(_months("not_months")) if given.get("all") else timeline.MONTH.in_(_months("months"))
    in_list = photos.in_list(hidden=bool(given.get("hidden"))) & search.condition(given.get("q", ""))
    seen = Photo.id <= given.get("newest", type=as_id) if given.get("newest", type=as_id) else True
    whole = in_list & months & seen & Photo.id.not_in(listed(_runs("not_photos")))
    return whole | picked if given.get("photos") else whole


def selected_ids() -> list[int]:
    return list(Photo.select(Photo.id).where(selection()).scalars())


def selection_fields() -> dict[str, str]:
    """The selection's fields, for a form or a link that passes it on."""
    return {name: request.values[name] for name in SELECTION_FIELDS if request.values.get(name)}


def _months(name: str) -> Any:
    """As one parameter, since there may be more months than SQLite takes parameters."""
    return SQL("(SELECT value FROM json_each(?))", [json.dumps(request.values.get(name, "").split(","))])


def _runs(name: str) -> list[int]:
    """The ids in a field such as "3-7,9"."""
    found: list[int] = []
    for part in filter(None, request.values.get(name, "").split(",")):
        run = re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", part)
        if not run or len(found) + len(span := range(int(run[1]), int(run[2] or run[1]) + 1)) > MOST_IDS:
            raise UserError(f"“{name}” must be a list of at most {MOST_IDS:,} ids, such as 3-7,9.")
        found += span
    return found
