"""Labels in and out: import with a preview, downloads, and sidecars."""

from typing import Any

from flask import Blueprint, Response, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from webapp.errors import UserError
from webapp.formats import readers
from webapp.library.core.slices import Finished, Paused
from webapp.library.exchange import exporting, importing, label_matching, label_uploads, sidecars
from webapp.library.search import condition
from webapp.views.access import requires
from webapp.views.common import done, download, library

blueprint = Blueprint("labels", __name__, url_prefix="/labels")

LISTED = 50  # names or problems on a page


def _chosen() -> Any:
    return condition(request.values.get("q", ""))


def _options() -> dict[str, bool]:
    return {name: name in request.values for name in ("complete", "overwrite")}


@blueprint.get("")
@requires("annotator")
def index(upload_problem: str | None = None) -> str:
    try:
        photos, search_problem = exporting.Export(_chosen()).chosen().count(), None
    except UserError as error:
        photos, search_problem = 0, str(error)
    return render_template(
        "labels/index.html",
        query=request.args.get("q", "").strip(),
        photos=photos,
        formats=exporting.FORMATS,
        extensions=(*readers.EXTENSIONS, ".zip"),
        search_problem=search_problem,
        upload_problem=upload_problem,
    )


@blueprint.post("")
def upload() -> BaseResponse | tuple[str, int]:
    request.max_content_length = readers.MAX_BYTES
    files = [(file.filename, file.read()) for file in request.files.getlist("files") if file.filename]
    try:
        return redirect(url_for(".preview", token=label_uploads.keep(library(), files)), 303)
    except UserError as error:
        return index(str(error)), 422


@blueprint.get("/import/<token>")
@requires("annotator")
def preview(token: str) -> str:
    title, entries = label_uploads.load(library(), token)
    report = importing.preview(label_matching.match(entries), **_options())
    return render_template("labels/preview.html", title=title, report=report, listed=LISTED, **_options())


@blueprint.post("/import/<token>")
def apply(token: str) -> Response:
    title, entries = label_uploads.load(library(), token)
    report = importing.import_labels(label_matching.match(entries), title, **_options())
    label_uploads.discard(library(), token)
    return done("Nothing changed.", go=url_for("people.index" if report.counts["named"] else ".index"))


@blueprint.get("/export")
@requires("annotator")
def export() -> Response:
    kind = exporting.FORMATS.get(request.args.get("format", ""))
    if kind is None:
        raise UserError(f"Choose a format: {', '.join(exporting.FORMATS)}.")
    chunks = exporting.stream(kind, exporting.Export(_chosen(), "confirmed" in request.args))
    return download(chunks, kind.file_name)


@blueprint.post("/sidecars")
@requires("admin")
def write_sidecars() -> str:
    """One slice of the work. The fragment asks for the next."""
    query, lightroom = request.form.get("q", ""), "lightroom" in request.form
    outcome = (
        library()
        .state(Paused)
        .advance(("sidecars", query, lightroom), lambda: sidecars.write_all(_chosen(), lightroom=lightroom))
    )
    if not isinstance(outcome, Finished):
        return render_template(
            "labels/_sidecars.html",
            finished=False,
            problems=[],
            state={"seen": int(outcome.done), "total": outcome.total},
        )
    tally = outcome.result
    return render_template(
        "labels/_sidecars.html",
        state={"written": tally.written, "unchanged": tally.unchanged, "failed": len(tally.problems)},
        problems=[f"{path}: {problem}" for path, problem in tally.problems[:LISTED]],
        finished=True,
    )
