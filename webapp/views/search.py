"""Search results, their download, and completion in the search box."""

from flask import Blueprint, render_template, request

from webapp.library import search
from webapp.library.catalog import overview, people, photos
from webapp.views.common import wants_fragment
from webapp.views.photo_lists import photo_page, tiles

blueprint = Blueprint("search", __name__, url_prefix="/search")

PEOPLE_SHOWN = 12


@blueprint.get("")
def results() -> str | tuple[str, int]:
    query = request.args.get("q", "").strip()
    if not query:
        return render_template("search/start.html", people=search.completions("", PEOPLE_SHOWN))
    try:
        found = search.understand(query)
    except search.QueryError as error:
        return render_template("search/start.html", search_text=query, error=error), 422
    page = photo_page(found.where, search=query)
    if wants_fragment():
        return tiles(page)
    return render_template(
        "search/results.html",
        search_text=query,
        page=page,
        remark=found.remark,
        people=people.by_id(found.people[:PEOPLE_SHOWN]).values(),
        unnamed=people.unnamed().count(),
    )


@blueprint.get("/count")
def count() -> str:
    """Apart from the results, which need only look as far as their first page."""
    return overview.count_in_words(photos.timeline(search.condition(request.args.get("q", ""))))


@blueprint.get("/completions")
def completions() -> str:
    return render_template("search/_completions.html", completions=search.completions(request.args.get("q", "")))
