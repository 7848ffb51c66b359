from typing import Annotated

from marshmallow import Schema, fields
from werkzeug.datastructures import FileStorage

from webapp.errors import UserError
from webapp.formats.stills.images import MAX_BYTES
from webapp.library.engines import methods
from webapp.library.scanning import examine, scanner
from webapp.library.search import by_photo
from webapp.library.sources import folders, uploads
from webapp.views.access import requires
from webapp.views.api import describing, schemas
from webapp.views.api.common import Blueprint, Json
from webapp.views.api.parameters import Box, field_of
from webapp.views.api.schemas import about
from webapp.views.common import library

blueprint = Blueprint("scanning", __name__, description="Getting photos in, and finding their faces.")

LONGEST_SCAN = 20  # seconds in one request, which is less than clients and proxies wait by default


class Scan(Schema):
    finished = fields.Boolean()
    step = fields.String(allow_none=True, dump_default=None)
    done = fields.Integer(**about("Of this step.", dump_default=0))
    total = fields.Integer(dump_default=0)


class Uploaded(Schema):
    file_name = fields.String()
    photo = fields.Nested(schemas.Photo, **about("Null until the scan has read the file.", allow_none=True))


class Detections(Schema):
    width = fields.Integer()
    height = fields.Integer()
    detector = fields.String()
    faces = fields.List(fields.Nested(schemas.Detection))


class Candidate(Schema):
    person = fields.Nested(schemas.PersonName)
    chance = fields.Float()


class Matches(Schema):
    box = field_of(Box)
    people = fields.List(fields.Nested(Candidate), **about("Who it may be, likeliest first."))
    faces = fields.List(fields.Integer(), **about("The faces that are probably the same person, most alike first."))


def _scan_status() -> Json:
    status = scanner.status()
    return {"finished": status is None, **(vars(status) if status else {})}


@blueprint.post("/photos", most_bytes=MAX_BYTES, answer=Uploaded)
@requires("admin")
def upload_photo(
    file: FileStorage, scan: Annotated[bool, "False only stores the file, which is faster for many."] = True
) -> Json:
    """Upload a photo into the library, and find its faces

    The same file sent twice is one photo.
    """
    path = uploads.save(library(), file.filename or "", file.read())
    if scan:
        scanner.advance(library(), LONGEST_SCAN, wait=True)
    photo_id = uploads.photo_id_of(library(), path)
    return {
        "file_name": path.relative_to(library().uploads).as_posix(),
        "photo": photo_id and describing.photo(photo_id),
    }


@blueprint.post("/folders", answer=Scan)
@requires("admin")
def add_folder(path: Annotated[str, "On the server's machine."]) -> Json:
    """Add a folder of photos, or have the scan look through it again"""
    folders.add(library(), path)
    return _scan_status()


@blueprint.get("/scan", answer=Scan)
def get_scan() -> Json:
    """See how the scan stands"""
    return _scan_status()


@blueprint.post("/scan", answer=Scan)
@requires("viewer")
def advance_scan() -> Json:
    """Scan for up to 20 seconds

    The server scans only while it is asked to, so repeat this until `finished` is true.
    """
    scanner.advance(library(), LONGEST_SCAN, wait=True)
    return _scan_status()


@blueprint.post("/detect", most_bytes=MAX_BYTES, answer=Detections)
def detect_faces(file: FileStorage, detector: Annotated[str, "By default the library's."] = "") -> Json:
    """Find the faces in a picture, and keep nothing"""
    scanner.get_ready(library())
    if detector and detector not in (usable := methods.usable(library())):
        raise UserError(f"Choose a detector from {', '.join(usable)}.")
    method = methods.method(library(), detector) if detector else methods.current(library()).detector
    (width, height), found = examine.detect_only((file.read(), method))
    faces = [
        {"box": box.astype(float).round(2), "points": points.astype(float).round(2), "score": score}
        for box, points, score in zip(found.boxes, found.points, found.scores, strict=True)
    ]
    return {"width": width, "height": height, "detector": method.name, "faces": faces}


@blueprint.post("/like", most_bytes=MAX_BYTES, answer=Matches)
@requires("viewer")
def search_by_photo(file: FileStorage) -> Json:
    """Find the person whose face is the largest in a picture, and keep nothing"""
    found = by_photo.matches(example := by_photo.examples_in(library(), file.read())[0])
    candidates = [{"person": person, "chance": chance} for person, chance in found.people]
    return {"box": example.box, "people": candidates, "faces": found.faces}
