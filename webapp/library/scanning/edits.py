"""What becomes of a photo's faces when another program has turned, cropped or retouched its file."""

from typing import Any

import numpy as np

from facecore.arrays import Floats
from facecore.matching import pair_faces
from webapp.database import Table
from webapp.formats.labels import Size
from webapp.formats.orientation import turned
from webapp.library.catalog import faces
from webapp.library.catalog.likeness import in_pixels, orientation_matrix
from webapp.library.core.changes import Changes
from webapp.library.datasets import proposals
from webapp.library.scanning.examine import DescribedFaces, ExaminedFile
from webapp.models import Face, Photo

# A clear face's embeddings before and after an edit agree far better than this.
LEAST_COSINE, CLEAR_QUALITY = 0.5, 0.3


def carrying(photo: Photo, examined: ExaminedFile) -> Floats | None:
    """The matrix (2, 3) from the photo's pixels to the file's, or None if the file holds another picture."""
    if not examined.relation:
        return None
    # From the frame that the faces are in, back to the file's, and on to the new one.
    before, after = (orientation_matrix(turned(1, turn)) for turn in (photo.turn, examined.turn))
    fractions = after @ examined.relation.matrix @ np.linalg.inv(before)
    matrix = in_pixels(fractions, (photo.width, photo.height), examined.size)
    return None if examined.found and _shows_strangers(photo, matrix, examined.found) else matrix


def _shows_strangers(photo: Photo, matrix: Floats, found: DescribedFaces) -> bool:
    """Portraits from a tripod can pass for retouches of each other, but for who is in them."""
    ids, vectors = faces.vectors_of(list(Face.select(Face.id).where(Face.photo == photo, Face.live == 1).scalars()))
    moved = [faces.carried(Face.get_by_id(face_id), matrix) for face_id in ids]
    boxes = np.array([[face[key] for key in ("x", "y", "width", "height")] for face in moved]).reshape(-1, 4)
    now = found.descriptions
    return any(
        now.quality[new] >= CLEAR_QUALITY and vectors[old] @ now.vectors[new] < LEAST_COSINE
        for old, new in pair_faces(boxes, found.detections.boxes[: len(now.vectors)])
    )


def cuts_off_work(photo: Photo, matrix: Floats, size: Size) -> bool:
    worked_on = Face.select().where(Face.photo == photo, Face.live == 1, Face.has_decisions())
    return not all(_stays(face, matrix, size) for face in worked_on)


def carry_faces(photo: Photo, matrix: Floats, size: Size) -> None:
    if np.allclose(matrix, np.eye(2, 3)):
        return
    proposals.carry(Changes(), photo, matrix)
    for face in list(Face.select().where(Face.photo == photo)):
        if _stays(face, matrix, size):
            Face.update(**faces.carried(face, matrix)).where(Face.id == face.id).execute()
        else:
            face.delete_instance()


def _stays(face: Face, matrix: Floats, size: Size) -> bool:
    middle = matrix @ (face.x + face.width / 2, face.y + face.height / 2, 1)
    return bool(((middle >= 0) & (middle <= size)).all())


def copy_row(row: Table, **changed: Any) -> int:
    """Copy a row with all its parts, as when one of several identical files was edited."""
    copy_id = type(row).add_row(**{field.name: row.__data__.get(field.name) for field in row.stored_fields()} | changed)
    for key in row.parts():
        for part in list(key.model.select().where(key == row)):
            copy_row(part, **{key.name: copy_id})
    return copy_id
