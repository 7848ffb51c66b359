from collections.abc import Sequence
from typing import Annotated, Any

from flask import Response
from marshmallow import Schema, fields, validate
from werkzeug.datastructures import FileStorage

from facecore.work import finish
from webapp.errors import ConflictError
from webapp.formats.datasets import readers
from webapp.library.exchange.selection import ExportOptions
from webapp.library.exporting import exporting
from webapp.library.importing import importing, matching, uploads
from webapp.library.importing.merging import ImportOptions
from webapp.library.scanning import scan
from webapp.library.sources import folders
from webapp.views.access import requires
from webapp.views.api import schemas
from webapp.views.api.common import A_FILE, Blueprint, Json
from webapp.views.api.schemas import about
from webapp.views.common import download, library
from webapp.words import readable

blueprint = Blueprint("labels", __name__, description="Label files in, and data sets out.")

MOST_PROBLEMS = 1000
Preview = Annotated[bool, "Say what would change, and change nothing."]


class Problem(Schema):
    name = fields.String()
    reason = fields.String()


class Imported(schemas.Decided):
    counts = fields.Dict(
        keys=fields.String(),
        values=fields.Integer(),
        **about("Such as `photos` matched, and faces `added`, `named` and `kept`. Zeros are left out."),
    )
    new_people = fields.List(fields.String())
    proposal_sets = fields.List(fields.String())
    problems = fields.List(fields.Nested(Problem), **about(f"Up to {MOST_PROBLEMS:,} entries that were left out."))
    problem_count = fields.Integer()
    left_out = fields.Dict(keys=fields.String(), values=fields.Integer(), **about("What was not taken, and how often."))


@blueprint.post("/import", most_bytes=readers.MAX_BYTES, options=ImportOptions, answer=Imported)
def import_labels(
    file: Annotated[list[FileStorage], "One or more label files, or a ZIP of them."],
    images: Annotated[FileStorage | None, "The COCO file that a results list was made for."] = None,
    category: Annotated[Sequence[str], "The classes whose boxes are faces."] = (),
    preview: Preview = False,
    **options: Any,
) -> Json:
    """Import labels for photos in the library

    One undo takes the whole import back. New faces are compared and grouped by the next scan.
    """
    upload = uploads.Upload(library())
    try:
        upload.add((one.filename or "labels", one.stream) for one in file)
        upload.add([(images.filename or "images.json", images.stream)] if images else [], images=True)
        title, matched = upload.title, upload.match(category)
    finally:
        upload.discard()
    return _imported(matched, title, ImportOptions(**options), preview)


@blueprint.post("/import/folders", answer=Imported)
@requires("admin")
def import_person_folders(
    path: Annotated[str, "The folder that has a subfolder for each person."],
    overwrite: Annotated[bool, "Replace the names that were given here."] = False,
    preview: Preview = False,
) -> Json:
    """Take names from a folder for each person

    Add the folder and finish the scan first, because each name goes to the main face that was found in its photo.
    """
    folder = folders.checked_folder(path)
    if scan.has_work(quick=True):
        raise ConflictError("The scan has not finished, so some faces may be missing. Finish it first.")
    matched = matching.read_person_folders(folder)
    return _imported(matched, readable(folder.name), ImportOptions(overwrite=overwrite), preview)


def _imported(matched: matching.Matched, title: str, options: ImportOptions, preview: bool) -> Json:
    report = finish(importing.import_labels(matched, title, options, preview=preview))
    problems = [{"name": readable(name), "reason": reason} for name, reason in report.some_problems(MOST_PROBLEMS)]
    return vars(report) | {"problems": problems, "problem_count": len(report.problems)}


@blueprint.get("/export", options=ExportOptions, answer=A_FILE)
@requires("annotator")
def export_labels(
    format: Annotated[str, validate.OneOf(list(exporting.FORMATS))],
    q: Annotated[str, "Only the photos that match this search."] = "",
    **options: Any,
) -> Response:
    """Download labels or a data set

    The answer is one file, or a ZIP where the export has many.
    """
    kind, export = exporting.prepare(format, q, ExportOptions.parse(options))
    return download(exporting.stream(kind, export, with_notes=True), exporting.file_name(kind, export))
