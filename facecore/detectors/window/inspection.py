"""The stages of one scan, kept so that they can be shown."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Pixels, probability
from facecore.detectors.window.detector import WindowDetector
from facecore.detectors.window.pyramid import Pyramid
from facecore.patches import boxes_of
from facecore.picture import Picture

MARK = 3  # pixels of a level, each way from a window's centre


@dataclass(frozen=True, eq=False)
class Level:
    grey: Pixels  # (h, w)
    face_height: float  # of the faces that fit the window here, in pixels of the photo
    centres: Floats  # (n, 2): of the windows that the networks judged, in pixels of this level
    scores: Floats  # (n,)

    def response(self) -> Floats:
        """The best score (h, w) of the windows centred near each pixel; NaN where the networks were not asked."""
        response = np.full(self.grey.shape, np.nan, np.float32)
        for index in np.argsort(self.scores):
            x, y = np.maximum(self.centres[index].astype(int), MARK)
            response[y - MARK : y + MARK, x - MARK : x + MARK] = self.scores[index]
        return response


@dataclass(frozen=True, eq=False)
class Inspection:
    levels: list[Level]
    windows: tuple[Floats, Floats]  # boxes (n, 4) and scores (n,) before merging, best first
    faces: tuple[Floats, Floats]  # and after


def inspect(detector: WindowDetector, picture: Picture) -> Inspection:
    pyramid, face = Pyramid(picture, detector.settings), detector.settings.face
    spots, outputs = detector.scan(pyramid)
    scores = probability(outputs[:, 0])
    level_of = pyramid.nearest_levels(spots, face) if len(spots) else np.empty(0, int)
    levels = [
        Level(grey, float(face / scale[1]), spots[level_of == index, :2] * scale, scores[level_of == index])
        for index, (grey, scale) in enumerate(zip(pyramid.levels, pyramid.scales, strict=True))
    ]
    return Inspection(levels, (boxes_of(spots), scores), detector.faces_from(pyramid, spots, outputs, picture.size))
