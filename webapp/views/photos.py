"""The timeline, and what can be done to a selection of photos."""

from flask import Blueprint, Response, render_template, request

from webapp.library import search
from webapp.library.annotating import redetection
from webapp.library.catalog import people, photos, timeline
from webapp.library.engines import methods
from webapp.library.scanning import scan
from webapp.views import selection
from webapp.views.common import as_id, done, library, wants_fragment
from webapp.views.photo_lists import photo_page, tiles

blueprint = Blueprint("photos", __name__)
blueprint.add_app_template_filter(timeline.month_in_words)
blueprint.add_app_template_filter(timeline.heading)


@blueprint.get("/photos", endpoint="timeline")
def show_timeline() -> str:
    hidden = "hidden" in request.args
    page = photo_page(hidden=hidden)
    if wants_fragment():
        return tiles(page)
    return render_template(
        "photos/timeline.html",
        page=page,
        hidden=hidden,
        total=photos.timeline(hidden=hidden).count(),
        any_hidden=photos.timeline(hidden=True).exists(),
        any_favourites=photos.timeline(search.condition("is:favourite")).exists(),
        unnamed=people.unnamed().count(),
        on_fallback=methods.should_mention_fallback("browser"),
        scanning=scan.has_work(),
    )


@blueprint.get("/photos/months")
def months() -> str:
    """The scrubber of any list of photos."""
    listing = photos.timeline(search.condition(request.args.get("q", "")), hidden="hidden" in request.args)
    return render_template("photos/_months.html", months=timeline.months(listing))


@blueprint.post("/photos/<any(hide, show):action>")
def set_hidden(action: str) -> Response:
    photos.set_hidden(selection.chosen_ids(), action == "hide")
    return done()


@blueprint.post("/photos/favourite")
def toggle_favourite() -> Response:
    photos.toggle_favourite(selection.chosen_ids())
    return done()


@blueprint.post("/photos/turn")
def turn() -> Response:
    redetection.turn_all(library(), selection.chosen_ids(), request.values.get("quarters", 0, type=as_id))
    return done()
