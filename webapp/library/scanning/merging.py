"""Joining what a detector found with the faces that a photo already has."""

from typing import Any

import numpy as np

from facecore.matching import pair_faces, same_face
from webapp.database import listed
from webapp.library.catalog.faces import boxes_of, geometry_columns, store_embedding
from webapp.library.core.changes import Changes
from webapp.library.datasets import proposals
from webapp.library.engines.registry import NO_DETECTOR
from webapp.library.scanning.examine import DescribedFaces
from webapp.models import Face, Photo

# A face below both is tiny: this share of the photo's short side, and these pixels.
TINY_SHARE, TINY_PIXELS = 1 / 40, 100


def merge_found(photo: Photo, found: DescribedFaces, changes: Changes | None = None) -> None:
    """Replace the photo's undecided boxes with these. Decided ones stay as they are, and are not doubled.

    The faces of proposal sets stay too. Give a decision as `changes` to make it undoable.
    """
    changes, detections, sure = changes or Changes(), found.detections, len(found.descriptions.vectors)
    faces, is_decided = Face.select().where(Face.photo == photo), Face.has_decisions() | (Face.source == "imported")
    is_decided |= proposals.has_proposal() & (Face.live == 1)
    decided, guessed = list(faces.where(is_decided)), list(faces.where(~is_decided))

    dismissed = boxes_of([face for face in decided if not face.live])
    taken = np.asarray(same_face(detections.boxes, dismissed).any(axis=1))
    kept = [face for face in decided if face.live]
    for index, _ in pair_faces(detections.boxes, boxes_of(kept)):
        taken[index] = True
    free = np.flatnonzero(~taken & (not photo.complete))
    heirs = {int(free[index]): guessed[old] for index, old in pair_faces(detections.boxes[free], boxes_of(guessed))}
    superseded = listed(face.id for face in guessed if face not in heirs.values())
    if found.engine.detector.name != NO_DETECTOR:
        changes.delete(Face, Face.id.in_(superseded) & ~proposals.has_proposal())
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
