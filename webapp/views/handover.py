"""Handing photos over: a gallery, copies with the names inside, or the original files."""

from io import BytesIO

from flask import Blueprint, Response, render_template, request, send_file

from webapp.formats.filenames import safe_name
from webapp.library import search
from webapp.library.catalog import photos, visible
from webapp.library.exchange.selection import ExportOptions
from webapp.library.exporting import exporting
from webapp.library.handover import gallery, named_files, originals
from webapp.views.common import download
from webapp.views.photo_lists import selection, selection_fields

blueprint = Blueprint("handover", __name__)

PHOTOS_SHOWN = 12


@blueprint.get("/download")
def choose() -> str:
    listing = photos.timeline(selection())
    return render_template(
        "handover/choose.html",
        fields=selection_fields(),
        search_text=request.args.get("q", ""),
        total_in_words=photos.count_in_words(listing),
        first_photos=list(listing.limit(PHOTOS_SHOWN)),
    )


@blueprint.get("/download/ways")
def ways() -> str:
    """Says what the download will hold before it begins. Apart from the page, since it looks at every file."""
    where, query = selection(), request.args.get("q", "")
    guesses = named_files.count_guesses(where)
    return render_template(
        "handover/_ways.html",
        fields=selection_fields(),
        census=originals.census(where),
        title=gallery.usual_title(search.understand(query).people),
        longest_video=gallery.LONGEST_VIDEO,
        guesses=guesses,
        guesses_in_words=named_files.guesses_in_words(guesses),
    )


@blueprint.get("/download/<any(gallery, photos, originals):name>.zip")
def as_zip(name: str) -> Response:
    given = {option: request.args.get(option) for option in exporting.FORMATS[name].options}
    kind, export = exporting.prepare(name, request.args.get("q", ""), ExportOptions.parse(given))
    export.selected = selection()
    return download(exporting.stream(kind, export), kind.file_name)


@blueprint.get("/photos/<int:photo_id>/download")
def one_photo(photo_id: int) -> Response:
    path, corrected = named_files.one_photo(visible.photo(photo_id))
    name = safe_name(path.stem) + path.suffix
    return send_file(BytesIO(corrected) if corrected else path, as_attachment=True, download_name=name, etag=False)
