"""Putting the entries of a label file onto the library's photos, in the library's coordinates."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from webapp.database import db
from webapp.errors import UserError
from webapp.formats.labels import Box, FaceLabel, Frame, PhotoLabels, Points, Size, clip
from webapp.formats.orientation import orient_size
from webapp.library.catalog import visible
from webapp.library.catalog.faces import reoriented
from webapp.library.catalog.photos import open_original
from webapp.library.exchange.photo_names import PhotoFinder
from webapp.models import Photo

MOST_FACES = 3000  # in one photo
SHAPE_TOLERANCE = 0.02


@dataclass
class Matched:
    labels: dict[int, list[FaceLabel]] = field(default_factory=dict)  # by photo id
    problems: list[tuple[str, str]] = field(default_factory=list)  # an entry's name, and what was left out of it


def match(entries: list[PhotoLabels], beside: Path | None = None) -> Matched:
    """`beside` is the label file's folder, which settles names that several photos have."""
    finder, matched = PhotoFinder((entry.file_name for entry in entries), beside), Matched()
    sizes = {row[0]: row[1:] for row in db.execute(visible.photos().select(Photo.id, Photo.width, Photo.height))}
    for entry in entries:
        shown = entry.file_name.encode(errors="replace").decode()  # JSON can spell what is not text
        try:
            photo_id = _only(finder.find(entry.file_name))
            if len(entry.faces) + len(matched.labels.get(photo_id, ())) > MOST_FACES:
                raise UserError(f"more than {MOST_FACES:,} faces in one photo")
            faces = _upright(entry, photo_id, sizes[photo_id])
        except UserError as error:
            matched.problems.append((shown, str(error)))
            continue
        inside = [usable for face in faces if (usable := _usable(face, sizes[photo_id]))]
        if len(inside) < len(faces):
            matched.problems.append((shown, "a box is empty or lies outside the photo"))
        matched.labels.setdefault(photo_id, []).extend(inside)
    return matched


def _only(photo_ids: set[int]) -> int:
    if len(photo_ids) > 1:
        raise UserError(f"{len(photo_ids):,} photos have this name; give its folder too")
    if not photo_ids:
        raise UserError("matches no photo in the library")
    return photo_ids.pop()


def _upright(entry: PhotoLabels, photo_id: int, size: Size) -> list[FaceLabel]:
    stated = (entry.size or size) if entry.frame is Frame.PIXELS else (1, 1)
    if stated == size or not entry.faces:
        return entry.faces
    orientation = 1
    if entry.frame is Frame.STORED_FRACTIONS:
        orientation = open_original(Photo.get_by_id(photo_id)).sidecar_orientation
    elif entry.frame is Frame.PIXELS and not _same_shape(stated, size):
        # Some labelling tools ignore the orientation, which shows in a swapped width and height.
        if _same_shape(stated[::-1], size):
            orientation = open_original(Photo.get_by_id(photo_id)).sidecar_orientation
        if not _same_shape(orient_size(stated, orientation), size):
            raise UserError("labelled at {}×{} pixels, but the photo has {}×{}".format(*stated, *size))
    return [_moved(face, orientation, stated, size) for face in entry.faces]


def _usable(face: FaceLabel, size: Size) -> FaceLabel | None:
    """A face may overhang the edge a little. Points that cannot be its own are dropped, to be proposed anew."""
    visible = clip(face.box, size)
    if visible is None or min(visible[2:]) < 1:
        return None
    if visible[2] * visible[3] < face.box[2] * face.box[3] / 4:
        face = replace(face, box=visible)
    if face.points and not points_fit(face.points, face.box, margin=1):
        face = replace(face, points=None)
    return face


def points_fit(points: Points, box: Box, margin: float) -> bool:
    """Whether the eyes are apart and all points lie in the box, widened on each side by `margin` times its size."""
    left, top, width, height = box
    offsets = (offset for x, y in points for offset in ((x - left) / width, (y - top) / height))
    return points[0] != points[1] and all(-margin <= offset <= 1 + margin for offset in offsets)


def _same_shape(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= SHAPE_TOLERANCE


def _moved(face: FaceLabel, orientation: int, old_size: Size, new_size: Size) -> FaceLabel:
    columns = reoriented(face, orientation, old_size, new_size)
    points = columns.pop("points")
    x, y, width, height = columns.values()
    return replace(face, box=(x, y, width, height), points=points and tuple(map(tuple, points)))
