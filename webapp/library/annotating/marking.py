"""Making, moving and deleting the faces of one photo by hand. A face that a person has shaped is confirmed."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from peewee import Tuple, fn

from facecore.alignment import boxes_from_points, eye_frames
from facecore.arrays import Floats
from facecore.geometry import iou, pair_faces
from webapp.errors import ConflictError, UserError
from webapp.formats.labels import Box, clip
from webapp.library.annotating import claims, review
from webapp.library.annotating.review import CONFIRMING
from webapp.library.catalog import photos
from webapp.library.catalog.faces import boxes_of, geometry_columns, reject_within
from webapp.library.core import history
from webapp.library.core.history import Decision, decision
from webapp.library.core.store import Library
from webapp.library.datasets import proposals, schemes
from webapp.library.engines import methods
from webapp.library.engines.engine import load_detector
from webapp.models import Face, Photo
from webapp.words import counted

SMALLEST_BOX, CLOSEST_EYES = 4, 3  # pixels
# Where a nose can be, in outer-eye distances from the eyes' midpoint; a turned head brings the eyes close together.
NOSE_NEAREST, NOSE_FURTHEST = 0.03, 2.0
SMALL_MOVE = 0.8  # overlap down to which a moved box keeps its proposed points
SAME_FRAME = 0.02  # seconds


def upright(points: Any, photo: Photo) -> Floats:
    """Two eye corners in either order and a nose tip, as points (3, 2) that have the nose below the eyes."""
    points = np.asarray(points, float).reshape(3, 2)
    if not ((points >= 0) & (points <= (photo.width, photo.height))).all():
        raise UserError("All three points must lie inside the photo.")
    if np.linalg.norm(points[1] - points[0]) < CLOSEST_EYES:
        raise UserError(
            "Those eye corners are too close together. Click the outer corner of each eye; zoom in if need be."
        )
    frame = eye_frames(points[None])[0]
    across, down = np.linalg.solve(frame[:, :2], points[2] - frame[:, 2])
    if abs(down) < NOSE_NEAREST:
        raise UserError("The nose cannot be in line with the eyes. Click eye, eye, then the tip of the nose.")
    if np.hypot(across, down) > NOSE_FURTHEST:
        raise UserError("That nose is too far from the eyes. Click eye, eye, then the tip of the nose.")
    return np.asarray(points if down > 0 else points[[1, 0, 2]])


def _inside(box: Any, photo: Photo) -> Box:
    visible = clip(tuple(box), (photo.width, photo.height))
    if visible is None or min(visible[2:]) < SMALLEST_BOX:
        raise UserError(f"A box must cover at least {SMALLEST_BOX} by {SMALLEST_BOX} pixels of the photo.")
    return visible


def _box_around(points: Floats, photo: Photo) -> Box:
    return _inside(boxes_from_points(points[None])[0], photo)


def _holds(box: Box, points: Any) -> bool:
    """Whether the points lie in the box, give or take a nose in profile."""
    return bool((abs((np.asarray(points) - box[:2]) / box[2:] - 0.5) <= 0.6).all())


def add(photo: Photo, box: Any = None, points: Any = None, moment: float | None = None) -> int:
    """Mark a face by its box or its points. A box alone gets points from `propose_points` or the scan."""
    if points is None:
        columns = geometry_columns(_inside(box, photo), None) | {"clicked": False}
    else:
        points = upright(points, photo)
        columns = geometry_columns(_box_around(points, photo), points) | {"clicked": True}
    times = {} if photo.duration is None else {"moment": moment, "spans": [[moment, moment]]}
    if photo.duration is not None and (moment is None or not 0 <= moment <= photo.duration + 1):
        raise UserError(f"A face in a video needs its moment, from 0 to {photo.duration:.1f} seconds.")
    boxes = np.array([[columns[name] for name in ("x", "y", "width", "height")]])
    with decision("Marked a face") as made:
        photos.hold_frame(made, photo)
        in_frame = fn.ABS(Face.moment - moment) < SAME_FRAME if times else True
        faces = list(Face.select().where(Face.photo == photo, in_frame))
        for candidates in ([face for face in faces if face.live], faces):
            for _, index in pair_faces(boxes, boxes_of(candidates)):
                face = candidates[index]
                following = schemes.carried_along(face, np.array(columns["points"])) if columns["points"] else {}
                made.update(Face, Face.id == face.id, **columns, **following, **CONFIRMING)
                return int(face.id)
        return made.insert(Face, photo=photo, source="drawn", **columns, **times, **CONFIRMING)


def _adjusting(face: Face, label: str, continuing: bool) -> AbstractContextManager[Decision]:
    """A run of nudges is one entry in the history: each nudge but the first is `continuing` it."""
    return decision(label, continues=history.run_on(face, label) if continuing else None)


def _is_resized(old: Box, new: Box) -> bool:
    """Whether a side has moved without the one opposite."""
    shifts = np.subtract(new, old)
    return bool(((abs(shifts[:2]) > 0.01) != (abs(shifts[:2] + shifts[2:]) > 0.01)).any())


def move_box(face: Face, box: Box, *, continuing: bool = False) -> None:
    """Points stay where they are on the face; those that the box leaves behind are proposed anew."""
    visible = _inside(box, face.photo)
    trusted = face.clicked or iou(np.array([visible]), boxes_of([face]))[0, 0] >= SMALL_MOVE
    points = face.points if face.points and trusted and _holds(visible, face.points) else None
    with _adjusting(face, "Resized a box" if _is_resized(face.box, box) else "Moved a box", continuing) as made:
        columns = geometry_columns(visible, points)
        made.update(Face, Face.id == face.id, **columns, clicked=bool(points and face.clicked), **CONFIRMING)


def move_points(face: Face, points: Any, *, continuing: bool = False) -> None:
    """The box follows if it came from the points, or no longer holds them. Other landmarks are carried along."""
    points = upright(points, face.photo)
    from_points = face.clicked and np.allclose(face.box, _box_around(np.array(face.points), face.photo), atol=0.1)
    box = face.box if _holds(face.box, points) and not from_points else _box_around(points, face.photo)
    with _adjusting(face, "Moved a point", continuing) as made:
        columns = geometry_columns(box, points) | schemes.carried_along(face, points)
        made.update(Face, Face.id == face.id, **columns, clicked=True, **CONFIRMING)


def delete(face: Face) -> None:
    """A found box is rejected, so that it stays away. A drawn one just goes: a slip is no lesson for a detector."""
    if face.source != "drawn" or proposals.of_faces([face.id]):
        return review.reject([face.id])
    with decision("Deleted a box") as made:
        photos.hold_frame(made, face.photo)
        reject_within(made, [face.id])
        for key in Face.parts():
            made.delete(key.model, key == face)
        made.delete(Face, Face.id == face.id)
    return None


def propose_points(library: Library, photo: Photo) -> None:
    """Let the detector place the points of faces that have only a box, ahead of the scan. This is no decision."""
    faces = list(Face.select().where(Face.photo == photo, Face.live == 1, Face.points.is_null()))
    if not faces:
        return
    detector = load_detector(methods.current(library).detector)
    found = detector.points_in(photos.open_original(photo).picture, boxes_of(faces))
    for face, points in zip(faces, found, strict=True):
        unmoved = (Face.id == face.id) & (Tuple(Face.x, Face.y, Face.width, Face.height) == Tuple(*face.box))
        Face.update(points=geometry_columns(face.box, points)["points"]).where(unmoved, Face.points.is_null()).execute()


def complete(photo: Photo, shown: list[int]) -> None:
    """Say that every face is marked: of the boxes that were `shown`, the live ones are faces and the doubtful are not.

    A doubtful box that was left out, or not shown, stays as it is.
    """
    if photo.duration is not None:
        raise UserError("Only a photo can be completed, not a video.")
    with decision("Completed a photo") as made:
        faces = list(Face.select().where(Face.photo == photo))
        if any(face.status == "proposed" and face.id not in shown for face in faces):
            raise ConflictError("Not completed: another face has just been found in this photo. Look again.")
        made.update(Face, (Face.photo == photo) & (Face.live + 0 == 1), **CONFIRMING)
        doubtful = [face.id for face in faces if face.status == "doubtful" and not face.left_out and face.id in shown]
        if rejected := reject_within(made, doubtful):
            made.label += f" and rejected {counted(rejected, 'doubtful box', 'doubtful boxes')}"
        # Undoing what made one of these boxes a face, or not, would leave a complete photo with an open question.
        made.hold(Face, (Face.photo == photo) & Face.verdict.is_null(False), Face.verdict)
        made.update(Photo, Photo.id == photo.id, complete=True, redetect=False)


def reopen(photo: Photo) -> None:
    with decision("Reopened a photo") as made:
        made.update(Photo, Photo.id == photo.id, complete=False)


def next_unfinished(after: Photo | None = None, where: Any = True) -> Photo | None:
    """The next photo to mark, going round the timeline from `after`. It is this annotator's from now on."""
    others = (Photo.id != (after.id if after else 0)) & Photo.duration.is_null()
    while True:
        unfinished = (Photo.complete == 0) & (Photo.availability == "online") & others & claims.free(Photo.id) & where
        photo = photos.timeline(unfinished, after).get_or_none() or photos.timeline(unfinished).get_or_none()
        if photo is None or claims.claim([photo.id]):
            return photo
