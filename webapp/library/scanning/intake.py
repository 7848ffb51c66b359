"""Storing what the workers found. Each function runs inside the scan's transaction, and may be run twice."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from peewee import fn

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.embedders import Descriptions
from webapp.database import db
from webapp.errors import UserError
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import dating, faces, previews, tags
from webapp.library.core.processes import CrashError, StalledError
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.importing import absorbing
from webapp.library.scanning import edits, merging
from webapp.library.scanning.examine import (
    ChangedMeanwhileError,
    DescribedFaces,
    ExaminedFile,
    FileJob,
    Metadata,
    PhotoJob,
)
from webapp.library.sources import folders, walk
from webapp.models import Face, File, Likeness, Person, Photo


def store_file(library: Library, job: FileJob, examined: ExaminedFile) -> None:
    file = File.first_where("id = ? AND state IN ('new', 'edited')", job.file_id)
    if file is None:
        return None
    previous = file.photo if job.previous else None
    if job.previous and (not previous or (previous.digest, previous.turn) != (job.previous.digest, job.previous.turn)):
        return None  # the photo moved on meanwhile, so the file stays in the queue
    photo = Photo.first_where("digest = ?", examined.digest)
    if not photo and _settle_companion(file, examined.digest, examined.length, examined.modified_ns):
        return None
    if photo and photo != previous:
        if photo.pose != (examined.turn, examined.orientation):
            return _read_again(file, photo)
    elif not examined.likeness:
        return None
    elif previous and (matrix := edits.carrying(previous, examined)) is not None:
        photo = _follow_edit(library, previous, file, examined, matrix)
    elif lost := _lost_photo(examined):
        return _read_again(file, lost)
    else:
        photo = _add_photo(library, examined)
    _settle(file, photo, examined.length, examined.modified_ns)
    other = "SELECT 1 FROM file WHERE photo_id = ? AND id != ? AND +reachable AND role != 'motion'"
    return store_metadata(photo, examined.metadata, alone=not db.execute_sql(other, (photo.id, file.id)).fetchone())


def store_metadata(photo: Photo, metadata: Metadata, *, alone: bool) -> None:
    """Take in what one of a photo's files says. If it is `alone` in holding the photo, it also corrects and removes."""
    dating.note_found(photo, metadata.date, alone=alone)
    names = absorbing.new_names(photo.id, metadata.names)
    tags.absorb(photo.id, names, {label.name for label in metadata.labels if label.name}, alone=alone)
    if metadata.labels:
        absorbing.absorb(photo, metadata.labels)


def _settle(file: File, photo: Photo, length: int, modified_ns: int, like: File | None = None) -> None:
    _keep_trace(file, photo)
    db.execute_sql(
        """UPDATE file SET photo_id = ?, digest = ?, role = ?, state = 'read', problem = NULL, length = ?,
           modified_ns = ? WHERE id = ?""",
        (photo.id, like.digest if like else photo.digest, like.role if like else "main", length, modified_ns, file.id),
    )


def _settle_companion(file: File, digest: str, length: int, modified_ns: int) -> bool:
    """Whether these are the bytes of some photo's companion file, which then is what this file is too."""
    known = File.first_where("digest = ? AND role != 'main' AND photo_id IS NOT NULL", digest)
    if known and known.photo:
        _settle(file, known.photo, length, modified_ns, like=known)
    return known is not None


def _read_again(file: File, photo: Photo) -> None:
    """The worker did not know that the file holds this photo. Told so, it works in the photo's frame."""
    _keep_trace(file, photo)
    File.update(photo=photo, state="edited").where(File.id == file.id).execute()


def _keep_trace(file: File, holds_now: Photo) -> None:
    """A photo whose place another picture has taken goes offline like a deleted one, with all the work on it.

    A missing file under a changed name keeps it in its folder. A photo that nobody has worked on or named just goes.
    """
    if file.photo_id in (None, holds_now.id) or file.role != "main":
        return
    named = Face.select().join(Person, on=Face.guess).where(Face.photo == Photo.id, Person.name.is_null(False))
    if Photo.select().where(Photo.id == file.photo_id, Photo.has_decisions() | fn.EXISTS(named)).exists():
        name = f"{Path(file.name).stem} (replaced {file.photo_id}){Path(file.name).suffix}"
        trace = {"name": name, "kind": file.kind, "length": 0, "modified_ns": 0, "state": "read", "reachable": False}
        File.insert(directory=file.directory_id, photo=file.photo_id, **trace).on_conflict_ignore().execute()


def store_identity(library: Library, job: FileJob, identity: tuple[str, os.stat_result]) -> None:
    """Settle a touched file whose bytes are a known photo's; any other must be read again."""
    digest, status = identity
    file, photo = File.first_where("id = ? AND state = 'touched'", job.file_id), Photo.first_where("digest = ?", digest)
    if file and photo:
        _settle(file, photo, status.st_size, status.st_mtime_ns)
    elif file and not _settle_companion(file, digest, status.st_size, status.st_mtime_ns):
        File.update(state="edited").where(File.id == file.id).execute()


