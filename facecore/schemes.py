"""Landmark schemes: which points a face has, and where they usually lie given the three that align it.

Landmarks are rows of (x, y, visibility), as in COCO. "Left" in a point's name is the picture's left.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from facecore.alignment import NOSE_BELOW_EYES, eye_frames, mapped
from facecore.arrays import Floats

ABSENT, HIDDEN, VISIBLE = 0, 1, 2
IBUG_SHAPE = Path(__file__).with_name("ibug68.npy")
USUAL_NOSE = np.array([0, NOSE_BELOW_EYES])
PRIOR_FACES = 3  # a known scheme's usual shape counts as this many faces
PRIOR_TURNING = 0.1  # and its response to a turned head as this sum of squared nose offsets, about ten faces' worth
MISFIT = 0.2  # outer-eye distances; five points further than this from the usual five mean something else


@dataclass(frozen=True, eq=False)
class Shape:
    """Where each of k points lies in the frame of the eyes (see `eye_frames`). NaN for a point of unknown place."""

    rest: Floats  # (k, 2): the place, before the nose is taken into account
    with_nose: Floats  # (k, 2): how far the point follows the nose tip across and down, as the head turns and nods

    @classmethod
    def unknown(cls, count: int) -> "Shape":
        return cls(np.full((count, 2), np.nan), np.zeros((count, 2)))

    def in_frame(self, three: Floats) -> Floats:
        """The points (n, k, 2) that three points (n, 3, 2) imply, in the frame of each face's eyes."""
        return np.asarray(self.rest + self.with_nose * to_frame(three, three[:, 2:]))

    def implied_by(self, three: Floats) -> Floats:
        """The same points in the picture."""
        return mapped(eye_frames(three), self.in_frame(three))

    def carried(self, points: Floats, old_three: Floats, new_three: Floats) -> Floats:
        """Points (n, k, 2) after their face's three have moved. Each keeps its offset from its usual place."""
        nose_move = to_frame(new_three, new_three[:, 2:]) - to_frame(old_three, old_three[:, 2:])
        return mapped(eye_frames(new_three), to_frame(old_three, points) + self.with_nose * nose_move)

    def fitted(self, three: Floats, points: Floats) -> "Shape":
        """The shape of faces with these three (n, 3, 2) and these points (n, k, 2), NaN where absent.

        It is a ridge regression towards this shape, so one face is enough to start from.
        """
        places, noses = to_frame(three, points), to_frame(three, three[:, 2:]) - USUAL_NOSE
        seen, known = np.isfinite(places), np.isfinite(self.rest)
        frontal = np.where(known, self.rest + self.with_nose * USUAL_NOSE, 0)
        errors, noses = np.where(seen, places - frontal - self.with_nose * noses, 0), noses * seen
        faces = seen.sum(axis=0) + PRIOR_FACES * known
        mean_error, mean_nose = (values.sum(axis=0) / np.maximum(faces, 1) for values in (errors, noses))
        covariance = (errors * noses).sum(axis=0) - faces * mean_error * mean_nose
        slope = covariance / ((noses**2).sum(axis=0) - faces * mean_nose**2 + PRIOR_TURNING)
        rest = frontal + mean_error - slope * mean_nose - (self.with_nose + slope) * USUAL_NOSE
        return Shape(np.where(faces > 0, rest, np.nan), self.with_nose + slope)


def to_frame(three: Floats, points: Floats) -> Floats:
    """Points (n, k, 2) in the frame of the eyes of three points (n, 3, 2)."""
    frames = eye_frames(three)
    return np.asarray((points - frames[:, None, :, 2]) @ np.linalg.pinv(frames[..., :2]).swapaxes(1, 2))


def places(landmarks: Floats) -> Floats:
    """The coordinates (..., 2) of landmarks (..., 3), NaN where a point is absent."""
    return np.where(landmarks[..., 2:] > ABSENT, landmarks[..., :2], np.nan)


THREE_SHAPE = Shape(np.array([[-0.5, 0], [0.5, 0], [0, 0]]), np.array([[0.0, 0], [0, 0], [1, 1]]))
# Both ways between three and five points are symmetric least-squares fits of YuNet's landmarks to HELEN's points.
FIVE_SHAPE = Shape(
    np.array([[-0.361, -0.105], [0.361, -0.105], [0, 0.264], [-0.309, 0.627], [0.309, 0.627]]),
    np.array([[0.13, 0.234], [0.13, 0.234], [0.766, 0.389], [0.107, 0.318], [0.107, 0.318]]),
)
THREE_FROM_FIVE = np.array(
    [
        [1.309, -0.232, -0.216, -0.044, 0.183],
        [-0.232, 1.309, -0.216, 0.183, -0.044],
        [-0.048, -0.048, 1.288, -0.096, -0.096],
    ]
)
FIVE_PARTS = ("eye", "eye", "nose", "mouth", "mouth")
MIRRORED_FIVE = [1, 0, 2, 4, 3]
IBUG_ANCHORS = [36, 45, 30]
IBUG_MIRRORED = [
    *range(16, -1, -1),  # jaw
    *range(26, 16, -1),  # brows
    *(27, 28, 29, 30, 35, 34, 33, 32, 31),  # nose
    *(45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40),  # eyes
    *(54, 53, 52, 51, 50, 49, 48, 59, 58, 57, 56, 55),  # lips, outside
    *(64, 63, 62, 61, 60, 67, 66, 65),  # lips, inside
]
IBUG_LINES = [
    *(list(range(*ends)) for ends in ((0, 17), (17, 22), (22, 27), (27, 31), (31, 36))),
    *([*range(start, end), start] for start, end in ((36, 42), (42, 48), (48, 60), (60, 68))),
]


