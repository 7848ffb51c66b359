"""Finding faces with YuNet.

A photo is scanned small, and larger only if that shows small faces or a crowd. Then each candidate gets a second look:
cut out, mirrored and at a size the network likes. Averaging the two views steadies scores and landmarks.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from facecore.alignment import mapped
from facecore.arrays import Floats, Pixels
from facecore.detections import Detections
from facecore.detectors import Detector
from facecore.detectors.yunet import closer, upright
from facecore.detectors.yunet.views import DOUBTFUL, Views, blended, distinct, faces_of, five_of, tilts_of
from facecore.landmarks import LandmarkRegressor
from facecore.picture import CLOSER_SCALE, Picture
from facecore.schemes import FIVE_SHAPE, THREE_FROM_FIVE

LARGEST_DROP = 0.12  # a second look can doubt a face, but not overrule a first look that was sure

SMALL_FACE, LARGE_FACE = 18, 200  # pixels in a scan: the network grows unsure of faces outside this range
LARGEST_FACE = 500  # beyond this it may see no trace of one
PORTRAIT = 1 / 4  # of a camera photo's short side: beside such a face, half the detail is enough for the first pass
BYSTANDER = 1 / 10  # of the largest face: smaller ones are kept, but are no reason for a larger scan
CROWD, LARGEST_SCALE = 5, 1.4

NEARLY_LEVEL = np.radians(10)  # such a face is looked at as it is, since an upright cut is faster
REFINED_FROM = 140  # pixels; on smaller faces the landmark regressor's corrections would hardly show

FIVE_FROM_THREE = np.linalg.pinv(THREE_FROM_FIVE)
MIRRORED_THREE = [1, 0, 2]


class YuNet(Detector):
    name = "yunet"
    threshold = 0.66

    def __init__(self, model_file: Path, cache: Path) -> None:
        self._views = Views(model_file, cache)

    def detect(self, picture: Picture) -> Detections:
        return self._checked(picture, *self._candidates(picture))

    def has_closer_pass(self, picture: Picture) -> bool:
        return picture.overview_scale < 1

    def detect_closer(self, picture: Picture, known: Floats) -> Detections:
        if not self.has_closer_pass(picture):
            return Detections.none()
        faces = self._checked(picture, closer.candidates(self._views, picture, known), CLOSER_SCALE)
        return closer.apart_from(known, closer.discounted(faces))

    def is_plainly_upright(self, faces: Detections) -> bool:
        return upright.is_plainly_upright(faces)

    def upright_turn(self, picture: Picture, faces: Detections) -> int:
        return upright.quarter_turns(self._views, picture, faces)

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        points = super().points_in(picture, boxes)
        for index, box in enumerate(boxes):
            if (face := upright.best_turn(self._views, picture, box)).scores[0] >= DOUBTFUL:
                level = self._views.look(picture, face.boxes, _looking_tilts(face))
                five = five_of(blended(face, level.faces))
                points[index] = THREE_FROM_FIVE @ _refined(five, level.tiles, level.matrices)[0]
        return points

    def with_five_points(self, picture: Picture, faces: Detections) -> Detections:
        if not len(faces):
            return faces
        implied = replace(faces, five_points=FIVE_SHAPE.implied_by(faces.points))
        seen = self._views.look(picture, faces.boxes, _looking_tilts(implied)).faces
        # What the network sees is moved as little as it takes to agree with the three, which a person may have placed.
        five = five_of(seen) + FIVE_FROM_THREE @ (faces.points - seen.points)
        return replace(faces, five_points=np.where(seen.scores[:, None, None] >= DOUBTFUL, five, five_of(implied)))

    def _candidates(self, picture: Picture) -> tuple[Detections, float]:
        """Whatever may be a face, and the largest scale at which the photo was decoded for it."""
        scale, short_side = picture.overview_scale, min(picture.size)
        far = self._views.scan(picture, scale / 4) if short_side * scale > LARGEST_FACE or scale < 1 else None
        if far and scale <= 1 / 3 and self._largest(far) > PORTRAIT * short_side:
            scale /= 2
        seen = self._views.scan(picture, scale)
        if far is None and short_side > LARGE_FACE and not 0 < self._largest(seen) < LARGE_FACE:
            far = self._views.scan(picture, scale / 4)
        seen = distinct(Detections.joined(seen, far)) if far else seen
        heights = seen.boxes[:, 3]
        noticed = (seen.scores >= 0.5) & (heights * scale < SMALL_FACE) & (heights > BYSTANDER * self._largest(seen))
        if (seen.scores >= self.threshold).sum() >= CROWD or self._any_holds_up(picture, seen[noticed], scale):
            is_enough_at_hand = scale < 1 / 4 and picture.scale_at_hand >= 1.5 * scale  # the closer pass does the rest
            scale = min(2 * scale, 1 / 4 if is_enough_at_hand else LARGEST_SCALE)
            seen = distinct(Detections.joined(seen, self._views.scan(picture, scale)))
        return seen, min(scale, 1)

    def _any_holds_up(self, picture: Picture, faces: Detections, scale: float) -> bool:
        """Whether a larger scan is worth its cost. In a busy scene, some speck nearly always passes for a face."""
        if scale >= 1 or not len(faces):
            return False
        return bool(self._views.look(picture, faces.boxes, np.zeros(len(faces)), scale).faces.scores.max() >= DOUBTFUL)

    def _largest(self, faces: Detections) -> float:
        """The height of the largest face that is not doubtful."""
        return float(faces.boxes[faces.scores >= self.threshold, 3].max(initial=0))

    def _checked(self, picture: Picture, first: Detections, scale: float) -> Detections:
        """The candidates that stand up to a second look, level and with their landmarks sharpened."""
        if not len(first):
            return first
        second = self._views.look(picture, first.boxes, _looking_tilts(first), scale)
        faces = blended(first, second.faces)
        faces = replace(faces, scores=np.maximum(faces.scores, first.scores - LARGEST_DROP))
        kept = faces.scores >= DOUBTFUL
        level = upright.levelled(self._views, picture, faces[kept], scale)
        five = five_of(level)
        if (large := level.boxes[:, 3] >= REFINED_FROM).any():
            five[large] = _refined(five[large], second.tiles[kept][large], second.matrices[kept][large])
        return distinct(faces_of(level.boxes, level.scores, five))


def _looking_tilts(faces: Detections) -> Floats:
    tilts = tilts_of(faces)
    return np.where(abs(tilts) < NEARLY_LEVEL, 0, tilts)


def _refined(five: Floats, tiles: Pixels, matrices: Floats) -> Floats:
    """Five landmarks (n, 5, 2), moved as little as it takes to agree with the landmark regressor on their tiles."""
    three = THREE_FROM_FIVE @ five
    in_tiles = np.linalg.solve(matrices[..., :2], three.swapaxes(1, 2) - matrices[..., 2:]).swapaxes(1, 2)
    grey = (tiles @ np.array([0.299, 0.587, 0.114], np.float32)).astype(np.uint8)
    sharper = mapped(matrices, LandmarkRegressor.starter().refined(grey, in_tiles[:, MIRRORED_THREE]))
    return np.asarray(five + FIVE_FROM_THREE @ (sharper[:, MIRRORED_THREE] - three))
