"""Storing what the workers found. Each function runs inside the scan's transaction, and may be run twice."""

import os
from typing import Any

import xxhash

from facecore.detections import Detections
from facecore.embedders import Descriptions
from webapp.errors import UserError
from webapp.formats.images import UnreadablePhoto
from webapp.formats.orientation import chain, inverse, turned
from webapp.library import faces, previews
from webapp.library.changes import DERIVED
from webapp.library.engines import methods
from webapp.library.exchange import importing
from webapp.library.scanning.examine import ChangedMeanwhileError, FileJob, Finding, Found, PhotoJob
from webapp.library.scanning.workers import CrashError
from webapp.library.store import Library
from webapp.models import Face, File, Likeness, NotPerson, Photo, SeenLabel, Table, db


def store_file(library: Library, job: FileJob, finding: Finding) -> None:
    file = File.first_where("id = ? AND state IN ('new', 'edited')", job.file_id)
    if file is None:
        return None
    previous = file.photo if job.previous else None
    if job.previous and (previous is None or (previous.digest, previous.turn) != job.previous.identity):
        return None  # the photo moved on meanwhile, so the file stays in the queue
    photo = Photo.first_where("digest = ?", finding.digest)
    if photo and photo != previous:
        if photo.pose != (finding.turn, finding.orientation):
            return _read_again(file, photo)
    elif not finding.likeness:
        return None
    elif previous:
        photo = _follow_edit(library, previous, file, finding)
    elif lost := _lost_photo(finding):
        return _read_again(file, lost)
    else:
        photo = _add_photo(library, finding)
    db.execute_sql(
        "UPDATE file SET photo_id = ?, state = 'read', problem = NULL, length = ?, modified_ns = ? WHERE id = ?",
        (photo.id, finding.length, finding.modified_ns, file.id),
    )
    if finding.labels:
        importing.absorb(photo, finding.labels)
    return None


def _read_again(file: File, photo: Photo) -> None:
    """The worker did not know that the file holds this photo. Told so, it works in the photo's frame."""
    File.update(photo=photo, state="edited").where(File.id == file.id).execute()


def store_identity(file: File, digest: str, status: os.stat_result) -> None:
    """Settle a touched file whose bytes are a known photo's; any other must be read again."""
    with db.atomic():
        photo = Photo.get_or_none(Photo.digest == digest)
        columns = {"state": "read", "photo": photo} if photo else {"state": "edited"}
        File.update(**columns, length=status.st_size, modified_ns=status.st_mtime_ns).where(
            File.id == file.id, File.state == "touched"
        ).execute()


def _photo_columns(finding: Finding) -> dict[str, Any]:
    return {
        "digest": finding.digest,
        "length": finding.length,
        "width": finding.size[0],
        "height": finding.size[1],
        "orientation": finding.orientation,
        "turn": finding.turn,
        "look": xxhash.xxh3_64_hexdigest(finding.likeness),
    }


def _add_photo(library: Library, finding: Finding) -> Photo:
    assert finding.found
    detector = finding.found.engine.detector.signature
    columns = _photo_columns(finding) | {"taken_at": finding.taken_at, "detector": detector}
    photo = Photo(id=Photo.add_row(**columns), **columns)
    Likeness.add_row(photo=photo, pixels=finding.likeness)
    faces.add_found(photo, finding.found)
    previews.keep(previews.thumbnail_path(library, photo), finding.thumbnail)
    _keep_crops(library, photo, finding.found)
    return photo


def _keep_crops(library: Library, photo: Photo, found: Found) -> None:
    for box, crop in zip(found.detections.boxes.astype(float).round(2), found.crops, strict=False):
        previews.keep(previews.crop_path(library, photo, tuple(box)), crop)


def _lost_photo(finding: Finding) -> Photo | None:
    """An offline photo with these very pixels: its file was moved and its metadata edited."""
    look = _photo_columns(finding)["look"]
    return Photo.first_where("look = ? AND availability = 'offline'", look)


