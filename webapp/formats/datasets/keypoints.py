"""Landmarks as label files list them: x, y and a visibility for each point of a scheme."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from facecore.schemes import ABSENT, HIDDEN, THREE, VISIBLE, Scheme
from webapp.formats.labels import FaceLabel, Landmark, Landmarks, Points, as_points, number

POINT_NAMES = THREE.point_names
NOWHERE: Landmark = (0, 0, ABSENT)
MOST_POINTS = 1000


@lru_cache(maxsize=16)
def numbered(count: int) -> tuple[str, ...]:
    """The names of points that a file does not name. Three such points are our own."""
    return POINT_NAMES if count == len(POINT_NAMES) else tuple(map(str, range(count)))


@lru_cache(maxsize=16)
def scheme_of(names: tuple[str, ...]) -> Scheme:
    return Scheme.named(names)


def landmark(x: object, y: object, visibility: object = VISIBLE) -> Landmark:
    """A model gives a confidence in place of the visibility; a point under one half counts as hidden."""
    seen = number(visibility)
    if seen <= 0:
        return NOWHERE
    return number(x), number(y), HIDDEN if seen == HIDDEN or seen < 0.5 else VISIBLE


def from_triples(values: Sequence[object]) -> list[Landmark]:
    if isinstance(values, str) or len(values) % 3:
        raise ValueError("keypoints need three numbers each")
    return [landmark(*values[start : start + 3]) for start in range(0, len(values), 3)]


def from_list(values: Sequence[Any], count: int) -> list[Landmark]:
    """COCO's flat triples; or a row for each point; or, for `count` named points, pairs that are all visible."""
    if values and isinstance(values[0], list):
        return [landmark(*row) for row in values]
    if count and len(values) == 2 * count:
        return [landmark(x, y) for x, y in zip(values[::2], values[1::2], strict=True)]
    return from_triples(values)


def read(points: Sequence[Landmark], names: tuple[str, ...] = ()) -> dict[str, Any]:
    """The arguments of a `FaceLabel` for these points."""
    if not any(visibility for _, _, visibility in points):
        return {}
    if len(points) > MOST_POINTS:
        raise ValueError(f"a face may have {MOST_POINTS:,} keypoints at most")
    names = names or numbered(len(points))
    if len(names) != len(points):
        raise ValueError(f"there are {len(points)} keypoints, but names for {len(names)}")
    if len(set(names)) != len(names):
        raise ValueError("two keypoints have the same name")
    if names == POINT_NAMES and all(visibility == VISIBLE for _, _, visibility in points):
        return {"points": tuple((x, y) for x, y, _ in points)}
    landmarks = Landmarks(names, tuple(points))
    return {"landmarks": landmarks, "points": three_points(landmarks)}


def three_points(landmarks: Landmarks) -> Points | None:
    """The points that align the face, where its landmarks tell them."""
    three = scheme_of(landmarks.names).three_points(np.array(landmarks.points, dtype=float))
    return None if three is None else as_points(three.ravel().tolist())


def of_face(face: FaceLabel, names: tuple[str, ...]) -> Sequence[Landmark]:
    """A point for each name; absent where the face has none in that scheme."""
    if face.landmarks and face.landmarks.names == names:
        return face.landmarks.points
    if face.points and names == POINT_NAMES:
        return [(x, y, VISIBLE) for x, y in face.points]
    return [NOWHERE] * len(names)
