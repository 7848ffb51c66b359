"""Which pixels of a photo are face (Veino, 2004)."""

import numpy as np

from facecore.arrays import Bools, Floats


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
