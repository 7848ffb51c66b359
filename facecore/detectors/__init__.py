"""Face detectors. Import each from its own module: they differ in the libraries they load."""

from typing import Protocol

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.picture import Picture


class Detector(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def threshold(self) -> float:
        """Detections that score less are doubtful."""

    def detect(self, picture: Picture) -> Detections:
        """Every face, doubtful ones included, best first."""

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        """The landmarks (n, 3, 2) of the faces in boxes (n, 4) that came from elsewhere."""
