"""Face detectors, each in a module of its own."""

import numpy as np

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.geometry import iou
from facecore.landmarks import LandmarkRegressor
from facecore.picture import Picture


class Detector:
    """Each detector replaces what it can do better. This one finds no faces, for those who bring their own boxes."""

    name = "none"
    threshold = 1.0  # detections that score less are doubtful

    def detect(self, picture: Picture) -> Detections:
        """The first pass: every face, doubtful ones included, best first."""
        return Detections.none()

    def has_closer_pass(self, picture: Picture) -> bool:
        """Whether `detect_closer` would see more of this picture than the first pass does."""
        return False

    def detect_closer(self, picture: Picture, known: Floats) -> Detections:
        """The faces that are too small for the first pass, apart from those in the boxes (n, 4) that are known."""
        return Detections.none()

    def detect_all(self, picture: Picture, first: Detections | None = None) -> Detections:
        """The faces of both passes, best first. `first` are those of the first pass, if it has been made."""
        first = self.detect(picture) if first is None else first
        if not len(more := self.detect_closer(picture, first.boxes[first.scores >= self.threshold])):
            return first
        # A doubtful box that the closer pass saw again gives way to that view of it.
        both = Detections.joined(first[iou(first.boxes, more.boxes).max(axis=1) <= 0.3], more)
        return both[np.argsort(-both.scores, kind="stable")]

    def is_plainly_upright(self, faces: Detections) -> bool:
        """Whether these faces show that `upright_turn` is not worth asking."""
        return True

    def upright_turn(self, picture: Picture, faces: Detections) -> int:
        """The clockwise quarter turns that make the picture upright, given its first pass; 0 unless the faces agree."""
        return 0

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        """The landmarks (n, 3, 2) of the faces in boxes (n, 4) that came from elsewhere."""
        return LandmarkRegressor.starter().points_in(picture, boxes)

    def with_five_points(self, picture: Picture, faces: Detections) -> Detections:
        """Stored faces with their five landmarks found again, if it can. They align better than the three do."""
        return faces
