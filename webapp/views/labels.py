"""Labels in and out: import with a preview, downloads, and sidecars."""

import re
from typing import IO, Any

from flask import Blueprint, Response, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from facecore.work import Finished, finish
from webapp.errors import UserError
from webapp.formats.datasets import readers
from webapp.formats.datasets.fields import ReadContext
from webapp.library.core.slices import resume
from webapp.library.datasets import schemes
from webapp.library.exchange.selection import Export, ExportOptions
from webapp.library.exporting import exporting
from webapp.library.handover import named_files
from webapp.library.importing import importing, matching
from webapp.library.importing.merging import ImportOptions
from webapp.library.importing.uploads import Upload
from webapp.library.scanning import scan
from webapp.library.search import condition
from webapp.library.sources import folders
from webapp.views.access import requires
from webapp.views.common import as_number, done, download, library
from webapp.views.folders import given_path

blueprint = Blueprint("labels", __name__, url_prefix="/labels")

LISTED = 50  # names or problems on a page


def _import(upload: Upload, *, preview: bool) -> importing.Report:
    given = request.values
    flags = {name: name in given for name in ("complete", "overwrite", "confirm")}
    if (threshold := given.get("threshold", type=as_number)) is None and given.get("threshold", "").strip():
        raise UserError("The threshold must be a number, such as 0.5.")
    options = ImportOptions(**flags, proposals=given.get("proposals", "").strip() or None, threshold=threshold)
    categories = [name.strip() for name in given.get("category", "").split(",") if name.strip()]
    return finish(importing.import_labels(upload.match(categories), upload.title, options, preview=preview))


def _files(field: str) -> list[tuple[str, IO[bytes]]]:
    request.max_content_length = readers.MAX_BYTES
    if files := [(file.filename, file.stream) for file in request.files.getlist(field) if file.filename]:
        return files
    raise UserError("Choose a label file first.")


@blueprint.get("")
@requires("annotator")
def index(upload_problem: str | None = None, export_problem: str | None = None) -> str:
    export = Export(request.args.get("q", "").strip())
    try:
        photos, videos, search_problem = export.chosen().count(), export.chosen(videos=True).count(), None
    except UserError as error:
        photos, videos, search_problem = 0, 0, str(error)
    return render_template(
        "labels/index.html",
        query=export.query,
        photos=photos,
        videos=videos,
        formats=exporting.FORMATS,
        scheme_choices=[(name, name) for name in schemes.by_name()],
        extensions=(*readers.EXTENSIONS, *readers.DESCRIPTIONS, ".zip"),
        search_problem=search_problem,
        upload_problem=upload_problem,
        export_problem=export_problem,
    )


@blueprint.post("")
def upload_files() -> BaseResponse | tuple[str, int]:
    try:
        (new := Upload(library())).add(_files("files"))
    except UserError as error:
        return index(str(error)), 422
    return redirect(url_for(".preview", token=new.token), 303)


@blueprint.post("/folders")
@requires("admin")
def choose_person_folders() -> BaseResponse | tuple[str, int]:
    """The folder joins the library, since names go onto the faces that a scan finds."""
    try:
        readers.read_person_folders(folder := folders.checked_folder(given_path()), ReadContext())
        folders.add(library(), folder)
    except UserError as error:
        return index(str(error)), 422
    (new := Upload(library())).person_folders = folder
    return redirect(url_for(".preview", token=new.token), 303)


@blueprint.post("/import/<token>/images")
def upload_images(token: str) -> BaseResponse:
    Upload(library(), token).add(_files("images"), images=True)
    return redirect(url_for(".preview", token=token), 303)


@blueprint.get("/import/<token>")
@requires("annotator")
def preview(token: str) -> str:
    """A file that cannot be read still gets its page, because another choice there may mend it."""
    upload, report, problem = Upload(library(), token), None, None
    if upload.person_folders and scan.has_work():
        return render_template("labels/waiting.html", upload=upload)
    try:
        report = _import(upload, preview=True)
    except UserError as error:
        problem = re.sub(r" \(--\w+\)", "", str(error))  # the command's name for the choice
    return render_template(
        "labels/preview.html",
        upload=upload,
        report=report,
        problem=problem,
        needs_images=report and any(reason == matching.NO_IMAGE for _, reason in report.problems),
        listed=LISTED,
    )


@blueprint.post("/import/<token>")
def apply(token: str) -> Response:
    report = _import(upload := Upload(library(), token), preview=False)
    upload.discard()
    after = "review.index" if report.counts["proposals"] else "people.index" if report.counts["named"] else ".index"
    return done("Nothing changed.", go=url_for(after))


@blueprint.get("/export")
@requires("annotator")
def export() -> Response | tuple[str, int]:
    """The form sends every field, so those that the format has no use for are passed over."""
    name = request.args.get("format", "")
    fitting = exporting.FORMATS[name].options if name in exporting.FORMATS else ()
    given: dict[str, Any] = {key: request.args[key] for key in fitting if key in request.args}
    given |= dict.fromkeys(given.keys() & ExportOptions.flags(), True)
    try:
        kind, chosen = exporting.prepare(name, request.args.get("q", ""), ExportOptions.parse(given))
    except UserError as error:
        return index(export_problem=str(error)), 422
    return download(exporting.stream(kind, chosen, with_notes=True), exporting.file_name(kind, chosen))


@blueprint.post("/sidecars")
@requires("admin")
def write_sidecars() -> str:
    """One slice of the work. The fragment asks for the next."""
    choices = {name: name in request.form for name in ("lightroom", "guesses")}
    work = "sidecars", (query := request.form.get("q", "")), *choices.values()
    outcome = resume(library(), work, lambda: named_files.write_sidecars(condition(query), under=None, **choices))
    if not isinstance(outcome, Finished):
        return render_template("labels/_sidecars.html", progress=outcome)
    tally = outcome.result
    left_out = named_files.guesses_in_words(tally.guesses_left_out)
    return render_template("labels/_sidecars.html", tally=tally, guesses_in_words=left_out, listed=LISTED)
