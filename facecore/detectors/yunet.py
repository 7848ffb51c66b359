"""YuNet (Wu, Peng and Yu, 2023), a small network that sees faces of about 10 to 300 pixels.

A photo is scanned small, and larger only if that shows small faces or a crowd. Then each candidate gets a second look:
cut out, levelled, mirrored and at a size the network likes. Averaging the two views steadies scores and landmarks.
"""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facecore.alignment import mapped
from facecore.arrays import Floats, Ints, Pixels
from facecore.detections import Detections
from facecore.geometry import areas, intersections, iou, suppress_overlaps
from facecore.landmarks import LandmarkRegressor
from facecore.networks import Network
from facecore.picture import Picture

STRIDES = (8, 16, 32)
CANDIDATE, DOUBTFUL = 0.35, 0.45  # the scores that earn a second look, and a place in the result
LARGEST_DROP = 0.12  # a second look can doubt a face, but not overrule a first look that was sure

SMALL_FACE, LARGE_FACE = 18, 200  # pixels in a scan: the network grows unsure of faces outside this range
LARGEST_FACE = 500  # beyond this it may see no trace of one
PORTRAIT = 1 / 4  # of a camera photo's short side: beside such a face, half the detail shows everyone who matters
BYSTANDER = 1 / 10  # of the largest face: smaller ones are kept, but are no reason for a larger scan
CROWD, LARGEST_SCALE = 5, 1.4

TILE, TILE_FACE, MOST_ENLARGED = 128, 64, 2.0  # the second look: its side, the face's size in it, and a limit to that
NEARLY_LEVEL = np.cos(np.radians(10))  # such a face is left as it is, since an upright cut is faster
BATCH = 8
REFINED_FROM = 140  # pixels; on smaller faces the landmark regressor's corrections would hardly show

# Outer eye corners and nose tip as sums of the five landmarks; a symmetric least-squares fit to HELEN's points.
THREE_FROM_FIVE = np.array(
    [
        [1.309, -0.232, -0.216, -0.044, 0.183],
        [-0.232, 1.309, -0.216, 0.183, -0.044],
        [-0.048, -0.048, 1.288, -0.096, -0.096],
    ]
)
FIVE_FROM_THREE = np.linalg.pinv(THREE_FROM_FIVE)
MIRRORED_FIVE, MIRRORED_THREE = [1, 0, 2, 4, 3], [1, 0, 2]


class _Looks(NamedTuple):
    """Second looks at n boxes. Where a tile shows no face its score is 0."""

    faces: Detections
    tiles: Pixels  # (n, TILE, TILE, 3)
    matrices: Floats  # (n, 2, 3): from each tile to the picture


