"""The timeline, and what can be done to a selection of photos or to one of them."""

from typing import Any

from flask import Blueprint, Response, render_template, request

from webapp.library import search
from webapp.library.annotating import redetection, typed_dates
from webapp.library.catalog import dating, people, photos, renditions, tags, timeline, visible
from webapp.library.engines import methods
from webapp.library.scanning import scan
from webapp.library.sources import subtrees
from webapp.models import Directory, Photo
from webapp.views.common import as_id, done, fetch, library, wants_fragment
from webapp.views.photo_lists import photo_page, selected_ids, selection, tiles
from webapp.words import date_in_words

blueprint = Blueprint("photos", __name__)
DATE_SOURCES = {
    "metadata": "From the file’s metadata",
    "takeout": "From Google Takeout",
    "file name": "From the file’s name",
    "folder name": "From the folder’s name",
    "user": "Set by hand",
}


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
    photos.set_hidden(selected_ids(), action == "hide")
    return done()


@blueprint.post("/photos/favourite")
def toggle_favourite() -> Response:
    photos.toggle_favourite(selected_ids())
    return done()


@blueprint.post("/photos/turn")
def turn() -> Response:
    chosen = visible.photos().where(selection()).limit(redetection.MOST_TURNED + 1)
    redetection.turn(library(), list(chosen), request.values.get("quarters", 0, type=as_id))
    return done()


@blueprint.app_template_filter()
def exact_date(photo: Photo) -> str:
    return photo.date_words or date_in_words(photo.taken_at, photo.date_precision)


@blueprint.app_template_filter()
def date_origin(photo: Photo) -> str:
    """Where a photo's date comes from, and how exact it is."""
    if photo.taken_at is None:
        return "Marked as unknown by hand" if photo.set_date else "Nothing in or around the file gives a date"
    source = DATE_SOURCES.get(photo.date_source or "", "Not checked yet; it may be the time when the file was saved")
    if photo.date_words and photo.taken_at:
        return f"{source}; sorted as {photo.taken_at.year}"
    return source if photo.date_precision in (None, "time") else f"{source}; known to the {photo.date_precision}"


def _chosen() -> Any:
    if "directory" in request.values:
        return subtrees.has_file_in(fetch(Directory, request.values.get("directory", 0, type=as_id)))
    return selection()


@blueprint.post("/dates")
def change_date() -> Response:
    """The photos are a `directory` with all beneath it, or the fields of `photo_lists.selection`."""
    match request.form.get("instead"):
        case "unknown":
            dating.set_date(_chosen(), None)
        case "restore":
            dating.restore(_chosen())
        case _:
            typed_dates.apply(_chosen(), request.form.get("date", ""))
    return done("The date was like that already.")


blueprint.add_app_template_global(tags.without_a_face, "tags_without_a_face")
blueprint.add_app_template_global(renditions.others_of, "stacked_with")


@blueprint.post("/photos/<int:photo_id>/renditions/<int:rendition_id>/unstack")
def unstack(photo_id: int, rendition_id: int) -> Response:
    renditions.unstack(photo_id, rendition_id)
    return done()


@blueprint.post("/tags/<int:tag_id>/remove")
def remove_tag(tag_id: int) -> Response:
    tags.remove(tag_id)
    return done()
