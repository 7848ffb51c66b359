"""Joining what a detector found with the faces that a photo already has."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facecore.arrays import Bools, Floats
from facecore.geometry import areas, intersections, pair_up
from webapp.formats.labels import FaceLabel, Size
from webapp.formats.orientation import orient_box
from webapp.library.changes import Changes
from webapp.library.scanning.examine import Found
from webapp.models import Embedding, Face, NotPerson, Photo, db, listed

MIRRORING = (2, 4, 5, 7)


def boxes_of(faces: Sequence[Face]) -> Floats:
    return np.array([face.box for face in faces], dtype=float).reshape(-1, 4)


def geometry_columns(box: Any, points: Any) -> dict[str, Any]:
    """The columns of a `Face` for a box (4,) and points (3, 2) or None."""
    columns = dict(zip(("x", "y", "width", "height"), np.round(np.asarray(box, float), 2).tolist(), strict=True))
    return {**columns, "points": None if points is None else np.round(np.asarray(points, float), 2).tolist()}


def reoriented(face: Face | FaceLabel, orientation: int, old_size: Size, new_size: Size) -> dict[str, Any]:
    """The face's geometry once its photo has been turned or mirrored, as an EXIF orientation, and resized."""

    def carry(box: Sequence[float]) -> Floats:
        fractions = tuple(np.array(box) / np.tile(old_size, 2))
        return np.asarray(np.array(orient_box(fractions, orientation)) * np.tile(new_size, 2))

    points = face.points and [carry([*point, 0, 0])[:2] for point in face.points]
    if points and orientation in MIRRORING:
        points[:2] = points[1::-1]
    return geometry_columns(carry(face.box), points)


def same_spot(first: Floats, second: Floats) -> Bools:
    """(n, m): whether two boxes mark one thing, allowing for a shift or another detector's idea of its size."""
    smaller = np.minimum.outer(areas(first), areas(second))
    larger = np.maximum.outer(areas(first), areas(second))
    return np.asarray((intersections(first, second) >= 0.4 * smaller) & (larger <= 5 * smaller))


def store_embedding(face_id: int, model: str, vector: Floats, quality: float) -> None:
    db.execute_sql(
        "INSERT OR IGNORE INTO embedding (face_id, model, quality, vector) VALUES (?, ?, ?, ?)",
        (face_id, model, float(quality), vector.astype("<f4").tobytes()),
    )


def merge_found(photo: Photo, found: Found, changes: Changes | None = None) -> None:
    """Replace the photo's undecided boxes with these. Decided ones stay as they are, and are not doubled.

    Give a decision as `changes` to make it undoable.
    """
    changes, detections, sure = changes or Changes(), found.detections, len(found.descriptions.vectors)
    faces = list(Face.select().where(Face.photo == photo))
    answered = {row.face_id for row in NotPerson.select().where(NotPerson.face.in_(listed(f.id for f in faces)))}
    answered |= {face.id for face in faces if face.source == "imported"}
    decided = [face for face in faces if face.verdict or face.person_id or face.forgotten or face.id in answered]
    guessed = [face for face in faces if face not in decided]

    rejected = boxes_of([face for face in decided if not face.live])
    taken = np.asarray(same_spot(detections.boxes, rejected).any(axis=1))
    kept = [face for face in decided if face.live]
    for index, _ in pair_up(detections.boxes, boxes_of(kept), least=0.2):
        taken[index] = True
    free = np.flatnonzero(~taken & (not photo.complete))
    heirs = {int(free[index]): guessed[old] for index, old in pair_up(detections.boxes[free], boxes_of(guessed))}
    changes.delete(Face, Face.id.in_(listed(face.id for face in guessed if face not in heirs.values())))
    for index in free.tolist():
        columns = detection_columns(found, index)
        if heir := heirs.get(index):
            face_id = heir.id
            changes.update(Face, Face.id == face_id, **columns)
        else:
            face_id = changes.insert(Face, photo=photo, **columns)
        if index < sure:
            _store_description(face_id, found, index)
    changes.update(Photo, Photo.id == photo.id, detector=found.engine.detector.signature, redetect=False)


def add_found(photo: Photo, found: Found) -> None:
    """`merge_found` for a photo without faces, at a fraction of the cost."""
    for index in range(len(found.detections)):
        face_id = Face.add_row(photo=photo, **detection_columns(found, index))
        if index < len(found.descriptions.vectors):
            _store_description(face_id, found, index)


def detection_columns(found: Found, index: int) -> dict[str, Any]:
    return {
        **geometry_columns(found.detections.boxes[index], found.detections.points[index]),
        "score": round(float(found.detections.scores[index]), 4),
        "source": found.engine.detector.name,
        "doubtful": index >= len(found.descriptions.vectors),
    }


def _store_description(face_id: int, found: Found, index: int) -> None:
    described = found.descriptions
    store_embedding(face_id, found.engine.embedder.name, described.vectors[index], described.quality[index])


def vectors_of(face_ids: Sequence[int]) -> tuple[list[int], Floats]:
    """Those of the faces that have an embedding, and the embeddings (n, d) in the same order."""
    query = Embedding.select(Embedding.face, Embedding.vector).where(Embedding.face.in_(listed(face_ids)))
    rows = db.execute(query).fetchall()
    vectors = np.frombuffer(b"".join(row[1] for row in rows), "<f4")
    return [row[0] for row in rows], vectors.reshape(len(rows), -1 if rows else 0)
