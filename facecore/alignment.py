"""What three landmarks say about a face: its box, its levelled crop and its pixels (Veino, 2004)."""

import numpy as np

from facecore.arrays import Bools, Floats, Pixels
from facecore.picture import Picture

CROP_SIZE = (80, 120)
# A frontal face's box, in outer-eye distances, from the midpoint of the eyes: the medians of YuNet's boxes.
BOX_WIDTH, BOX_HEIGHT, BOX_ABOVE_EYES = 1.58, 2.08, 0.82
NOSE_BELOW_EYES = 0.4


def eye_frames(points: Floats) -> Floats:
    """Matrices (n, 2, 3) from the face's own frame to the picture, for points (n, 3, 2).

    The frame starts between the eyes, runs across and down the face, and its unit is the outer-eye distance.
    """
    across = points[:, 1] - points[:, 0]
    down = np.stack([-across[:, 1], across[:, 0]], axis=1)
    return np.stack([across, down, points[:, :2].mean(axis=1)], axis=2)


def boxes_from_points(points: Floats) -> Floats:
    """Boxes (n, 4) around the oval of each face, however it is tilted."""
    frames = eye_frames(points)
    centres = frames @ np.array([0, BOX_HEIGHT / 2 - BOX_ABOVE_EYES, 1])
    sizes = np.linalg.norm(frames[..., :2] * np.array([BOX_WIDTH, BOX_HEIGHT]), axis=2)
    return np.hstack([centres - sizes / 2, sizes])


def points_from_boxes(boxes: Floats) -> Floats:
    """Where an upright, frontal face would have its points (n, 3, 2)."""
    usual = np.array([[-0.5, 0], [0.5, 0], [0, NOSE_BELOW_EYES]])
    fractions = (usual + np.array([BOX_WIDTH / 2, BOX_ABOVE_EYES])) / np.array([BOX_WIDTH, BOX_HEIGHT])
    return np.asarray(boxes[:, None, :2] + fractions * boxes[:, None, 2:])


def levelled_crop(picture: Picture, points: Floats, size: tuple[int, int] = CROP_SIZE) -> Pixels:
    """The RGB cut for points (3, 2): as wide as the eyes, 1.5 times as high, the eyes level and a third down."""
    to_frame = np.array([[1 / size[0], 0, -0.5], [0, 1.5 / size[1], -0.5], [0, 0, 1]])
    return picture.cut(eye_frames(points[None])[0] @ to_frame, size)


def similarities(source: Floats, targets: Floats) -> Floats:
    """The turns, scalings and shifts (n, 2, 3) that best lay points (k, 2) on each set of targets (n, k, 2)."""
    start, ends = source @ np.array([1, 1j]), targets @ np.array([1, 1j])
    centred = start - start.mean()
    turn = ends @ centred.conj() / (abs(centred) ** 2).sum()
    columns = np.stack([turn, turn * 1j, ends.mean(axis=1) - turn * start.mean()], axis=1)
    return np.stack([columns.real, columns.imag], axis=1)


def mapped(matrices: Floats, points: Floats) -> Floats:
    """Points (n, k, 2), each set through its own matrix (n, 2, 3)."""
    return points @ matrices[..., :2].swapaxes(1, 2) + matrices[:, None, :, 2]


def face_rectangles(points: Floats) -> Floats:
    """Upright boxes (n, 4) for landmarks (n, 3, 2): as wide as the eyes, 1.5 times as high, the eyes a third down."""
    distances = np.linalg.norm(points[:, 1] - points[:, 0], axis=1, keepdims=True)
    return np.hstack([points[:, :2].mean(axis=1) - distances / 2, distances * np.array([1, 1.5])])


def box_mask(size: tuple[int, int], boxes: Floats) -> Bools:
    """A mask (h, w) for a photo of `size` (w, h), true inside boxes (n, 4)."""
    mask = np.zeros(size[::-1], dtype=bool)
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    for left, top, right, bottom in corners.round().clip(0).astype(int):
        mask[top:bottom, left:right] = True
    return mask


def face_mask(size: tuple[int, int], points: Floats) -> Bools:
    """A mask (h, w) for a photo of `size` (w, h), true inside the rectangle of each face's landmarks (n, 3, 2)."""
    return box_mask(size, face_rectangles(points))
