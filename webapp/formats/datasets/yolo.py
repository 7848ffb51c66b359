"""YOLO labels as Ultralytics reads and writes them: a text file a photo, a line a face, all in fractions.

A line is a class and then a box (centre and size), a box with keypoints, or a polygon. A prediction ends in its score.
A line cannot say that nobody has reviewed it, so an export lists those lines in a file of its own.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from facecore.schemes import VISIBLE
from webapp.formats.datasets import keypoints
from webapp.formats.datasets.fields import ReadContext, box_around, reading
from webapp.formats.filenames import without_extension
from webapp.formats.labels import BadLabels, Box, FaceLabel, Frame, Landmark, PhotoLabels, clip, number, text_lines

UNREVIEWED = "unreviewed.json"
_USUAL_COUNTS = (5, 3, 68)  # of keypoints on a face

# For each label file, by its path from data.yaml: the box of each line that holds a guess, and what is guessed.
Unreviewed = dict[str, dict[str, dict[str, Any]]]


@dataclass(frozen=True)
class Dataset:
    """What the files beside the labels say about them."""

    classes: Mapping[int, str] = field(default_factory=dict)
    described: bool = False  # by a data.yaml, which states the keypoints if there are any
    keypoints: tuple[int, int] | None = None  # how many, and the numbers for each
    point_names: tuple[str, ...] = ()


def describe(sides: Mapping[str, str], point_names: tuple[str, ...] = ()) -> str:
    """The text of data.yaml. `sides` gives the folder of pictures for train, val and test."""
    import yaml

    description: dict[str, Any] = {**sides, "nc": 1, "names": {0: "face"}}
    if point_names:
        description["kpt_shape"] = [len(point_names), 3]
        # Without it, Ultralytics does not mirror pictures as it trains.
        if order := keypoints.scheme_of(point_names).mirror_order:
            description["flip_idx"] = list(order)
        description["kpt_names"] = {0: list(point_names)}
    return yaml.safe_dump(description, sort_keys=False, default_flow_style=None, allow_unicode=True)


def write(photo: PhotoLabels, point_names: tuple[str, ...] = ()) -> str:
    """With `point_names`, lines for training on poses. Ultralytics refuses points outside the photo."""
    width, height = photo.size or (1, 1)
    lines = []
    for face in photo.faces:
        if box := _box_text(face, photo):
            points = [
                f" {x / width:.6f} {y / height:.6f} {seen}"
                if seen and 0 <= x <= width and 0 <= y <= height
                else " 0 0 0"
                for x, y, seen in keypoints.of_face(face, point_names)
            ]
            lines.append(f"0 {box}{''.join(points)}\n")
    return "".join(lines)


def unreviewed(photo: PhotoLabels, with_points: bool) -> dict[str, dict[str, Any]]:
    """This photo's part of the `UNREVIEWED` file."""
    return {
        box: {"points_are_guess": True} if face.confirmed else {"score": round(face.score, 4)}
        for face in photo.faces
        if (not face.confirmed or (with_points and face.keypoints_are_guess)) and (box := _box_text(face, photo))
    }


def _box_text(face: FaceLabel, photo: PhotoLabels) -> str | None:
    width, height = size = photo.size or (1, 1)
    if not (box := clip(face.box, size)):
        return None
    x, y, w, h = box
    return _as_text(((x + w / 2) / width, (y + h / 2) / height, w / width, h / height))


def _as_text(values: Sequence[float]) -> str:
    return " ".join(f"{value:.6f}" for value in values)


def read_description(data: bytes) -> Dataset | None:
    """A data.yaml; None for other YAML."""
    import yaml

    try:
        document = yaml.safe_load(data)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise BadLabels(f"Not valid YAML: {' '.join(str(error).split())}.") from error
    if not isinstance(document, dict) or not document.keys() & {"names", "kpt_shape"}:
        return None
    with reading("The names and keypoints"):
        names, shape = document.get("names") or [], None
        classes = {
            int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))
        }
        if document.get("kpt_shape"):
            count, numbers = map(int, document["kpt_shape"])
            if count < 1 or numbers not in (2, 3):
                raise ValueError("kpt_shape must be a count of keypoints, and 2 or 3")
            shape = count, numbers
        point_names = {tuple(map(str, listing)) for listing in (document.get("kpt_names") or {}).values()}
        return Dataset(classes, True, shape, point_names.pop() if len(point_names) == 1 else ())


def read_classes(data: bytes) -> Dataset:
    """A classes.txt or obj.names: a name a line."""
    return Dataset(dict(enumerate(filter(None, map(str.strip, text_lines(data))))))


def read_unreviewed(data: bytes) -> Unreviewed:
    with reading("The list of unreviewed boxes"):
        return {
            path: {
                box: {"confirmed": False, "score": number(guess["score"])}
                if "score" in guess
                else {"points_are_guess": True, "landmarks_are_guess": True}
                for box, guess in lines.items()
            }
            for path, lines in json.loads(data).items()
        }


