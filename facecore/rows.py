"""The rows of a group photo.

A row is a chain of faces from left to right. Each face is linked to at most one neighbour on either side, so the best
chains are an assignment problem (a minimum-cost path cover). Links are local, so a row may slope or bend.
"""

import numpy as np

from facecore.arrays import Floats, Ints

# Distances are in face heights. The two costs were chosen on generated rows.
ROW_COST = 3.0  # what a further row must save in links
WIDTH_COST = 0.15  # for each face height between neighbours
STEEPEST = 0.3  # the slope of a crooked print
MOST_LINKED = 400  # faces. A larger crowd has no rows that a caption could name, and is cut into level bands
BAND = 2.0


def find_rows(boxes: Floats, count: int | None = None) -> Ints:
    """The row of each of the boxes (n, 4), from 0 at the back. With `count`, there are that many rows, or n."""
    if len(boxes) < 2:
        return np.zeros(len(boxes), int)
    centres, heights = boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 3]
    if len(boxes) > MOST_LINKED:
        return np.unique(centres[:, 1] // (BAND * np.median(heights)), return_inverse=True)[1]
    rows = _chains(centres, heights, count)
    centres[:, 1] -= _slope(centres, rows) * centres[:, 0]
    rows = _chains(centres, heights, count)
    levels = np.bincount(rows, centres[:, 1]) / np.bincount(rows)
    return np.asarray(np.argsort(np.argsort(levels))[rows])


def extend_rows(boxes: Floats, rows: Ints) -> Ints:
    """Put each box whose row is -1 in the row of the box that it stands beside."""
    centres, known = boxes[:, :2] + boxes[:, 2:] / 2, rows >= 0
    extended = rows.copy()
    for index in np.flatnonzero(~known):
        extended[index] = rows[known][_link_costs(abs(centres[known] - centres[index]) / boxes[index, 3]).argmin()]
    return extended


def _link_costs(steps: Floats) -> Floats:
    """For steps (..., 2) across and down. A step down counts for less the further apart the two faces are."""
    across, down = steps[..., 0], steps[..., 1]
    return np.asarray(down**2 / (across + 0.1) + WIDTH_COST * across)


def _chains(centres: Floats, heights: Floats, count: int | None) -> Ints:
    from scipy.optimize import linear_sum_assignment
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size, rank = len(centres), np.argsort(np.lexsort(centres.T[::-1]))
    steps = abs(centres[None] - centres[:, None]) / ((heights[None] + heights[:, None]) / 2)[..., None]
    links = np.where(rank[:, None] < rank[None], _link_costs(steps), np.inf)
    # Each row takes one extra column for its right end, and one extra line for its left end.
    ends = min(count or size, size)
    costs = np.pad(links, (0, ends), constant_values=ROW_COST / 2)
    costs[size:, size:] = np.inf if count else 0
    right = linear_sum_assignment(costs)[1][:size]
    left = np.flatnonzero(right < size)
    return np.asarray(connected_components(coo_array((np.ones(len(left)), (left, right[left])), (size, size)))[1])


def _slope(centres: Floats, rows: Ints) -> float:
    """The median slope between any two faces of one row (Theil and Sen)."""
    steps = centres[None] - centres[:, None]
    pairs = steps[(rows[None] == rows[:, None]) & (steps[..., 0] > 0)]
    return float(np.clip(np.median(pairs[:, 1] / pairs[:, 0]), -STEEPEST, STEEPEST)) if len(pairs) else 0.0
