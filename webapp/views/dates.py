"""Setting and shifting the dates of a photo, a selection or a folder."""

from typing import Any

from flask import Blueprint, Response, request

from webapp.library.annotating import typed_dates
from webapp.library.catalog import dating
from webapp.library.sources import subtrees
from webapp.models import Directory, Photo
from webapp.views import selection
from webapp.views.access import requires
from webapp.views.common import as_id, done, fetch
from webapp.words import date_in_words

blueprint = Blueprint("dates", __name__, url_prefix="/dates")

SOURCES = {
    "metadata": "From the file’s metadata",
    "takeout": "From Google Takeout",
    "file name": "From the file’s name",
    "folder name": "From the folder’s name",
    "user": "Set by hand",
}


@blueprint.app_template_filter()
def exact_date(photo: Photo) -> str:
    return photo.date_words or date_in_words(photo.taken_at, photo.date_precision)


@blueprint.app_template_filter()
def date_origin(photo: Photo) -> str:
    """Where a photo's date comes from, and how exact it is."""
    if photo.taken_at is None:
        return "Marked as unknown by hand" if photo.set_date else "Nothing in or around the file gives a date"
    source = SOURCES.get(photo.date_source or "", "Not checked yet; it may be the time when the file was saved")
    if photo.date_words and photo.taken_at:
        return f"{source}; sorted as {photo.taken_at.year}"
    return source if photo.date_precision in (None, "time") else f"{source}; known to the {photo.date_precision}"


def _chosen() -> Any:
    if "directory" in request.values:
        return subtrees.has_file_in(fetch(Directory, request.values.get("directory", 0, type=as_id)))
    return selection.chosen()


@blueprint.post("")
@requires("annotator")
def change() -> Response:
    """The photos are a `directory` with all beneath it, or the fields of `selection.chosen`."""
    match request.form.get("instead"):
        case "unknown":
            dating.set_date(_chosen(), None)
        case "restore":
            dating.restore(_chosen())
        case _:
            typed_dates.apply(_chosen(), request.form.get("date", ""))
    return done("The date was like that already.")