class YuNet:
    name = "yunet"
    threshold = 0.66

    def __init__(self, model_file: Path, cache: Path) -> None:
        self._network = Network(model_file, cache, "yunet")

    def detect(self, picture: Picture) -> Detections:
        first, scale = self._candidates(picture)
        if not len(first):
            return first
        second = self._look(picture, first.boxes, _downwards(first), scale)
        weights = second.faces.scores / (first.scores + second.faces.scores)
        boxes = first.boxes + weights[:, None] * (second.faces.boxes - first.boxes)
        five = _five(first) + weights[:, None, None] * (_five(second.faces) - _five(first))
        scores = np.maximum((first.scores + second.faces.scores) / 2, first.scores - LARGEST_DROP)
        if (large := (scores >= DOUBTFUL) & (boxes[:, 3] >= REFINED_FROM)).any():
            five[large] = _refined(five[large], second.tiles[large], second.matrices[large])
        return _distinct(_faces(boxes, scores, five)[scores >= DOUBTFUL])

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        points = LandmarkRegressor.starter().points_in(picture, boxes)
        angles = np.arange(8) * np.pi / 4
        for index, box in enumerate(boxes):
            turns = self._look(picture, np.tile(box, (8, 1)), np.stack([np.sin(angles), np.cos(angles)], axis=1)).faces
            # Most faces are upright, and the network half sees one in the best of the other seven turns.
            best = turns[np.argsort(-turns.scores * (1 + 0.03 * np.cos(angles)))[:1]]
            if best.scores[0] >= DOUBTFUL:
                level = self._look(picture, best.boxes, _downwards(best))
                five = (_five(best) + _five(level.faces)) / 2 if level.faces.scores[0] else _five(best)
                points[index] = THREE_FROM_FIVE @ _refined(five, level.tiles, level.matrices)[0]
        return points

    def _candidates(self, picture: Picture) -> tuple[Detections, float]:
        """Whatever may be a face, and the largest scale at which the photo was decoded for it."""
        scale, short_side = picture.overview_scale, min(picture.size)
        far = self._scan(picture, scale / 4) if short_side * scale > LARGEST_FACE or scale < 1 else None
        if far and scale <= 1 / 3 and self._largest(far) > PORTRAIT * short_side:
            scale /= 2
        seen = self._scan(picture, scale)
        if far is None and short_side > LARGE_FACE and not 0 < self._largest(seen) < LARGE_FACE:
            far = self._scan(picture, scale / 4)
        seen = _joined(seen, far) if far else seen
        heights = seen.boxes[:, 3]
        noticed = (seen.scores >= 0.5) & (heights * scale < SMALL_FACE) & (heights > BYSTANDER * self._largest(seen))
        if (scale < 1 and noticed.any()) or (seen.scores >= self.threshold).sum() >= CROWD:
            scale = min(2 * scale, LARGEST_SCALE)
            seen = _joined(seen, self._scan(picture, scale))
        return seen, min(scale, 1)

    def _largest(self, faces: Detections) -> float:
        """The height of the largest face that is not doubtful."""
        return float(faces.boxes[faces.scores >= self.threshold, 3].max(initial=0))

    def _scan(self, picture: Picture, scale: float) -> Detections:
        """The faces seen at one scale, in pixels of the full-size picture."""
        image = picture.roughly(scale)
        padded = (image.width + -image.width % 32, image.height + -image.height % 32)
        _, found = self._run(np.asarray(image if padded == image.size else image.crop((0, 0, *padded)))[None])
        back = np.divide(picture.size, image.size)
        return _distinct(_faces(found.boxes * np.tile(back, 2), found.scores, _five(found) * back))

    def _look(self, picture: Picture, boxes: Floats, downwards: Floats, scale: float = 1) -> _Looks:
        """Look at each box (n, 4) in a mirror, turned so that the unit vector `downwards` (n, 2) points down."""
        steps = np.maximum(boxes[:, 2:].max(axis=1) / TILE_FACE, 1 / (MOST_ENLARGED * scale))[:, None]
        downwards = np.where(downwards[:, 1:] > NEARLY_LEVEL, (0, 1), downwards)
        turns = np.stack([downwards[:, ::-1] * np.array([-1, 1]), downwards], axis=2) * steps[..., None]
        origins = boxes[:, :2] + boxes[:, 2:] / 2 - turns.sum(axis=2) * TILE / 2
        matrices = np.concatenate([turns, origins[..., None]], axis=2)
        tiles = np.stack([picture.cut(matrix, (TILE, TILE), enough=scale) for matrix in matrices])
        expected = np.hstack([TILE / 2 - boxes[:, 2:] / steps / 2, boxes[:, 2:] / steps])
        seen, scores, five = expected.copy(), np.zeros(len(boxes)), np.zeros((len(boxes), 5, 2))
        for start in range(0, len(boxes), BATCH):
            owners, cells = self._run(tiles[start : start + BATCH])
            overlaps = iou(cells.boxes, expected[start : start + BATCH])[np.arange(len(cells)), owners]
            for owner in set(owners[overlaps > 0.35].tolist()):
                votes, index = cells[(overlaps > 0.35) & (owners == owner)], start + owner
                weights = votes.scores**16 / (votes.scores**16).sum()
                seen[index], scores[index] = weights @ votes.boxes, votes.scores.max()
                five[index] = (weights[:, None, None] * _five(votes)).sum(axis=0)
        centres = mapped(matrices, seen[:, None, :2] + seen[:, None, 2:] / 2)[:, 0]
        sizes = np.linalg.norm(turns * seen[:, None, 2:], axis=2)
        faces = _faces(np.hstack([centres - sizes / 2, sizes]), scores, mapped(matrices, five)[:, MIRRORED_FIVE])
        return _Looks(faces, tiles, matrices)

    def _run(self, pictures: Pixels) -> tuple[Ints, Detections]:
        """The cells of pictures (n, h, w, 3) that see a face: in which picture each lies, and what it sees."""
        scores, shapes = self._network(pictures)
        owners, which = np.nonzero(scores >= CANDIDATE)
        cells, shape = _cells(*pictures.shape[1:3])[which], shapes[owners, which]
        corners, strides = cells[:, :2], cells[:, 2:]
        sizes = np.exp(shape[:, 2:4]) * strides
        boxes = np.hstack([(corners + shape[:, :2]) * strides - sizes / 2, sizes])
        five = (corners[:, None] + shape[:, 4:].reshape(-1, 5, 2)) * strides[:, None]
        return owners, _faces(boxes, scores[owners, which].astype(float), five)


