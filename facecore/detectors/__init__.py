"""Face detectors. Import each from its own module: they differ in the libraries they load."""

from typing import Protocol, runtime_checkable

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


@runtime_checkable
class ThoroughDetector(Detector, Protocol):
    """A detector whose `detect` is a quick first pass, and that can do more. `facecore.passes` puts it to use."""

    def detect_closer(self, picture: Picture, known: Floats) -> Detections:
        """The faces that are too small for the first pass, apart from those in the boxes (n, 4) that are known."""

    def upright_turn(self, picture: Picture, faces: Detections) -> int:
        """The clockwise quarter turns that would make the picture upright, given the faces that `detect` found."""

    def is_plainly_upright(self, faces: Detections) -> bool:
        """Whether these faces show, with no further search, that the picture needs no turn."""


@runtime_checkable
class FivePointDetector(Protocol):
    def with_five_points(self, picture: Picture, faces: Detections) -> Detections: ...


def with_five_points(detector: Detector, picture: Picture, faces: Detections) -> Detections:
    """Stored faces with their five landmarks found again, if the detector can. They align better than the three do."""
    return (
        detector.with_five_points(picture, faces) if len(faces) and isinstance(detector, FivePointDetector) else faces
    )
