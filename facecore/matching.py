"""When two boxes mark one face, whether a detector, a person or another program drew them."""

import numpy as np

from facecore.arrays import Bools, Floats
from facecore.geometry import areas, pair_up

# Detectors disagree about a face's size far more than about its place, and two faces never share a centre.
FURTHEST_CENTRES = 0.4  # in widths and heights of the larger box
LARGEST_AREA_RATIO = 5


def same_face(first: Floats, second: Floats) -> Bools:
    """(n, m): whether each of (n, 4) boxes marks the same face as each of (m, 4)."""
    a, b = first[:, None], second[None]
    offsets = (a[..., :2] + a[..., 2:] / 2 - b[..., :2] - b[..., 2:] / 2) / np.maximum(a[..., 2:], b[..., 2:])
    smaller, larger = (extreme.outer(areas(first), areas(second)) for extreme in (np.minimum, np.maximum))
    return np.asarray((np.linalg.norm(offsets, axis=2) <= FURTHEST_CENTRES) & (larger <= LARGEST_AREA_RATIO * smaller))


def pair_faces(first: Floats, second: Floats) -> list[tuple[int, int]]:
    """One-to-one pairs of indices of boxes that mark the same face, taking the largest overlaps first."""
    return pair_up(first, second, 0, same_face(first, second))
