"""Boxes, as rows of (x, y, width, height): how they overlap, and when two of them mark one face."""

import numpy as np

from facecore.arrays import Bools, Floats, Ints

BLOCK = 32
PAIRING_BLOCK = 128

# Detectors disagree about a face's size far more than about its place, and two faces never share a centre.
FURTHEST_CENTRES = 0.4  # in widths and heights of the larger box
LARGEST_AREA_RATIO = 5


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
    return greedy_pairs(np.where(allowed, iou(first, second) - least, -1))


def greedy_pairs(margins: Floats) -> list[tuple[int, int]]:
    """One-to-one pairs of a row and a column, the largest margins (n, m) first, down to 0. It overwrites them."""
    pairs = []
    while margins.size and margins.max() >= 0:
        row, column = np.unravel_index(margins.argmax(), margins.shape)
        pairs.append((int(row), int(column)))
        margins[row], margins[:, column] = -1, -1
    return pairs


def same_face(first: Floats, second: Floats) -> Bools:
    """(n, m): whether each of (n, 4) boxes marks the same face as each of (m, 4)."""
    a, b = first[:, None], second[None]
    offsets = (a[..., :2] + a[..., 2:] / 2 - b[..., :2] - b[..., 2:] / 2) / np.maximum(a[..., 2:], b[..., 2:])
    smaller, larger = (extreme.outer(areas(first), areas(second)) for extreme in (np.minimum, np.maximum))
    return np.asarray((np.linalg.norm(offsets, axis=2) <= FURTHEST_CENTRES) & (larger <= LARGEST_AREA_RATIO * smaller))


def pair_faces(first: Floats, second: Floats) -> list[tuple[int, int]]:
    """One-to-one pairs of indices of boxes that mark the same face, taking the largest overlaps first."""
    return pair_up(first, second, 0, same_face(first, second))
