"""Boxes, as rows of (x, y, width, height)."""

import numpy as np

from facecore.arrays import Bools, Floats, Ints

BLOCK = 32
PAIRING_BLOCK = 128


def intersections(first: Floats, second: Floats) -> Floats:
    """The area that each of (n, 4) boxes shares with each of (m, 4), as (n, m)."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return np.asarray(np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0))


def parts_of(first: Floats, second: Floats, share: float) -> Ints:
    """The pairs (k, 2) of indices where more than this share of a box of `first` lies in a box of `second`.

    The boxes are compared a band at a time, so that a crowd needs no table of all pairs.
    """
    order, pairs = np.argsort(first[:, 1]), [np.empty((0, 2), np.intp)]
    for start in range(0, len(first), PAIRING_BLOCK):
        band = order[start : start + PAIRING_BLOCK]
        boxes = first[band]
        top, bottom = boxes[0, 1], (boxes[:, 1] + boxes[:, 3]).max()
        near = np.flatnonzero((second[:, 1] < bottom) & (second[:, 1] + second[:, 3] > top))
        inner, outer = np.nonzero(intersections(boxes, second[near]) > share * areas(boxes)[:, None])
        pairs.append(np.column_stack([band[inner], near[outer]]))
    return np.concatenate(pairs)


def areas(boxes: Floats) -> Floats:
    return boxes[:, 2] * boxes[:, 3]


def iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union, as (n, m)."""
    shared = intersections(first, second)
    return shared / np.maximum(areas(first)[:, None] + areas(second)[None] - shared, 1e-9)


def suppress_overlaps(boxes: Floats, scores: Floats, limit: float = 0.3) -> Ints:
    """Indices, best first, of the boxes that overlap no better kept box by more than `limit` IoU."""
    order = np.argsort(-scores, kind="stable")
    kept = []
    while len(order):
        # Compare a block of the best boxes at once: one call for most photos, and bounded memory for a crowd.
        apart = iou(boxes[order[:BLOCK]], boxes[order]) <= limit
        left = np.ones(len(order), bool)
        for row, clear in enumerate(apart):
            if left[row]:
                kept.append(order[row])
                left &= clear
        order = order[BLOCK:][left[BLOCK:]]
    return np.array(kept, dtype=np.intp)


def pair_up(first: Floats, second: Floats, least: float = 0.3, allowed: Bools | bool = True) -> list[tuple[int, int]]:
    """One-to-one pairs of indices of boxes that overlap, the largest overlaps first, among those `allowed` (n, m)."""
    overlaps = np.where(allowed, iou(first, second), -1)
    pairs = []
    while overlaps.size and overlaps.max() >= least:
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        pairs.append((int(row), int(column)))
        overlaps[row], overlaps[:, column] = -1, -1
    return pairs
