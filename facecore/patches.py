"""Many small grey patches, cut at once at any size and angle, and their histograms of oriented gradients.

The histograms are Dalal and Triggs's (2005), computed as matrix products over whole batches.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from facecore.arrays import Floats, Ints, Pixels
from facecore.picture import Picture

FACE_ASPECT = 1.3  # a face box's height over its width

CELL = 4  # pixels
PATCH_DIRECTIONS, MAP_DIRECTIONS = 12, 8
USUAL_VOTE = 0.22  # in a histogram
BATCH = 128  # patches whose intermediate arrays fit in the processor's cache
NOISE_FLOOR = 1.0  # grey levels per pixel: weaker gradients are not amplified


def spots_of(boxes: Floats) -> Floats:
    """Boxes (n, 4) as spots (n, 3): centre x, centre y, and the height of a usual face box of the same area."""
    return np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, np.sqrt(boxes[:, 2] * boxes[:, 3] * FACE_ASPECT)])


def boxes_of(spots: Floats) -> Floats:
    sizes = spots[:, 2:] / np.array([FACE_ASPECT, 1])
    return np.hstack([spots[:, :2] - sizes / 2, sizes])


def chips(picture: Picture, spots: Floats, side: int, face: float) -> Pixels:
    """A grey square (n, side, side) around each spot, in which the face is `face` pixels high."""
    cuts = np.empty((len(spots), side, side), np.uint8)
    for index, (x, y, height) in enumerate(spots):
        # Cut at twice the size and average down, which blurs like a pyramid level and does not alias.
        step = height / face / 2
        cut = picture.cut(np.array([[step, 0, x - side * step], [0, step, y - side * step]]), (2 * side, 2 * side))
        # The photo's edge continues outside it, as it does in a scan.
        first = np.ceil(side / 2 - np.array([x, y]) / (2 * step))
        last = first + np.array(picture.size) / (2 * step) - 2
        columns, rows = np.arange(side).clip(first[:, None], last[:, None]).clip(0, side - 1).astype(int)
        cuts[index] = np.asarray(Image.fromarray(cut).convert("L").reduce(2))[rows][:, columns]
    return cuts


class Stack:
    """Grey pictures of any sizes, at least 2x2, in one buffer, so that one gather reads from all of them."""

    def __init__(self, pictures: Sequence[Pixels] | Pixels) -> None:
        self._sizes = np.array([picture.shape for picture in pictures])
        self._starts = np.concatenate([[0], self._sizes.prod(axis=1).cumsum()])
        self._values = np.concatenate([picture.ravel() for picture in pictures])

    def __len__(self) -> int:
        return len(self._sizes)

    def cut(
        self, which: Ints, centres: Floats, steps: Floats, size: tuple[int, int], angles: Floats | None = None
    ) -> Floats:
        """Patches (n, h, w) of `size` (w, h), valued 0-255. Edge pixels continue outside a picture.

        Patch i is centred on `centres[i]` (x, y) of picture `which[i]`, takes a sample every `steps[i]` pixels,
        and is turned clockwise by `angles[i]` radians.
        """
        step = _per_patch(steps)
        x = step * (np.arange(size[0], dtype=np.float32) - (size[0] - 1) / 2)
        y = step * (np.arange(size[1], dtype=np.float32) - (size[1] - 1) / 2)[:, None]
        if angles is not None:
            cos, sin = _per_patch(np.cos(angles)), _per_patch(np.sin(angles))
            x, y = cos * x - sin * y, sin * x + cos * y
        heights, widths = self._sizes[which].T
        left, right_share = _between(x + _per_patch(centres[:, 0]), widths)
        top, lower_share = _between(y + _per_patch(centres[:, 1]), heights)
        row = widths[:, None, None]
        first = top * row + self._starts[which, None, None] + left
        upper, lower = self._along_row(first, right_share), self._along_row(first + row, right_share)
        return np.asarray(upper + lower_share * (lower - upper))

    def histograms(
        self, which: Ints, points: Floats, eye_lines: Floats, side: int, random: np.random.Generator | None = None
    ) -> Floats:
        """Centred histograms (n, k, d) of the squares around points (n, k, 2), each `side` samples wide.

        A square is as wide as its picture's line in `eye_lines` (n, 2), and level with it. `random` degrades it.
        """
        across, owners = np.repeat(eye_lines, points.shape[1], axis=0), np.repeat(which, points.shape[1])
        steps, angles = np.hypot(*across.T) / side, np.arctan2(across[:, 1], across[:, 0])
        centres, found = points.reshape(-1, 2), []
        for start in range(0, len(owners), BATCH):
            batch = slice(start, start + BATCH)
            patches = self.cut(owners[batch], centres[batch], steps[batch], (side, side), angles[batch])
            found.append(patch_histograms(degraded(patches, random) if random else patches) - USUAL_VOTE)
        return np.concatenate(found).reshape(*points.shape[:2], -1)

    def _along_row(self, first: Ints, share: Floats) -> Floats:
        left = self._values.take(first).astype(np.float32)
        return np.asarray(left + share * (self._values[1:].take(first) - left))


def _per_patch(values: Floats | Ints) -> Floats:
    return values.astype(np.float32)[:, None, None]


def _between(positions: Floats, lengths: Ints) -> tuple[Ints, Floats]:
    """The pixel before each position, and how far the position lies towards the next one."""
    positions = np.minimum(np.maximum(positions - 0.5, 0), _per_patch(lengths) - 1.01)
    before = np.floor(positions)
    return before.astype(np.intp), positions - before


def blurred(patches: Floats) -> Floats:
    """Patches (..., h, w) under a 3x3 binomial kernel, with their edges continued."""
    padded = np.concatenate([patches[..., :1, :], patches, patches[..., -1:, :]], axis=-2)
    rows = padded[..., :-2, :] + padded[..., 2:, :] + 2 * patches
    rows = np.concatenate([rows[..., :1], rows, rows[..., -1:]], axis=-1)
    return np.asarray((rows[..., :-2] + rows[..., 2:] + 2 * rows[..., 1:-1]) / 16)


def degraded(patches: Floats, random: np.random.Generator) -> Floats:
    """Patches (n, h, w) as other cameras would give them: softer or sharper, flatter, darker, noisier."""
    count = len(patches)
    patches = patches + _per_patch(random.uniform(-0.5, 1, count)) * (blurred(patches) - patches)
    patches = 255 * (np.clip(patches, 1, 255) / 255) ** _per_patch(np.exp(random.normal(0, 0.3, count)))
    noise = random.random(patches.shape, np.float32) - 0.5
    return patches * _per_patch(random.uniform(0.4, 1.1, count)) + noise * _per_patch(random.exponential(4, count))


def patch_histograms(patches: Floats) -> Floats:
    """One vector per grey patch (n, h, w): 12 directions for each cell, pixels shared between neighbouring cells."""
    count, height, width = patches.shape
    votes = _votes(patches, PATCH_DIRECTIONS)
    columns = votes.reshape(-1, width) @ _sharing(width).T
    cells = _sharing(height) @ columns.reshape(PATCH_DIRECTIONS, count, height, width // CELL)
    return _normalised(cells).swapaxes(0, 1).reshape(count, -1)


def cell_map(grey: Floats) -> Floats:
    """The cheaper histograms (..., h // 4, w // 4, 8) of whole pictures (..., h, w): each pixel votes in one cell."""
    rows, columns = grey.shape[-2] // CELL, grey.shape[-1] // CELL
    votes = _votes(grey[..., : rows * CELL, : columns * CELL], MAP_DIRECTIONS)
    mean = np.full(CELL, 1 / CELL, np.float32)
    cells = (mean @ votes.reshape(-1, CELL, columns * CELL)).reshape(-1, CELL) @ mean
    return np.ascontiguousarray(np.moveaxis(_normalised(cells.reshape(*votes.shape[:-2], rows, columns)), 0, -1))


def _votes(grey: Floats, directions: int) -> Floats:
    """How strongly each pixel's gradient points in each direction, as (directions, ..., h, w)."""
    gradient = np.zeros((3, *grey.shape), np.float32)
    across, down, length = gradient
    np.subtract(grey[..., 2:], grey[..., :-2], out=across[..., 1:-1])
    np.subtract(grey[..., 2:, :], grey[..., :-2, :], out=down[..., 1:-1, :])
    np.sqrt(across * across + down * down, out=length)
    votes = _projections(directions) @ gradient.reshape(3, -1)
    return np.asarray(votes.clip(0, np.inf, out=votes).reshape(directions, *grey.shape))


@cache
def _projections(directions: int) -> Floats:
    """Rows that turn (across, down, length) into a vote which falls to zero at the next direction: no arctangent."""
    angles = np.arange(directions) * 2 * np.pi / directions
    next_direction = np.cos(angles[1])
    rows = np.column_stack([np.cos(angles), np.sin(angles), np.full(directions, -next_direction)])
    return np.asarray(rows / (1 - next_direction), np.float32)


@cache
def _sharing(length: int) -> Floats:
    """The share (cells, pixels) that each cell takes of each pixel along one side."""
    distances = np.abs((np.arange(length) + 0.5) / CELL - (np.arange(length // CELL)[:, None] + 0.5))
    return np.asarray(np.clip(1 - distances, 0, None) / CELL, np.float32)


def _normalised(cells: Floats) -> Floats:
    """Cells (directions, ..., rows, columns) relative to the contrast around them, strong edges damped."""
    return np.asarray(np.sqrt(cells / (blurred(cells.sum(axis=0)) + 2 * NOISE_FLOOR)))
