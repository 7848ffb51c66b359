"""The landmark schemes that a library knows, and the one that it uses.

A face keeps its landmarks by scheme, so changing the library's scheme loses nothing.
"""

from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from peewee import SQL

from facecore.arrays import Floats
from facecore.schemes import THREE, Scheme
from webapp.errors import NotFoundError, UserError
from webapp.formats.datasets.keypoints import MOST_POINTS
from webapp.formats.labels import Landmarks
from webapp.library.catalog import faces
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.library.core.names import clean_name, name_key
from webapp.models import Face, LandmarkScheme


def by_name() -> dict[str, Scheme]:
    return faces.known_schemes()


def named(name: str) -> Scheme:
    known = by_name()
    for scheme in known.values():
        if name_key(scheme.name) == name_key(name):
            return scheme
    raise NotFoundError(f"There is no landmark scheme called “{name}”. Choose from: {', '.join(known)}.")


def current() -> Scheme:
    row = LandmarkScheme.first_where("in_use")
    return Scheme(row.name, tuple(row.point_names)) if row else THREE


def use(scheme: Scheme) -> None:
    with decision(f"Chose the landmark scheme {scheme.name}") as made:
        _use(made, scheme)


def _use(made: Changes, scheme: Scheme) -> None:
    made.update(LandmarkScheme, LandmarkScheme.name != scheme.name, in_use=False)
    if LandmarkScheme.select().where(LandmarkScheme.name == scheme.name).exists():
        made.update(LandmarkScheme, LandmarkScheme.name == scheme.name, in_use=True)
    else:
        made.insert(LandmarkScheme, name=scheme.name, point_names=scheme.point_names, in_use=True)


def define(name: str, point_names: Sequence[str]) -> Scheme:
    """Make the user's own scheme, and use it."""
    scheme = Scheme(clean_name(name), tuple(clean_name(point) for point in point_names if point.strip()))
    _check_size(scheme)
    if len(set(map(name_key, scheme.point_names))) < len(scheme):
        raise UserError("Give each point a name of its own.")
    with decision(f"Defined the landmark scheme {scheme.name}") as made:
        for other in by_name().values():
            if name_key(other.name) == name_key(scheme.name):
                raise UserError(f"There is already a landmark scheme called {other.name}.")
            if other.point_names == scheme.point_names:
                raise UserError(f"The scheme {other.name} already has these points. Choose that one.")
        _use(made, scheme)
    return scheme


def _check_size(scheme: Scheme) -> None:
    if not 1 <= len(scheme) <= MOST_POINTS:
        raise UserError(f"A landmark scheme has from 1 to {MOST_POINTS:,} points, not {len(scheme):,}.")


def adopt(made: Changes, point_names: Sequence[str]) -> Scheme:
    """The scheme with exactly a file's points, made if need be. It replaces the default, and no other."""
    known, scheme = by_name(), Scheme.named(point_names)
    _check_size(scheme)
    if same := [one for one in known.values() if one.point_names == scheme.point_names]:
        scheme = same[0]
    else:
        taken = set(map(name_key, known))
        names = (f"{scheme.name} ({number})" if number > 1 else scheme.name for number in count(1))
        scheme = Scheme(next(name for name in names if name not in taken), scheme.point_names)
        made.insert(LandmarkScheme, name=scheme.name, point_names=scheme.point_names, in_use=False)
    if current() == THREE != scheme:
        _use(made, scheme)
    return scheme


def landmarks_of(face: Face, scheme: Scheme) -> tuple[Landmarks, bool] | None:
    """The face's stored landmarks in a scheme, and whether they are a model's guess."""
    for stored, is_guess in ((face.landmarks, False), (face.landmark_guesses, True)):
        if stored and len(stored.get(scheme.name, ())) == len(scheme):
            return Landmarks(scheme.point_names, tuple(map(tuple, stored[scheme.name]))), is_guess
    return None


def is_placed(scheme: Scheme) -> Any:
    """The condition that a person has placed a face's landmarks in this scheme."""
    # The length counts too, since a scheme's definition can be undone and its name then given to another.
    own = "SELECT 1 FROM json_each(landmarks) WHERE key = ? AND json_array_length(value) = ?"
    has_scheme = SQL(f"EXISTS ({own})", [scheme.name, len(scheme)])
    return Face.landmarks.is_null(False) & has_scheme


def carried_along(face: Face, new_three: Floats) -> dict[str, Any]:
    """The face's landmark columns once its three points have moved: each scheme's points follow them."""

    def move(scheme: Scheme, marks: Floats) -> Floats:
        (points,) = scheme.shape.carried(marks[None, :, :2], np.array([face.points]), new_three[None])
        return np.column_stack([points, marks[:, 2]])

    return faces.moved_landmarks(face, move) if face.points else {}
