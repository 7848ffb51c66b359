"""The scan's second pass: faces that were too small for the first, and the turn that makes a scan upright."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from peewee import ModelSelect

from facecore.detections import Detections
from facecore.geometry import same_face
from facecore.picture import CLOSER_SCALE
from webapp.database import listed
from webapp.formats.labels import Box, Size
from webapp.library.catalog import faces, previews, work
from webapp.library.core.store import Library
from webapp.library.engines.engine import load_detector
from webapp.library.scanning import examine, merging
from webapp.library.scanning.examine import DescribedFaces, PhotoJob
from webapp.models import Face, Photo


@dataclass(frozen=True, kw_only=True)
class CloserJob(PhotoJob):
    settled: list[Box]  # every box but the doubtful ones that nobody has judged
    may_turn: bool


@dataclass(frozen=True)
class CloserResult:
    found: DescribedFaces  # the new faces; all faces if the photo is turned
    turn: int = 0
    thumbnail: bytes = b""
    size: Size = (0, 0)


def waiting() -> ModelSelect[Photo]:
    return Photo.select().where(Photo.closer_due == 1, Photo.availability == "online")


def jobs(photo_jobs: Iterator[PhotoJob]) -> Iterator[CloserJob]:
    for job in photo_jobs:
        if photo := Photo.first_where("id = ?", job.photo_id):
            settled = Face.raw("SELECT * FROM face WHERE photo_id = ? AND (status != 'doubtful' OR left_out)", photo.id)
            yield CloserJob(**vars(job), settled=[face.box for face in settled], may_turn=_may_turn(photo))


def _may_turn(photo: Photo) -> bool:
    """A photo stays the way up in which somebody has worked on it."""
    if not photo.turn_due or photo.turn_source or photo.complete:
        return False
    return not Photo.select().where(Photo.id == photo.id, work.on_faces_of_photo()).exists()


def look_closer(job: CloserJob) -> CloserResult:
    """Runs in a worker process."""
    opened, detector = examine.reopen_photo(job), load_detector(job.engine.detector)
    picture, may_turn = opened.in_own_colours(), job.may_turn and not opened.knows_which_way_is_up
    if detector.has_closer_pass(picture):
        picture.at_least(CLOSER_SCALE)  # one decoding then serves the search for the turn too
    faces = detector.detect(picture) if may_turn and job.settled else Detections.none()
    if may_turn and (turn := detector.upright_turn(picture, faces)):
        picture = examine.reopen_photo(replace(job, pose=(turn, *job.pose[1:]))).picture
        return CloserResult(
            examine.find_faces(picture, job.engine), turn, previews.draw_thumbnail(picture), picture.size
        )
    more = detector.detect_closer(picture, np.array(job.settled).reshape(-1, 4))
    if len(more):
        opened.picture.at_least(CLOSER_SCALE)  # to describe them in their true colours
    return CloserResult(examine.described(opened.picture, more, job.engine))


def store(library: Library, job: CloserJob, result: CloserResult) -> None:
    photo = Photo.first_where("id = ? AND closer_due", job.photo_id)
    if photo is None or photo.pose != job.pose or (result.turn and not _may_turn(photo)):
        return  # it changed meanwhile, and is looked at again
    if result.turn:
        _turn(library, photo, result)
    elif len(result.found.detections) and not photo.complete:
        _add_new_faces(photo, result.found)
        merging.keep_crops(library, photo, result.found)
    Photo.update(closer_due=False, turn_due=False).where(Photo.id == photo.id).execute()


def _turn(library: Library, photo: Photo, result: CloserResult) -> None:
    previews.discard(library, [photo])
    Face.delete().where(Face.photo == photo).execute()
    frame = {"turn": result.turn, "turn_source": "faces", "width": result.size[0], "height": result.size[1]}
    Photo.update(**frame).where(Photo.id == photo.id).execute()
    photo = Photo.get_by_id(photo.id)
    merging.add_found(photo, result.found)
    previews.keep(previews.thumbnail_path(library, photo), result.thumbnail)
    merging.keep_crops(library, photo, result.found)


def _add_new_faces(photo: Photo, found: DescribedFaces) -> None:
    """A box that the photo has stays, unless it is a doubtful one that this pass saw better."""
    boxes, own = found.detections.boxes, Face.select().where(Face.photo == photo)
    is_open = (Face.status == "doubtful") & ~work.on_face()
    new = np.flatnonzero(~same_face(boxes, faces.boxes_of(list(own.where(~is_open)))).any(axis=1))
    doubtful = list(own.where(is_open))
    replaced = np.flatnonzero(same_face(faces.boxes_of(doubtful), boxes[new]).any(axis=1))
    Face.delete().where(Face.id.in_(listed(doubtful[index].id for index in replaced))).execute()
    merging.add_found(photo, found, new.tolist())
