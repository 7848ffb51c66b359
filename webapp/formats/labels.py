"""Labels as every format reads and writes them."""

import math
from dataclasses import dataclass, field

from webapp.errors import UserError

Size = tuple[int, int]  # width, height
Box = tuple[float, float, float, float]  # x, y, width, height
Point = tuple[float, float]
Points = tuple[Point, Point, Point]  # outer corner of the eye on the picture's left, of the other eye, nose tip

POINT_NAMES = ("left_eye_outer", "right_eye_outer", "nose_tip")


class BadLabels(UserError):
    """A label file that cannot be read."""


@dataclass(frozen=True, slots=True)
class FaceLabel:
    """One face, in pixels of the upright, full-size photo."""

    box: Box
    name: str | None = None
    points: Points | None = None
    score: float = 1.0
    confirmed: bool = True  # False: a detector's proposal
    cluster: int | None = None  # the id of the person or unnamed group; tells namesakes apart
    name_is_guess: bool = False
    ignore: bool = False  # COCO's `iscrowd`: an area that is neither a face to import nor free of faces


@dataclass(frozen=True, slots=True)
class PhotoLabels:
    """The faces of one photo."""

    file_name: str  # with forward slashes
    size: Size | None = None  # upright; some formats do not state it
    faces: list[FaceLabel] = field(default_factory=list)


def clip(box: Box, size: Size) -> Box | None:
    """The part of a box that is inside the photo, or None if there is none."""
    x, y, width, height = box
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, size[0]), min(y + height, size[1])
    if not all(map(math.isfinite, box)) or right <= left or bottom <= top:
        return None
    return left, top, right - left, bottom - top