def _photo_columns(examined: ExaminedFile) -> dict[str, Any]:
    length = b"" if examined.duration is None else f"{examined.duration:.2f}".encode()
    return {
        "digest": examined.digest,
        "length": examined.length,
        "width": examined.size[0],
        "height": examined.size[1],
        "orientation": examined.orientation,
        "turn": examined.turn,
        "duration": examined.duration,
        "picture_digest": xxhash.xxh3_64_hexdigest(examined.likeness + length),
        "damaged": examined.damaged,
        "stack_due": True,
    }


def _add_photo(library: Library, examined: ExaminedFile) -> Photo:
    detector = examined.found.engine.detector.signature if examined.found else ""
    columns = (
        _photo_columns(examined)
        | dating.columns(examined.metadata.date)
        | {"detector": detector, "redetect": not detector}
    )
    columns |= _left_to_do(examined.found) if examined.found else {}
    photo = Photo(id=Photo.add_row(**columns), **columns)
    Likeness.add_row(photo=photo, pixels=examined.likeness)
    previews.keep(previews.thumbnail_path(library, photo), examined.thumbnail)
    if examined.found:
        merging.add_found(photo, examined.found)
        keep_crops(library, photo, examined.found)
    return photo


def _left_to_do(found: DescribedFaces) -> dict[str, bool]:
    return {"closer_due": found.closer_due, "turn_due": found.turn_due}


def keep_crops(library: Library, photo: Photo, found: DescribedFaces) -> None:
    for box, crop in zip(found.detections.boxes.astype(float).round(2), found.crops, strict=False):
        previews.keep(previews.crop_path(library, photo, tuple(box)), crop)


def _lost_photo(examined: ExaminedFile) -> Photo | None:
    """An offline photo with these very pixels: its file was moved and its metadata edited."""
    picture_digest = _photo_columns(examined)["picture_digest"]
    return Photo.first_where("picture_digest = ? AND availability = 'offline'", picture_digest)


def _follow_edit(library: Library, photo: Photo, file: File, examined: ExaminedFile, matrix: Floats) -> Photo:
    """Carry a photo's faces over to the related picture that its file holds now."""
    others = (File.photo == photo) & (File.id != file.id) & (File.state == "read") & (File.role == "main")
    is_elsewhere = File.select().where(others, File.reachable == 1).exists()
    if examined.digest != photo.digest and (is_elsewhere or edits.cuts_off_work(photo, matrix, examined.size)):
        photo = Photo.get_by_id(edits.copy_row(photo, digest=examined.digest))
    else:
        if examined.digest != photo.digest:  # an offline copy still has the old bytes, should it come back
            File.update(state="edited").where(others).execute()
        previews.discard(library, [photo])
    edits.carry_faces(photo, matrix, examined.size)
    columns: dict[str, Any] = {"turn_source": None} if examined.turn != photo.turn else {}
    if not (examined.relation and examined.relation.orientation):
        Face.update(flagged=True).where(Face.photo == photo, Face.verdict.is_null(False)).execute()
        columns["complete"] = False
    elif (np.diag(matrix) <= 0).any():
        columns["redetect"] = not photo.complete  # faces that lay on their side can now be found
    photo = take_picture(library, photo, examined, **columns)
    if examined.found:
        store_detections(library, photo, examined.found)
    return photo


def take_picture(library: Library, photo: Photo, examined: ExaminedFile, **columns: Any) -> Photo:
    """Make what was read the photo's bytes, frame and picture. Its faces must be in that frame already."""
    Photo.update(**_photo_columns(examined), **columns).where(Photo.id == photo.id).execute()
    Likeness.update(pixels=examined.likeness).where(Likeness.photo == photo).execute()
    photo = Photo.get_by_id(photo.id)
    previews.keep(previews.thumbnail_path(library, photo), examined.thumbnail)
    return photo


def store_detections(library: Library, photo: Photo, found: DescribedFaces) -> None:
    merging.merge_found(photo, found)
    Photo.update(**_left_to_do(found)).where(Photo.id == photo.id).execute()
    keep_crops(library, photo, found)


def store_redetection(library: Library, job: PhotoJob, found: DescribedFaces) -> None:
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


def drive_has_hung(library: Library, batch: Sequence[tuple[FileJob | PhotoJob, object]]) -> bool:
    """Whether a file stalled because its whole drive hangs. Its folder is then due to be listed, and so to go offline.

    It may wait for the drive, so it runs outside the transaction.
    """
    stalled = [job.file_id for job, result in batch if isinstance(result, StalledError)]
    for file in list(File.select().where(File.id.in_(stalled))) if stalled else ():
        if walk.Lister(library).listing_of(file.directory).problem == walk.NO_ANSWER:
            folders.queue_rescan(file.directory.folder)
            return True
    return False


def _file_exists(file_id: int) -> bool:
    file = File.get_or_none(File.id == file_id)
    return file is not None and file.path.exists()


def reason_for(error: BaseException) -> str:
    if isinstance(error, UnreadablePhoto):
        return str(error)
    if isinstance(error, UserError):
        raise error  # about a model, so it would be the same for every photo
    if isinstance(error, CrashError | StalledError):
        return error.reason
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be read: {error.strerror}."
    return f"The file could not be examined ({type(error).__name__}: {error})."