def _follow_edit(library: Library, photo: Photo, file: File, finding: Finding) -> Photo:
    """Carry a photo's faces over to what its file holds now."""
    others = (File.photo == photo) & (File.id != file.id) & (File.state == "read")
    if finding.digest != photo.digest and File.select().where(others, File.reachable == 1).exists():
        photo = _copy_photo(photo, finding.digest)
    else:
        if finding.digest != photo.digest:  # an offline copy still has the old bytes, should it come back
            File.update(state="edited").where(others).execute()
        previews.discard(library, [photo])
    old_size, same_picture = (photo.width, photo.height), finding.relation is not None
    # From the frame that the faces are in, back to the file's, and on to the new one.
    orientation = turned(chain(inverse(turned(1, photo.turn)), finding.relation or 1), finding.turn)
    if orientation != 1 or old_size != finding.size:
        for face in list(Face.select().where(Face.photo == photo)):
            moved = faces.reoriented(face, orientation, old_size, finding.size)
            Face.update(**moved).where(Face.id == face.id).execute()
    columns = _photo_columns(finding) | ({"taken_at": finding.taken_at} if finding.dated else {})
    if not same_picture:
        Face.update(flagged=True).where(Face.photo == photo, Face.verdict.is_null(False)).execute()
        columns["complete"] = False
    elif orientation != 1:
        columns["redetect"] = not photo.complete  # faces that lay on their side can now be found
    Photo.update(**columns).where(Photo.id == photo.id).execute()
    Likeness.update(pixels=finding.likeness).where(Likeness.photo == photo).execute()
    photo = Photo.get_by_id(photo.id)
    previews.keep(previews.thumbnail_path(library, photo), finding.thumbnail)
    if finding.found:
        store_detections(library, photo, finding.found)
    return photo


def _copy_photo(photo: Photo, digest: str) -> Photo:
    """One of several identical files was edited: it becomes a photo of its own, with the same labels."""
    copy_id = _copy_row(photo, digest=digest)
    _copy_row(Likeness.get_by_id(photo.id), photo=copy_id)
    for face in list(Face.select().where(Face.photo == photo)):
        face_id = _copy_row(face, photo=copy_id)
        for answer in list(NotPerson.select().where(NotPerson.face == face)):
            _copy_row(answer, face=face_id)
    for label in list(SeenLabel.select().where(SeenLabel.photo == photo)):
        _copy_row(label, photo=copy_id)
    return Photo.get_by_id(copy_id)


def _copy_row(row: Table, **changed: Any) -> int:
    fields = [field for field in row._meta.sorted_fields if field.column_name not in DERIVED | {"id"}]
    return int(type(row).insert(**{field.name: row.__data__.get(field.name) for field in fields} | changed).execute())


def store_detections(library: Library, photo: Photo, found: Found) -> None:
    faces.merge_found(photo, found)
    _keep_crops(library, photo, found)


def store_redetection(library: Library, job: PhotoJob, found: Found) -> None:
    photo = Photo.get_or_none(Photo.id == job.photo_id, Photo.redetect == 1)
    if photo and photo.pose == job.pose:
        store_detections(library, photo, found)


def store_descriptions(library: Library, job: PhotoJob, result: tuple[Detections, Descriptions]) -> None:
    described, descriptions = result
    if methods.embedder_name() != job.engine.embedder.name:
        return
    for index, (face_id, (box, points)) in enumerate(job.faces.items()):
        face = Face.get_or_none(Face.id == face_id)
        if face is None or face.forgotten or (face.box, face.points) != (box, points):
            continue  # it changed meanwhile
        if points is None:
            proposed = faces.geometry_columns(box, described.points[index])["points"]
            Face.update(points=proposed).where(Face.id == face_id).execute()
        faces.store_embedding(
            face_id, job.engine.embedder.name, descriptions.vectors[index], descriptions.quality[index]
        )


def store_failure(file_id: int, error: BaseException) -> None:
    """Note why a file gave no result, or raise the error if the file is not its cause."""
    columns: dict[str, Any]
    if isinstance(error, FileNotFoundError | NotADirectoryError) and not _file_exists(file_id):
        columns = {"reachable": False}
    elif isinstance(error, ChangedMeanwhileError):
        columns = {"state": "touched"}
    else:
        columns = {"state": "unreadable", "problem": reason_for(error)}
    File.update(**columns).where(File.id == file_id, File.state != "excluded").execute()


def _file_exists(file_id: int) -> bool:
    file = File.get_or_none(File.id == file_id)
    return file is not None and file.path.exists()


def reason_for(error: BaseException) -> str:
    if isinstance(error, UnreadablePhoto):
        return str(error)
    if isinstance(error, UserError):
        raise error  # about a model, so it would be the same for every photo
    if isinstance(error, CrashError):
        return "The decoder crashed on this file."
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be read: {error.strerror}."
    return f"The file could not be examined ({type(error).__name__}: {error})."
