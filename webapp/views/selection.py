"""Reading which photos a request is about. `static/js/photos/choice.js` writes these fields."""

import json
import re
from typing import Any

from flask import request
from peewee import SQL

from webapp.database import listed
from webapp.errors import UserError
from webapp.library import search
from webapp.library.catalog import photos, timeline
from webapp.models import Photo
from webapp.views.common import as_id, ids

FIELDS = ("q", "hidden", "newest", "all", "months", "not_months", "photos", "not_photos", "photo")
MOST_IDS = 1_000_000


def chosen() -> Any:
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


def chosen_ids() -> list[int]:
    return list(Photo.select(Photo.id).where(chosen()).scalars())


def as_given() -> dict[str, str]:
    """The selection's fields, for a form or a link that passes it on."""
    return {name: request.values[name] for name in FIELDS if request.values.get(name)}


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
