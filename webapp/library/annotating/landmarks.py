"""Proposing one face's landmarks, and storing a person's corrections."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from peewee import fn

from facecore.arrays import Floats
from facecore.schemes import ABSENT, HIDDEN, THREE, VISIBLE, Scheme
from webapp.errors import UserError
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.annotating import review
from webapp.library.catalog import photos, previews, visible
from webapp.library.catalog.faces import geometry_columns, stored_landmarks
from webapp.library.core.history import decision
from webapp.library.core.store import Library
from webapp.library.datasets import schemes
from webapp.library.learning import landmarks as learning
from webapp.models import Face, Photo


@dataclass(frozen=True)
class Shown:
    landmarks: Floats  # (k, 3)
    is_guess: bool


def shown(library: Library, face: Face, scheme: Scheme) -> Shown:
    """The face's stored landmarks, or else a proposal. A point that no face has had yet is absent."""
    if stored := schemes.landmarks_of(face, scheme):
        return Shown(np.array(stored[0].points, float), stored[1])
    if not face.points:
        return Shown(np.zeros((len(scheme), 3)), is_guess=True)
    three = np.array([face.points], float)
    if scheme == THREE:
        return Shown(np.column_stack([three[0], [VISIBLE] * 3]), is_guess=not face.clicked)
    regressor = learning.regressor(library, scheme)
    (points,) = regressor.shape.implied_by(three)
    if len(regressor.stages):
        with suppress(photos.OfflineError, UnreadablePhoto):
            (points,) = regressor.points_in(previews.picture_of(face.photo, face.moment), three)
    if scheme.anchors:
        points[scheme.anchors] = three[0]
    seen = np.where(np.isnan(points[:, 0]), ABSENT, np.where(_inside(points, face), VISIBLE, HIDDEN))
    return Shown(np.column_stack([np.nan_to_num(points), seen]), is_guess=True)


def _inside(points: Floats, face: Face) -> Any:
    return ((points >= 0) & (points <= (face.photo.width, face.photo.height))).all(axis=1)


def place(face: Face, scheme: Scheme, landmarks: Any) -> None:
    """Store landmarks (k, 3) as a person's, which confirms the face. Its three points follow those among them."""
    marks = _checked(landmarks, scheme, face)
    columns: dict[str, Any] = {}
    if (scheme.anchors or not face.points) and (three := scheme.three_points(marks)) is not None:
        columns = {"points": geometry_columns(face.box, three)["points"], "clicked": bool(scheme.anchors)}
    with decision("Placed landmarks") as made:
        photos.hold_frame(made, face.photo)
        now = visible.face(face.id)
        guesses = {name: rows for name, rows in (now.landmark_guesses or {}).items() if name != scheme.name}
        columns |= {"landmarks": (now.landmarks or {}) | {scheme.name: stored_landmarks(marks)}}
        made.update(Face, Face.id == face.id, **columns, landmark_guesses=guesses or None, **review.CONFIRMING)


def _checked(landmarks: Any, scheme: Scheme, face: Face) -> Floats:
    try:
        marks = np.array(landmarks, float).reshape(len(scheme), 3)
    except (ValueError, TypeError) as error:
        raise UserError(f"Give x, y and a visibility for each of the {len(scheme)} points of {scheme.name}.") from error
    if not np.isin(marks[:, 2], (ABSENT, HIDDEN, VISIBLE)).all():
        raise UserError("A point's visibility is 0 (absent), 1 (hidden) or 2 (visible).")
    # A face at the photo's edge has points beyond it.
    if not (abs(marks[:, :2]) <= 2 * max(face.photo.width, face.photo.height)).all():
        raise UserError("A landmark lies too far outside the photo.")
    return marks


def next_face(face: Face | None, scheme: Scheme, backwards: bool = False) -> Face | None:
    """The next face in the album that has no placed landmarks, going round. Backwards, simply the face before."""
    stills = Photo.select().where(Photo.availability == "online", Photo.duration.is_null())
    online = fn.EXISTS(stills.where(Photo.id == Face.photo))
    faces = Face.select().where(Face.live + 0 == 1, Face.shown + 0 == 1, Face.forgotten + 0 == 0, online)
    start = face.id if face else 0
    if backwards:
        return faces.where(Face.id < start).order_by(Face.id.desc()).get_or_none()
    done = (Face.clicked == 1) if scheme == THREE else schemes.is_placed(scheme)
    waiting = faces.where(~done, Face.id != start).order_by(Face.id)
    return waiting.where(Face.id > start).get_or_none() or waiting.get_or_none()
