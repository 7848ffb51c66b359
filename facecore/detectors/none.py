"""The detector for those who bring their own boxes."""

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.landmarks import LandmarkRegressor
from facecore.picture import Picture


class NoDetector:
    """Finds no faces, but still places the three points in boxes that come from elsewhere."""

    name = "none"
    threshold = 1.0

    def detect(self, picture: Picture) -> Detections:
        return Detections.none()

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        return LandmarkRegressor.starter().points_in(picture, boxes)
