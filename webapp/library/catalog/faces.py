"""The geometry and the embeddings of stored faces."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from facecore.arrays import Floats
from facecore.registration import in_pixels
from facecore.schemes import ABSENT, BUILT_IN, THREE, Scheme
from webapp.database import db, listed
from webapp.formats.labels import Box, FaceLabel, Size, as_box, clip
from webapp.formats.orientation import orient_size, orientation_matrix, turned
from webapp.library.core.changes import Changes
from webapp.models import Embedding, Face, LandmarkScheme, Person, Photo, Proposal


def boxes_of(faces: Sequence[Face]) -> Floats:
    return np.array([face.box for face in faces], dtype=float).reshape(-1, 4)


def box_columns(box: Any) -> dict[str, Any]:
    return dict(zip(("x", "y", "width", "height"), np.round(np.asarray(box, float), 2).tolist(), strict=True))


def geometry_columns(box: Any, points: Any) -> dict[str, Any]:
    """The columns of a `Face` for a box (4,) and points (3, 2) or None."""
    return {**box_columns(box), "points": None if points is None else np.round(np.asarray(points, float), 2).tolist()}


def stored_landmarks(landmarks: Floats) -> list[list[float]]:
    """Landmarks (k, 3) as a `Face` keeps them. An absent point has no place."""
    return [[round(x, 2), round(y, 2), int(seen)] if seen else [0, 0, ABSENT] for x, y, seen in landmarks.tolist()]


def known_schemes() -> dict[str, Scheme]:
    own = (Scheme(row.name, tuple(row.point_names)) for row in LandmarkScheme.select().order_by(LandmarkScheme.id))
    return {scheme.name: scheme for scheme in (*BUILT_IN, *own)}


def moved_landmarks(face: Face, move: Callable[[Scheme, Floats], Floats]) -> dict[str, Any]:
    """The face's landmark columns after `move` has been applied to the landmarks (k, 3) of each scheme."""
    stored = {column: by_scheme for column in ("landmarks", "landmark_guesses") if (by_scheme := getattr(face, column))}
    known = known_schemes() if stored else {}

    def moved(name: str, rows: list[list[float]]) -> list[list[float]]:
        # A scheme is unknown if its definition was undone.
        return stored_landmarks(move(known.get(name) or Scheme(name, ("",) * len(rows)), np.array(rows, float)))

    return {column: {name: moved(name, rows) for name, rows in own.items()} for column, own in stored.items()}


def carried_box(box: Box, matrix: Floats) -> Floats:
    """A box in another frame. `matrix` (2, 3) maps the old frame's pixels to the new one's."""
    linear, middle = matrix[:, :2], np.add(box[:2], np.divide(box[2:], 2))
    # A box stays upright, and as large as its face, in a picture that was straightened.
    size = np.linalg.norm(linear * box[2:], axis=0)[:: 1 if abs(linear[0, 0]) >= abs(linear[1, 0]) else -1]
    return np.concatenate([linear @ middle + matrix[:, 2] - size / 2, size])


def carried(face: Face | FaceLabel, matrix: Floats) -> dict[str, Any]:
    """The face's geometry in another frame. In a mirror, its left and right points change places."""
    linear, shift, mirrored = matrix[:, :2], matrix[:, 2], np.linalg.det(matrix[:, :2]) < 0

    def move(scheme: Scheme, marks: Floats) -> Floats:
        marks = marks[scheme.mirror_order] if mirrored and scheme.mirror_order else marks
        return np.column_stack([marks[:, :2] @ linear.T + shift, marks[:, 2:]])

    columns = geometry_columns(
        carried_box(face.box, matrix), move(THREE, np.array(face.points)) if face.points else None
    )
    if isinstance(face, Face) and face.detection:
        columns["detection"] = face.detection | {"box": carried_box(face.detection["box"], matrix).tolist()}
    return columns | (moved_landmarks(face, move) if isinstance(face, Face) else {})


def lies_within(box: Box, matrix: Floats, size: Size) -> bool:
    """Whether the middle of a box is in the other frame."""
    middle = matrix @ (box[0] + box[2] / 2, box[1] + box[3] / 2, 1)
    return bool(((middle >= 0) & (middle <= size)).all())


def carried_labels(labels: Iterable[FaceLabel], matrix: Floats, size: Size) -> list[FaceLabel]:
    """Face regions in another frame, without those that it cuts off."""
    inside = (label for label in labels if lies_within(label.box, matrix, size))
    return [
        replace(one, box=box) for one in inside if (box := clip(as_box(carried_box(one.box, matrix).tolist()), size))
    ]


def turn_photo(changes: Changes, photo: Photo, quarters: int, **columns: Any) -> None:
    """Turn a photo clockwise with its boxes."""
    orientation, size = turned(1, quarters), (photo.width, photo.height)
    width, height = orient_size(size, orientation)
    carry_all(changes, photo, in_pixels(orientation_matrix(orientation), size, (width, height)))
    changes.update(Photo, Photo.id == photo.id, turn=(photo.turn + quarters) % 4, width=width, height=height, **columns)


def carry_all(changes: Changes, photo: Photo, matrix: Floats) -> None:
    """Move a photo's faces and proposals into its new frame."""
    changes.update_each(Face, {face.id: carried(face, matrix) for face in Face.select().where(Face.photo == photo)})
    proposals = Proposal.select().join(Face).where(Face.photo == photo)
    changes.update_each(Proposal, {one.id: box_columns(carried_box(one.box, matrix)) for one in proposals})


def reject_within(made: Changes, face_ids: Collection[int]) -> int:
    """What is no face is nobody's face, so it loses its name, its group and its place as a cover."""
    chosen = Face.id.in_(listed(face_ids))
    made.update(Person, Person.cover.in_(listed(face_ids)), cover=None)
    made.update(Face, chosen, guess=None, grouped=False)
    return made.update(Face, chosen, verdict="rejected", flagged=False, person=None)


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
