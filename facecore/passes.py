"""What follows a detector's first pass: the closer pass, and the turn that makes a picture upright.

These work with any detector. One that has only a first pass finds nothing more, and turns nothing.
"""

from typing import TypeGuard

import numpy as np

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.detectors import Detector, ThoroughDetector
from facecore.geometry import iou
from facecore.picture import Picture


def detect_all(detector: Detector, picture: Picture) -> Detections:
    """The faces of both passes, best first."""
    first = detector.detect(picture)
    more = detect_closer(detector, picture, first.boxes[first.scores >= detector.threshold])
    if not len(more):
        return first
    # A doubtful box that the closer pass saw again gives way to that view of it.
    first = first[iou(first.boxes, more.boxes).max(axis=1) <= 0.3]
    both = Detections.joined(first, more)
    return both[np.argsort(-both.scores, kind="stable")]


def has_closer_pass(detector: Detector, picture: Picture) -> TypeGuard[ThoroughDetector]:
    """Whether the detector has one, and its first pass sees this picture at less than its full size."""
    return isinstance(detector, ThoroughDetector) and picture.overview_scale < 1


def detect_closer(detector: Detector, picture: Picture, known: Floats) -> Detections:
    """The faces that only the closer pass finds, best first. `known` (n, 4) are the boxes that are settled."""
    return detector.detect_closer(picture, known) if has_closer_pass(detector, picture) else Detections.none()


def upright_turn(detector: Detector, picture: Picture, faces: Detections) -> int:
    """The clockwise quarter turns that make the picture upright, given its first pass; 0 unless the faces agree."""
    return detector.upright_turn(picture, faces) if isinstance(detector, ThoroughDetector) else 0


def may_need_turning(detector: Detector, faces: Detections) -> bool:
    """Whether `upright_turn` is worth asking."""
    return isinstance(detector, ThoroughDetector) and not detector.is_plainly_upright(faces)
