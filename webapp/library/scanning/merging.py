"""Storing what the models found in a photo, beside the faces that it already has."""

from typing import Any

import numpy as np

from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.geometry import pair_faces, same_face
from webapp.database import listed
from webapp.library.catalog import previews, work
from webapp.library.catalog.faces import boxes_of, geometry_columns, store_embedding
from webapp.library.core.changes import Changes
from webapp.library.core.store import Library
from webapp.library.datasets.proposals import detection
from webapp.library.engines.registry import NO_DETECTOR
from webapp.library.scanning.examine import DescribedFaces, PhotoJob
from webapp.models import Face, Photo

# A face below both is tiny: this share of the photo's short side, and these pixels.
TINY_SHARE, TINY_PIXELS = 1 / 40, 100


def merge_found(photo: Photo, found: DescribedFaces, changes: Changes | None = None) -> None:
    """Replace the photo's undecided boxes with these. Decided ones stay as they are, and are not doubled.

    The faces of proposal sets stay too. Give a decision as `changes` to make it undoable.
    """
    changes, detections, sure = changes or Changes(), found.detections, len(found.descriptions.vectors)
    faces = Face.select().where(Face.photo == photo)
    decided, guessed = list(faces.where(work.fixes_box())), list(faces.where(~work.fixes_box()))

    dismissed = boxes_of([face for face in decided if not face.live])
    taken = np.asarray(same_face(detections.boxes, dismissed).any(axis=1))
    kept = [face for face in decided if face.live]
    for index, old in pair_faces(detections.boxes, boxes_of(kept)):
        taken[index] = True
        if not kept[old].verdict or kept[old].source == "imported":  # a threshold or an undo may take that box away
            own = found.engine.detector.name, round(float(detections.scores[index]), 4), index >= sure
            changes.update(Face, Face.id == kept[old].id, detection=detection(*own, detections.boxes[index].tolist()))
    free = np.flatnonzero(~taken & (not photo.complete))
    heirs = {int(free[index]): guessed[old] for index, old in pair_faces(detections.boxes[free], boxes_of(guessed))}
    superseded = listed(face.id for face in guessed if face not in heirs.values())
    if found.engine.detector.name != NO_DETECTOR:
        changes.delete(Face, Face.id.in_(superseded) & ~work.on_face())
    for index in free.tolist():
        columns = detection_columns(photo, found, index)
        if heir := heirs.get(index):
            face_id = heir.id
            changes.update(Face, Face.id == face_id, **columns)
        else:
            face_id = changes.insert(Face, photo=photo, **columns)
        if index < sure:
            _store_description(face_id, found, index)
    changes.update(Photo, Photo.id == photo.id, detector=found.engine.detector.signature, redetect=False)


def add_found(photo: Photo, found: DescribedFaces, which: list[int] | None = None) -> None:
    """`merge_found` for faces that the photo does not have, at a fraction of the cost."""
    for index in range(len(found.detections)) if which is None else which:
        face_id = Face.add_row(photo=photo, **detection_columns(photo, found, index))
        if index < len(found.descriptions.vectors):
            _store_description(face_id, found, index)


def detection_columns(photo: Photo, found: DescribedFaces, index: int) -> dict[str, Any]:
    return {
        **geometry_columns(found.detections.boxes[index], found.detections.points[index]),
        "score": round(float(found.detections.scores[index]), 4),
        "source": found.engine.detector.name,
        "tiny": bool(found.detections.boxes[index, 3] < min(TINY_SHARE * min(photo.width, photo.height), TINY_PIXELS)),
        "doubtful": index >= len(found.descriptions.vectors),
    }


def _store_description(face_id: int, found: DescribedFaces, index: int) -> None:
    described = found.descriptions
    store_embedding(face_id, found.engine.embedder.name, described.vectors[index], described.quality[index])


def keep_crops(library: Library, photo: Photo, found: DescribedFaces) -> None:
    for box, crop in zip(found.detections.boxes.astype(float).round(2), found.crops, strict=False):
        previews.keep(previews.crop_path(library, photo, tuple(box)), crop)


def store_detections(library: Library, photo: Photo, found: DescribedFaces) -> None:
    merge_found(photo, found)
    Photo.update(closer_due=found.closer_due, turn_due=found.turn_due).where(Photo.id == photo.id).execute()
    keep_crops(library, photo, found)


def store_redetection(library: Library, job: PhotoJob, found: DescribedFaces) -> None:
    photo = Photo.get_or_none(Photo.id == job.photo_id, Photo.redetect == 1)
    if photo and photo.pose == job.pose:
        store_detections(library, photo, found)


def store_descriptions(library: Library, job: PhotoJob, result: tuple[Detections, Descriptions]) -> None:
    described, descriptions = result
    for index, (face_id, (box, points)) in enumerate(job.faces.items()):
        face = Face.get_or_none(Face.id == face_id)
        if face is None or face.forgotten or (face.box, face.points) != (box, points):
            continue  # it changed meanwhile
        if points is None:
            proposed = geometry_columns(box, described.points[index])["points"]
            Face.update(points=proposed).where(Face.id == face_id).execute()
        store_embedding(face_id, job.engine.embedder.name, descriptions.vectors[index], descriptions.quality[index])
