"""The two ways in which the network sees a picture: a scan of all of it, and a look at one box."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from facecore.alignment import mapped
from facecore.arrays import Floats, Ints, Pixels
from facecore.detections import Detections
from facecore.geometry import iou, parts_of, suppress_overlaps
from facecore.networks import Network
from facecore.picture import Picture
from facecore.schemes import MIRRORED_FIVE, THREE_FROM_FIVE

STRIDES = (8, 16, 32)
CANDIDATE, DOUBTFUL = 0.35, 0.45  # the scores that earn a second look, and a place in the result
TILE, TILE_FACE, MOST_ENLARGED = 128, 64, 2.0  # a look: its side, the face's size in it, and a limit to that
BATCH = 8


class Looks(NamedTuple):
    """Looks at n boxes. Where a tile shows no face its score is 0."""

    faces: Detections
    tiles: Pixels  # (n, side, side, 3)
    matrices: Floats  # (n, 2, 3): from each tile to the picture


class Views:
    def __init__(self, model_file: Path, cache: Path) -> None:
        self._network = Network(model_file, cache, "yunet")

    def scan(self, picture: Picture, scale: float) -> Detections:
        """The faces seen at one scale, in pixels of the full-size picture."""
        image = picture.roughly(scale)
        return distinct(moved(self.seen_in(image), np.divide(picture.size, image.size)))

    def seen_in(self, image: Image.Image, least: float = CANDIDATE) -> Detections:
        """All that is seen, repeats included, in pixels of the image."""
        width, height = (side + -side % STRIDES[-1] for side in image.size)
        padded = image if image.size == (width, height) else image.crop((0, 0, width, height))
        return self.run(np.asarray(padded)[None], least)[1]

    def look(self, picture: Picture, boxes: Floats, tilts: Floats, scale: float = 1, side: int = TILE) -> Looks:
        """Look at each box (n, 4) in a mirror, turned so that a face with that tilt (n,) is level.

        The photo is decoded at no more than `scale` for it.
        """
        steps = np.maximum(boxes[:, 2:].max(axis=1) / TILE_FACE, 1 / (MOST_ENLARGED * scale))[:, None]
        downwards = np.stack([np.sin(tilts), np.cos(tilts)], axis=1).round(12)  # so that upside down is no tilt
        turns = np.stack([downwards[:, ::-1] * np.array([-1, 1]), downwards], axis=2) * steps[..., None]
        origins = boxes[:, :2] + boxes[:, 2:] / 2 - turns.sum(axis=2) * side / 2
        matrices = np.concatenate([turns, origins[..., None]], axis=2)
        tiles = np.stack([picture.cut(matrix, (side, side), enough=scale) for matrix in matrices])
        expected = np.hstack([side / 2 - boxes[:, 2:] / steps / 2, boxes[:, 2:] / steps])
        seen, scores, five = expected.copy(), np.zeros(len(boxes)), np.zeros((len(boxes), 5, 2))
        for start in range(0, len(boxes), BATCH):
            owners, cells = self.run(tiles[start : start + BATCH])
            overlaps = iou(cells.boxes, expected[start : start + BATCH])[np.arange(len(cells)), owners]
            for owner in set(owners[overlaps > 0.35].tolist()):
                votes, index = cells[(overlaps > 0.35) & (owners == owner)], start + owner
                weights = votes.scores**16 / (votes.scores**16).sum()
                seen[index], scores[index] = weights @ votes.boxes, votes.scores.max()
                five[index] = (weights[:, None, None] * five_of(votes)).sum(axis=0)
        centres = mapped(matrices, seen[:, None, :2] + seen[:, None, 2:] / 2)[:, 0]
        sizes = np.linalg.norm(turns * seen[:, None, 2:], axis=2)
        found = faces_of(np.hstack([centres - sizes / 2, sizes]), scores, mapped(matrices, five)[:, MIRRORED_FIVE])
        return Looks(found, tiles, matrices)

    def run(self, pictures: Pixels, least: float = CANDIDATE) -> tuple[Ints, Detections]:
        """The cells of pictures (n, h, w, 3) that see a face: in which picture each lies, and what it sees."""
        scores, shapes = self._network(pictures)
        owners, which = np.nonzero(scores >= least)
        cells, shape = _cells(*pictures.shape[1:3])[which], shapes[owners, which]
        corners, strides = cells[:, :2], cells[:, 2:]
        sizes = np.exp(shape[:, 2:4]) * strides
        boxes = np.hstack([(corners + shape[:, :2]) * strides - sizes / 2, sizes])
        five = (corners[:, None] + shape[:, 4:].reshape(-1, 5, 2)) * strides[:, None]
        return owners, faces_of(boxes, scores[owners, which].astype(float), five)


@lru_cache(maxsize=64)
def _cells(height: int, width: int) -> Ints:
    """Column, row and stride (cells, 3) of each of the network's outputs."""
    grids = [np.meshgrid(np.arange(width // stride), np.arange(height // stride), stride) for stride in STRIDES]
    return np.concatenate([np.stack(grid, axis=-1).reshape(-1, 3) for grid in grids])


def faces_of(boxes: Floats, scores: Floats, five: Floats) -> Detections:
    return Detections(boxes, scores, THREE_FROM_FIVE @ five, five)


def five_of(faces: Detections) -> Floats:
    assert faces.five_points is not None
    return faces.five_points


def tilts_of(faces: Detections) -> Floats:
    """Radians (n,) counter-clockwise, by the line from the eyes to the mouth, which holds up in a profile."""
    down = np.array([-1, -1, 0, 1, 1]) @ five_of(faces)
    return np.asarray(np.arctan2(down[:, 0], down[:, 1]))


def moved(faces: Detections, factors: Floats | float = 1, offsets: Floats | tuple[int, int] = (0, 0)) -> Detections:
    """Scaled along x and y, then shifted: all alike, or each by its own offset (n, 2)."""
    boxes = np.hstack([faces.boxes[:, :2] * factors + offsets, faces.boxes[:, 2:] * factors])
    return faces_of(boxes, faces.scores, (five_of(faces).swapaxes(0, 1) * factors + offsets).swapaxes(0, 1))


def blended(first: Detections, second: Detections) -> Detections:
    """Two views of the same faces, each counting as much as its score."""
    weights = second.scores / np.maximum(first.scores + second.scores, 1e-9)
    boxes = first.boxes + weights[:, None] * (second.boxes - first.boxes)
    five = five_of(first) + weights[:, None, None] * (five_of(second) - five_of(first))
    return faces_of(boxes, (first.scores + second.scores) / 2, five)


def distinct(faces: Detections) -> Detections:
    """Best first, without repeats and without parts of a better face, which a finer scan sees in a close-up."""
    faces = faces[suppress_overlaps(faces.boxes, faces.scores)]
    part, whole = parts_of(faces.boxes, faces.boxes, 0.8).T
    return faces[np.delete(np.arange(len(faces)), part[whole < part])]
