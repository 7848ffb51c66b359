import dataclasses
from typing import Any

from flask import Response
from flask_smorest.fields import Upload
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


class LabelFiles(Schema):
    file = fields.List(Upload(), **about("One or more label files, or a ZIP of them.", required=True))
    images = Upload(**about("The COCO file that a results list was made for."))


class Importing(Schema):
    preview = fields.Boolean(**about("Say what would change, and change nothing.", load_default=False))
    complete = fields.Boolean(**about("The labels list every face: reject other proposals on their photos."))
    overwrite = fields.Boolean(**about("Let the labels replace names, boxes and rejections decided here."))
    confirm = fields.Boolean(**about("A person has checked the boxes: confirm those with scores too."))
    proposals = fields.String(**about("Put all the boxes into this proposal set, and confirm none."))
    threshold = fields.Float(**about("The score below which the set's boxes are doubtful."))
    category = fields.List(fields.String(), **about("The classes whose boxes are faces.", load_default=list))


class PersonFolders(Schema):
    path = fields.String(**about("The folder that has a subfolder for each person.", required=True))
    preview = fields.Boolean(**about("Say what would change, and change nothing.", load_default=False))
    overwrite = fields.Boolean(**about("Replace the names that were given here.", load_default=False))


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


def _export_option(option: dataclasses.Field[Any]) -> fields.Field[Any]:
    described = about(f"As `--{option.name.replace('_', '-')}` of the command `facealbum export`.")
    if option.name in ExportOptions.flags():
        return fields.Boolean(**described)
    return fields.List(fields.String(), **described) if option.default == () else fields.String(**described)


Exporting = Schema.from_dict(
    {
        "format": fields.String(required=True, validate=validate.OneOf(list(exporting.FORMATS))),
        "q": fields.String(**about("Only the photos that match this search.", load_default="")),
        **{option.name: _export_option(option) for option in dataclasses.fields(ExportOptions)},
    },
    name="Exporting",
)


@blueprint.post("/import", files=LabelFiles, most_bytes=readers.MAX_BYTES, query=Importing, answer=Imported)
def import_labels(
    file: list[FileStorage], preview: bool, category: list[str], images: FileStorage | None = None, **options: Any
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


@blueprint.post("/import/folders", body=PersonFolders, answer=Imported)
@requires("admin")
def import_person_folders(path: str, preview: bool, overwrite: bool) -> Json:
    """Take names from a folder for each person

    Add the folder and finish the scan first, because each name goes to the main face that was found in its photo.
    """
    folder = folders.checked_folder(path)
    if scan.has_work(quick=True):
        raise ConflictError("The scan has not finished, so some faces may be missing. Finish it first.")
    return _imported(
        matching.read_person_folders(folder), readable(folder.name), ImportOptions(overwrite=overwrite), preview
    )


def _imported(matched: matching.Matched, title: str, options: ImportOptions, preview: bool) -> Json:
    report = finish(importing.import_labels(matched, title, options, preview=preview))
    problems = [{"name": readable(name), "reason": reason} for name, reason in report.some_problems(MOST_PROBLEMS)]
    return vars(report) | {"problems": problems, "problem_count": len(report.problems)}


@blueprint.get("/export", query=Exporting, answer=A_FILE)
@requires("annotator")
def export_labels(**given: Any) -> Response:
    """Download labels or a data set

    The answer is one file, or a ZIP where the export has many.
    """
    kind, export = exporting.prepare(given["format"], given["q"], ExportOptions.parse(given))
    return download(exporting.stream(kind, export, with_notes=True), exporting.file_name(kind, export))
