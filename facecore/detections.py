"""The faces found in one picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, overload

import numpy as np

from facecore.arrays import Bools, Floats, Ints


class Detection(NamedTuple):
    """One row of `Detections`."""

    box: Floats
    score: float
    points: Floats
    five_points: Floats | None


@dataclass(frozen=True)
class Detections:
    """Parallel arrays, in pixels of the upright, full-size picture."""

    boxes: Floats  # (n, 4): x, y, width, height; forehead to chin, cheek to cheek
    scores: Floats  # (n,): 0-1
    points: Floats  # (n, 3, 2): outer corner of the eye on the upright face's left, of the other eye, nose tip
    five_points: Floats | None = None  # (n, 5, 2): eye centres, nose tip, mouth corners, where the detector has them

    def __post_init__(self) -> None:
        count = len(self.scores)
        five_fit = self.five_points is None or self.five_points.shape == (count, 5, 2)
        if self.boxes.shape != (count, 4) or self.points.shape != (count, 3, 2) or not five_fit:
            raise ValueError("boxes, scores and points must describe the same faces")

    @classmethod
    def none(cls) -> "Detections":
        return cls(np.empty((0, 4)), np.empty(0), np.empty((0, 3, 2)), np.empty((0, 5, 2)))

    @classmethod
    def joined(cls, *groups: "Detections") -> "Detections":
        """The faces of any number of groups, in that order."""
        groups = groups or (cls.none(),)
        fives = [faces.five_points for faces in groups if faces.five_points is not None]
        columns = zip(*((faces.boxes, faces.scores, faces.points) for faces in groups), strict=True)
        boxes, scores, points = map(np.concatenate, columns)
        return cls(boxes, scores, points, np.concatenate(fives) if len(fives) == len(groups) else None)

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[Detection]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, which: int | np.integer[Any]) -> Detection: ...

    @overload
    def __getitem__(self, which: Ints | Bools | slice) -> "Detections": ...

    def __getitem__(self, which: int | np.integer[Any] | Ints | Bools | slice) -> "Detection | Detections":
        five_points = None if self.five_points is None else self.five_points[which]
        if isinstance(which, int | np.integer):
            return Detection(self.boxes[which], float(self.scores[which]), self.points[which], five_points)
        return Detections(self.boxes[which], self.scores[which], self.points[which], five_points)
