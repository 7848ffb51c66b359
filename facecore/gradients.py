"""Histograms of oriented gradients (Dalal and Triggs, 2005), as matrix products over whole batches."""

from functools import cache

import numpy as np

from facecore.arrays import Floats
from facecore.patches import blurred

CELL = 4  # pixels
PATCH_DIRECTIONS, MAP_DIRECTIONS = 12, 8
NOISE_FLOOR = 1.0  # grey levels per pixel: weaker gradients are not amplified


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