@dataclass(frozen=True)
class Scheme:
    """A list of named points. Any list of 68 is taken for iBUG's; five are recognised by their names."""

    name: str
    point_names: tuple[str, ...]

    @classmethod
    def named(cls, point_names: Sequence[str]) -> "Scheme":
        """The built-in scheme with exactly these points, or else a new one."""
        names = tuple(point_names)
        return next((s for s in BUILT_IN if s.point_names == names), None) or cls(f"{len(names)} points", names)

    def __len__(self) -> int:
        return len(self.point_names)

    @property
    def anchors(self) -> list[int] | None:
        """The indices of the outer eye corners and the nose tip, if the scheme has all three."""
        if set(THREE.point_names) <= set(self.point_names):
            return [self.point_names.index(name) for name in THREE.point_names]
        return IBUG_ANCHORS if self._is_ibug else None

    @property
    def mirror_order(self) -> list[int] | None:
        """The point that each becomes in a mirror (YOLO's `flip_idx`), or None if the names do not tell."""
        if self._is_ibug or self._is_five:
            return IBUG_MIRRORED if self._is_ibug else MIRRORED_FIVE
        names = [name.lower() for name in self.point_names]
        other_side = {"left": "right", "right": "left"}
        mirrored = [re.sub("left|right", lambda side: other_side[side[0]], name) for name in names]
        return [names.index(name) for name in mirrored] if mirrored != names and set(mirrored) == set(names) else None

    @property
    def lines(self) -> list[list[int]]:
        """Runs of points to join when drawing."""
        return IBUG_LINES if self._is_ibug else []

    @property
    def shape(self) -> Shape:
        """What is known of the points' places before any face has been marked."""
        if self._is_ibug or self._is_five:
            return _ibug_shape() if self._is_ibug else FIVE_SHAPE
        shape = Shape.unknown(len(self))
        for known, usual in ((THREE, THREE_SHAPE), (FIVE, FIVE_SHAPE)):
            for name, rest, with_nose in zip(known.point_names, usual.rest, usual.with_nose, strict=True):
                if name in self.point_names:
                    index = self.point_names.index(name)
                    shape.rest[index], shape.with_nose[index] = rest, with_nose
        return shape

    def three_points(self, landmarks: Floats | Sequence[Sequence[float]]) -> Floats | None:
        """The outer eye corners and nose tip (3, 2) from landmarks (k, 3), or None if these do not tell."""
        points = places(np.asarray(landmarks, float))
        if self.anchors:
            three = points[self.anchors]
            if np.isnan(three).any() or (three[0] == three[1]).all():
                return None
            return three if _nose_is_below(three) else three[[1, 0, 2]]
        if not self._is_five or np.isnan(points).any():
            return None
        # Some data sets list the person's own left first.
        points = points if _nose_is_below(np.array([*points[:2], points[3:].mean(axis=0)])) else points[MIRRORED_FIVE]
        three = THREE_FROM_FIVE @ points
        misfit = np.linalg.norm(FIVE_SHAPE.implied_by(three[None])[0] - points, axis=1).mean()
        # A turned head brings the eyes together, so the distance down to the mouth also counts as the face's size.
        size = np.linalg.norm([three[1] - three[0], points[3:].mean(axis=0) - points[:2].mean(axis=0)], axis=1).max()
        return np.asarray(three) if misfit < MISFIT * size else None

    @property
    def _is_ibug(self) -> bool:
        return len(self) == len(IBUG_MIRRORED)

    @property
    def _is_five(self) -> bool:
        """Eye centres, nose tip and mouth corners: so named, or only numbered."""
        names = self.point_names
        return len(self) == 5 and all(
            name.isdigit() or (part in name.lower() and "outer" not in name.lower())
            for name, part in zip(names, FIVE_PARTS, strict=True)
        )


def _nose_is_below(three: Floats) -> bool:
    return bool(to_frame(three[None], three[None])[0, 2, 1] >= 0)


@cache
def _ibug_shape() -> Shape:
    return Shape(*np.load(IBUG_SHAPE).astype(float))


THREE = Scheme("three", ("left_eye_outer", "right_eye_outer", "nose_tip"))
FIVE = Scheme("five", ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth"))
IBUG68 = Scheme("ibug68", tuple(map(str, range(68))))
BUILT_IN = (THREE, FIVE, IBUG68)
