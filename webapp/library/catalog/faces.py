"""The geometry and the embeddings of stored faces."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facecore.arrays import Floats
from webapp.database import db, listed
from webapp.formats.labels import FaceLabel, Size
from webapp.library.catalog.likeness import in_pixels, orientation_matrix
from webapp.models import Embedding, Face


def boxes_of(faces: Sequence[Face]) -> Floats:
    return np.array([face.box for face in faces], dtype=float).reshape(-1, 4)


def geometry_columns(box: Any, points: Any) -> dict[str, Any]:
    """The columns of a `Face` for a box (4,) and points (3, 2) or None."""
    columns = dict(zip(("x", "y", "width", "height"), np.round(np.asarray(box, float), 2).tolist(), strict=True))
    return {**columns, "points": None if points is None else np.round(np.asarray(points, float), 2).tolist()}


def carried(face: Face | FaceLabel, matrix: Floats) -> dict[str, Any]:
    """The face's geometry in another frame. `matrix` (2, 3) maps the old frame's pixels to the new one's."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    middle, size = np.add(face.box[:2], np.divide(face.box[2:], 2)), np.array(face.box[2:])
    # A box stays upright, and as large as its face, in a picture that was straightened.
    size = np.linalg.norm(linear * size, axis=0)[:: 1 if abs(linear[0, 0]) >= abs(linear[1, 0]) else -1]
    points = None if not face.points else np.array(face.points) @ linear.T + shift
    if points is not None and np.linalg.det(linear) < 0:
        points = points[[1, 0, 2]]
    columns = geometry_columns([*(linear @ middle + shift - size / 2), *size], points)
    if isinstance(face, Face) and face.landmarks:
        columns["landmarks"] = {
            scheme: [[*np.round(linear @ (x, y) + shift, 2).tolist(), seen] for x, y, seen in marks]
            for scheme, marks in face.landmarks.items()
        }
    return columns


def reoriented(face: Face | FaceLabel, orientation: int, old_size: Size, new_size: Size) -> dict[str, Any]:
    """The face's geometry once its photo has been turned or mirrored, as an EXIF orientation, and resized."""
    return carried(face, in_pixels(orientation_matrix(orientation), old_size, new_size))


def store_embedding(face_id: int, model: str, vector: Floats, quality: float) -> None:
    db.execute_sql(
        "INSERT OR IGNORE INTO embedding (face_id, model, quality, vector) VALUES (?, ?, ?, ?)",
        (face_id, model, float(quality), vector.astype("<f4").tobytes()),
    )


def vectors_of(face_ids: Sequence[int]) -> tuple[list[int], Floats]:
    """Those of the faces that have an embedding, and the embeddings (n, d) in the same order."""
    query = Embedding.select(Embedding.face, Embedding.vector).where(Embedding.face.in_(listed(face_ids)))
    rows = db.execute(query).fetchall()
    vectors = np.frombuffer(b"".join(row[1] for row in rows), "<f4")
    return [row[0] for row in rows], vectors.reshape(len(rows), -1 if rows else 0)
