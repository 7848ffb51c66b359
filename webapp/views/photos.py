"""The timeline, and paging for every grid of photos."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from flask import Blueprint, Response, render_template, request

from webapp.library.catalog import people, photos, visible
from webapp.library.engines import methods
from webapp.library.scanning import scan
from webapp.models import Photo
from webapp.views.common import as_id, done, ids, wants_fragment

blueprint = Blueprint("photos", __name__)

PHOTOS_PER_PAGE = 120


@dataclass(frozen=True)
class PhotoPage:
    """What `photos/_tiles.html` shows."""

    photos: list[Photo]
    after: Photo | None
    next_url: str | None
    link_query: str  # carries a search on to the photo's page, for previous and next


def photo_page(where: Any = True, *, search: str = "", hidden: bool = False) -> PhotoPage:
    """The stretch of matching photos that follows the request's `after`. The next one is at the same path."""
    after = visible.photos().where(Photo.id == request.args.get("after", 0, type=as_id)).get_or_none()
    found = list(photos.timeline(where, after, hidden=hidden).limit(PHOTOS_PER_PAGE + 1))
    shown = found[:PHOTOS_PER_PAGE]
    next_url = f"{request.path}?{urlencode({**request.args, 'after': shown[-1].id})}" if found != shown else None
    return PhotoPage(
        shown, after if wants_fragment() else None, next_url, f"?{urlencode({'q': search})}" if search else ""
    )


@blueprint.get("/photos")
def timeline() -> str:
    hidden, year = "hidden" in request.args, request.args.get("year", type=as_id)
    page = photo_page(Photo.taken_at < f"{year + 1:04}" if year else True, hidden=hidden)
    if wants_fragment():
        return render_template("photos/_tiles.html", page=page)
    return render_template(
        "photos/timeline.html",
        page=page,
        hidden=hidden,
        total=photos.timeline(hidden=hidden).count(),
        any_hidden=photos.timeline(hidden=True).exists(),
        years=[] if hidden else photos.years(),
        chosen_year=year,
        unnamed=people.unnamed().count(),
        on_fallback=methods.should_mention_fallback("browser"),
        scanning=scan.has_work(),
    )


@blueprint.post("/photos/<any(hide, show):action>")
def set_hidden(action: str) -> Response:
    photos.set_hidden(ids("photo"), action == "hide")
    return done()
