"""Both passes of a detector."""

from facecore.detections import Detections
from facecore.detectors import Detector
from facecore.picture import Picture


def detect_all(detector: Detector, picture: Picture) -> Detections:
    return detector.detect_all(picture)
