"""Labels as every format reads and writes them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from webapp.errors import UserError

Size = tuple[int, int]  # width, height
Box = tuple[float, float, float, float]  # x, y, width, height
Point = tuple[float, float]
Points = tuple[Point, Point, Point]  # outer corner of the eye on the picture's left, of the other eye, nose tip
Landmark = tuple[float, float, int]  # x, y and a visibility as in `facecore.schemes`; an absent point is at 0, 0
Value = bool | int | float | str  # of an attribute: a flag, or one of several choices
Decisions = tuple[dict[str, str | None], ...]  # from the history, each with "who", "what" and "when"

MAIN_FACE: Box = (0, 0, -1e-9, -1e-9)  # in place of a box, where a label says only who the photo is of
MAX_COORDINATE = 1e7
NOT_UTF8 = "The file is not UTF-8 text. Save it as UTF-8 and try again."


class BadLabels(UserError):
    """A label file that cannot be read."""


class NotLabels(BadLabels):
    """A file of another kind. Among the files of a folder or ZIP, it is passed over."""


class Frame(Enum):
    """What a file's coordinates are measured in."""

    PIXELS = auto()  # of the photo file with its EXIF orientation applied
    FRACTIONS = auto()  # of the same
    STORED_PIXELS = auto()  # of the photo before its orientation is applied
    STORED_FRACTIONS = auto()  # of the same


@dataclass(frozen=True, slots=True)
class Landmarks:
    """A face's points in any scheme. The names are the file's own, or "0", "1", ... where it gives none."""

    names: tuple[str, ...]
    points: tuple[Landmark, ...]  # one for each name


class SuggestedName(NamedTuple):
    name: str
    score: float | None = None
    file_name: str = ""  # of the photo's copy that is filed under this name, if that is the reason


@dataclass(frozen=True, slots=True)
class FaceLabel:
    """One face; in pixels of the upright, full-size photo unless said otherwise."""

    box: Box
    name: str | None = None
    points: Points | None = None  # the three that align the face
    score: float = 1.0
    confirmed: bool = True  # False: a detector's proposal, or rejected
    cluster: int | None = None  # the id of the person or unnamed group; tells namesakes apart
    name_is_guess: bool = False  # although the face is confirmed; a proposal's name is always a guess
    box_is_estimate: bool = False  # the format has only points
    ignore: bool = False  # COCO's `iscrowd`: an area that is neither a face to import nor free of faces
    rejected: bool = False  # a person said that this is not a face
    doubtful: bool = False  # a proposal that scored below its detector's threshold
    left_out: bool = False  # a person saw it while it was doubtful, and left it so
    predicted: bool = False  # a model's output: the file gives a score and no status
    status_is_assumed: bool = False  # the format cannot tell a confirmed face from a proposal
    source: str | None = None  # the detector or proposal set that found it, "drawn" or "imported"
    landmarks: Landmarks | None = None  # None where `points` says it all
    points_are_guess: bool = False  # a model placed the three points, and nobody corrected them
    landmarks_are_guess: bool = False
    other_landmarks: tuple[Landmarks, ...] = ()  # what a person placed in further schemes
    group_is_decided: bool = False  # a person put the face into `cluster`, which has no name
    attributes: Mapping[str, Value] = field(default_factory=dict)  # the user's own, such as "occluded"
    not_people: tuple[str, ...] = ()  # names to which a person answered "not this person"
    name_score: float | None = None  # a recogniser's, so the name is only a suggestion
    suggested: tuple[SuggestedName, ...] = ()
    decisions: Decisions = ()

    @property
    def live(self) -> bool:
        return not (self.rejected or self.doubtful)

    @property
    def is_named(self) -> bool:
        """Whether a person gave it its name."""
        return bool(self.name) and self.confirmed and not self.name_is_guess

    @property
    def keypoints_are_guess(self) -> bool:
        """For a format that holds only one list of points."""
        return self.landmarks_are_guess if self.landmarks else self.points_are_guess

    @property
    def status(self) -> str:
        if self.rejected:
            return "rejected"
        return "confirmed" if self.confirmed else "doubtful" if self.doubtful else "proposed"


@dataclass(frozen=True, slots=True)
class PhotoLabels:
    """The faces of one photo."""

    file_name: str  # with forward slashes
    size: Size | None = None  # upright; some formats do not state it
    faces: list[FaceLabel] = field(default_factory=list)
    frame: Frame = Frame.PIXELS
    complete: bool = False  # every face is marked
    id: int | None = None  # COCO's image id, by which a results list refers to the photo
    turn: int = 0  # the clockwise quarter turns that the library gives it; the coordinates do not include them
    turn_is_guess: bool = False
    hidden: bool = False
    proposal_sets: Mapping[str, list[FaceLabel]] = field(default_factory=dict)  # each set's own boxes, by its name
    decisions: Decisions = ()
    is_crop: bool = False  # the labels were made on a part of the photo, and say nothing of the rest
    origin: str = field(default="", compare=False)  # the label file's path, within the folder or ZIP that was read


def clip(box: Box, size: Size) -> Box | None:
    """The part of a box that is inside the photo, or None if there is none."""
    x, y, width, height = box
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, size[0]), min(y + height, size[1])
    if not all(map(math.isfinite, box)) or right <= left or bottom <= top:
        return None
    return left, top, right - left, bottom - top


def is_near(point: Point, box: Box, margin: float) -> bool:
    """Whether a point lies in the box, widened on each side by `margin` times its size."""
    (x, y), (left, top, width, height) = point, box
    return -margin <= (x - left) / width <= 1 + margin and -margin <= (y - top) / height <= 1 + margin


def points_fit(points: Points, box: Box, margin: float) -> bool:
    return points[0] != points[1] and all(is_near(point, box, margin) for point in points)


def text_lines(data: bytes) -> list[str]:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    except UnicodeDecodeError as error:
        raise BadLabels(NOT_UTF8) from error


def number(value: object) -> float:
    """A coordinate or score from a file."""
    try:
        if isinstance(value, (int, float, str)) and abs(parsed := float(value)) <= MAX_COORDINATE:
            return parsed
    except (ValueError, OverflowError):
        pass  # not `suppress`, which would double the time that a large file takes
    raise ValueError(f"{str(value)[:40]!r} is not a usable number")


def as_box(values: Sequence[object]) -> Box:
    if isinstance(values, str) or len(values) != 4:
        raise ValueError("a box needs four numbers")
    x, y, width, height = map(number, values)
    return x, y, width, height


def as_points(values: Sequence[object]) -> Points:
    """From x, y, x, y, x, y."""
    x1, y1, x2, y2, x3, y3 = map(number, values)
    return (x1, y1), (x2, y2), (x3, y3)