@lru_cache(maxsize=16)
def _cells(height: int, width: int) -> Ints:
    """Column, row and stride (cells, 3) of each of the network's outputs."""
    grids = [np.meshgrid(np.arange(width // stride), np.arange(height // stride), stride) for stride in STRIDES]
    return np.concatenate([np.stack(grid, axis=-1).reshape(-1, 3) for grid in grids])


def _faces(boxes: Floats, scores: Floats, five: Floats) -> Detections:
    return Detections(boxes, scores, THREE_FROM_FIVE @ five, five)


def _joined(*scans: Detections) -> Detections:
    parts = [(scan.boxes, scan.scores, _five(scan)) for scan in scans]
    return _distinct(_faces(*(np.concatenate(part) for part in zip(*parts, strict=True))))


def _five(faces: Detections) -> Floats:
    assert faces.five_points is not None
    return faces.five_points


def _downwards(faces: Detections) -> Floats:
    """Unit vectors (n, 2) from the eyes to the mouth, which unlike the eye line hold up in a profile."""
    down = np.array([-1, -1, 0, 1, 1]) @ _five(faces)
    return np.asarray(down / np.maximum(np.linalg.norm(down, axis=1, keepdims=True), 1e-6))


def _distinct(faces: Detections) -> Detections:
    """Best first, without repeats and without parts of a better face, which a finer scan sees in a close-up."""
    faces = faces[suppress_overlaps(faces.boxes, faces.scores)]
    inside = intersections(faces.boxes, faces.boxes) > 0.8 * areas(faces.boxes)[:, None]
    return faces[np.flatnonzero(~np.tril(inside, -1).any(axis=1))]


def _refined(five: Floats, tiles: Pixels, matrices: Floats) -> Floats:
    """Five landmarks (n, 5, 2), moved as little as it takes to agree with the landmark regressor on their tiles."""
    three = THREE_FROM_FIVE @ five
    in_tiles = np.linalg.solve(matrices[..., :2], three.swapaxes(1, 2) - matrices[..., 2:]).swapaxes(1, 2)
    grey = (tiles @ np.array([0.299, 0.587, 0.114], np.float32)).astype(np.uint8)
    sharper = mapped(matrices, LandmarkRegressor.starter().refined(grey, in_tiles[:, MIRRORED_THREE]))
    return np.asarray(five + FIVE_FROM_THREE @ (sharper[:, MIRRORED_THREE] - three))