def read(
    data: bytes, name: str, context: ReadContext, dataset: Dataset, guesses: Mapping[str, dict[str, Any]]
) -> list[PhotoLabels]:
    """`guesses` is this file's part of the `UNREVIEWED` file."""
    faces = []
    for position, line in enumerate(text_lines(data), 1):
        if cells := line.partition("#")[0].split():
            with reading(f"Line {position}"):
                kind, *values = map(number, cells)
                if (attributes := _class(kind, dataset, context)) is not None:
                    context.count_face()
                    guess = guesses.get(_as_text(values[:4]), {})
                    faces.append(replace(_face(values, dataset, context), attributes=attributes, **guess))
    return [PhotoLabels(without_extension(name), None, faces, Frame.FRACTIONS)]


def _class(kind: float, dataset: Dataset, context: ReadContext) -> dict[str, Any] | None:
    if not kind.is_integer():
        raise ValueError("a line starts with the number of its class")
    if not dataset.classes and kind and not context.categories:
        raise ValueError(
            f"there is a class {kind:.0f}, and nothing says which class is a face. Import the folder with its "
            "data.yaml, or give the number of the face class"
        )
    name = dataset.classes.get(int(kind), f"{kind:.0f}")
    return context.face_class(name, alone=not kind and len(dataset.classes) < 2)


def _face(values: list[float], dataset: Dataset, context: ReadContext) -> FaceLabel:
    if len(values) < 4:
        raise ValueError("a box needs four numbers")
    count, numbers = dataset.keypoints or (0, 3)
    if not dataset.described:
        count, numbers = _keypoints_shown(values)
    points: list[Landmark] = []
    if count or len(values) < 6:
        count = count if len(values) > 5 else 0
        box, rest = _centred(values), values[4 + count * numbers :]
        if len(values) < 4 + count * numbers or len(rest) > 1:
            raise ValueError(f"{count} keypoints need {5 + count * numbers} numbers a line, not {len(values) + 1}")
        points = _landmarks(values[4 : 4 + count * numbers], numbers)
    else:
        corners = len(values) // 2 * 2
        box, rest = box_around(values[:corners]), values[corners:]
        context.leave_out("the outline of a polygon, which became the box around it")
    if max(box) > 1.5:
        raise ValueError("YOLO coordinates run from 0 to 1")
    if rest and not 0 <= rest[0] <= 1:
        raise ValueError(f"the last number, {rest[0]:g}, is not a score from 0 to 1")
    # The three points that align the face are worked out later, since fractions distort its shape.
    geometry = keypoints.read(points, dataset.point_names)
    if "landmarks" in geometry:
        del geometry["points"]
    if rest:
        return FaceLabel(box, score=rest[0], confirmed=False, predicted=True, **geometry)
    return FaceLabel(box, status_is_assumed=True, **geometry)


def _centred(values: Sequence[float]) -> Box:
    x, y, width, height = values[:4]
    return x - width / 2, y - height / 2, width, height


def _landmarks(values: list[float], numbers: int) -> list[Landmark]:
    if numbers == 3:
        return keypoints.from_triples(values)
    pairs = zip(values[::2], values[1::2], strict=True)
    return [keypoints.NOWHERE if min(x, y) < 0 else (x, y, VISIBLE) for x, y in pairs]


def _keypoints_shown(values: list[float]) -> tuple[int, int]:
    """The keypoints of a line that no data.yaml describes: how many, and the numbers for each. None in a polygon."""
    extra = values[4:]
    if len(extra) >= 9 and not len(extra) % 3 and set(extra[2::3]) <= {0, 1, 2}:
        return len(extra) // 3, 3
    x, y, width, height = _centred(values)
    for count, numbers in ((count, numbers) for count in _USUAL_COUNTS for numbers in (2, 3)):
        if len(extra) - count * numbers in (0, 1):
            points = [point for point in _landmarks(extra[: count * numbers], numbers) if point[2]]
            if all(x <= px <= x + width and y <= py <= y + height for px, py, _ in points):
                if len(points) < count or (count == 5 and _like_a_face(points)):
                    return count, numbers
                raise ValueError(
                    f"this may be a polygon, or a box with {count} keypoints. Import the folder with its data.yaml, "
                    f"which for keypoints must say “kpt_shape: [{count}, {numbers}]”"
                )
    return 0, 3


def _like_a_face(points: list[Landmark]) -> bool:
    """Two eyes above a nose above the corners of a mouth, an order that the corners of a polygon do not have."""
    left_eye, right_eye, nose, left_mouth, right_mouth = points
    level = max(left_eye[1], right_eye[1]) < nose[1] < min(left_mouth[1], right_mouth[1])
    return level and left_eye[0] < right_eye[0] and left_mouth[0] < right_mouth[0]
