"""Between the library's upright photo and the frame in which other programs see its file.

Other programs know nothing of a turn made here or of a sidecar's orientation, and dlib ignores EXIF's as well.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.datasets import keypoints
from webapp.formats.labels import FaceLabel, Landmarks, PhotoLabels, Point, Size
from webapp.formats.orientation import chain, inverse, orient_box, orient_size, turned
from webapp.formats.stills.images import own_orientation
from webapp.library.catalog.photos import best_files
from webapp.models import File, Photo

MIRRORING = (2, 4, 5, 7)


def from_stored(photo_ids: Collection[int]) -> dict[int, int]:
    """For each photo, the orientation that leads from its file's stored pixels to the upright photo."""
    return {photo_id: turned(orientation, turn) for photo_id, orientation, turn in _poses(photo_ids)}


def from_file(photo_ids: Collection[int]) -> dict[int, int]:
    """The same from the picture that a program sees which applies the file's EXIF orientation."""
    poses = _poses(photo_ids)
    own = {photo_id: orientation for photo_id, orientation, _ in poses}
    # The orientation on record may be a sidecar's. For a file that is offline, nothing better is known.
    with_sidecars = File.select(File.photo).where(File.photo.in_(listed(photo_ids)), File.sidecars != "")
    for photo_id, file in best_files(with_sidecars.scalars()).items():
        with suppress(UserError):
            own[photo_id] = own_orientation(file.path)
    return {photo_id: chain(inverse(own[photo_id]), turned(orientation, turn)) for photo_id, orientation, turn in poses}


def _poses(photo_ids: Collection[int]) -> list[tuple[int, int, int]]:
    return list(
        db.execute(Photo.select(Photo.id, Photo.orientation, Photo.turn).where(Photo.id.in_(listed(photo_ids))))
    )


def turned_back(photo: PhotoLabels, orientation: int) -> PhotoLabels:
    """The upright photo's labels in the frame from which `orientation` leads to it."""
    if orientation == 1 or not (upright := photo.size):
        return photo
    size = orient_size(upright, orientation)

    def back(faces: list[FaceLabel]) -> list[FaceLabel]:
        return [moved(face, inverse(orientation), upright, size) for face in faces]

    sets = {name: back(faces) for name, faces in photo.proposal_sets.items()}
    return replace(photo, size=size, faces=back(photo.faces), proposal_sets=sets)


def moved(face: FaceLabel, orientation: int, old_size: Size, new_size: Size) -> FaceLabel:
    """The face once its picture has been turned or mirrored, and resized. A mirror swaps left and right points."""
    (old_width, old_height), (width, height), mirrors = old_size, new_size, orientation in MIRRORING

    def point(x: float, y: float) -> Point:
        across, down, _, _ = orient_box((x / old_width, y / old_height, 0, 0), orientation)
        return across * width, down * height

    def landmarks(old: Landmarks) -> Landmarks:
        order = (mirrors and keypoints.scheme_of(old.names).mirror_order) or range(len(old.points))
        rows = (old.points[index] for index in order)
        return replace(old, points=tuple((*point(x, y), seen) if seen else keypoints.NOWHERE for x, y, seen in rows))

    x, y, w, h = face.box
    x, y, w, h = orient_box((x / old_width, y / old_height, w / old_width, h / old_height), orientation)
    three = face.points
    if three:
        left, right, nose = (point(*each) for each in three)
        three = (right, left, nose) if mirrors else (left, right, nose)
    return replace(
        face,
        box=(x * width, y * height, w * width, h * height),
        points=three,
        landmarks=face.landmarks and landmarks(face.landmarks),
        other_landmarks=tuple(map(landmarks, face.other_landmarks)),
    )
