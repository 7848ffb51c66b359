"""Image registration: how one picture was cropped, straightened, turned or mirrored from another.

It compares local contrast in small grey copies, so edits to light and colour do not matter. Matrices are (3, 3), and
act on fractions of a frame unless they say otherwise.
"""

from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from facecore.arrays import Floats, unit

Size = tuple[int, int]

PATCH, PATCH_SHARE = 16, 0.72  # the middle of one picture, which is looked for in the other: cells, and its share
CROP_SCALES = np.geomspace(1, 0.25, 21)
TILTS = np.radians(np.arange(-24, 25, 6))
PROMISING = 0.55  # the correlation of a patch that is worth checking
FINEST, COARSEST = 64, 12  # cells along the shorter side when a match is checked
# Fine detail must correlate this well. The fewer the cells, the more easily it does so by chance.
LEAST_CORRELATION = {16: 0.93, 24: 0.88, 40: 0.75, 64: 0.65}


def in_pixels(matrix: Floats, old_size: Size, new_size: Size) -> Floats:
    """The same mapping as (2, 3), between the pixels of two frames."""
    return np.asarray(np.array(new_size)[:, None] * matrix[:2] / (*old_size, 1))


def inverted(matrix: Floats) -> Floats:
    """The way back for a mapping (2, 3) between pixels."""
    return np.asarray(np.linalg.inv(np.vstack([matrix, (0, 0, 1)]))[:2])


def register(old: Image.Image, new: Image.Image) -> Floats | None:
    """The mapping from one thumbnail to the other, whichever was cut from which; None for different pictures."""
    old, new = old.convert("L"), new.convert("L")
    if (matrix := _place_of(new, old)) is not None:
        return np.asarray(np.linalg.inv(matrix))
    return _place_of(old, new)


def _place_of(part: Image.Image, whole: Image.Image) -> Floats | None:
    """The mapping from a picture to one that holds it."""
    from scipy.optimize import minimize

    for rough in _rough_places(part, whole):
        covered = abs(np.linalg.det(rough) * whole.width * whole.height * min(part.size) / max(part.size)) ** 0.5
        cells = min(FINEST, covered, *part.size)
        if cells < COARSEST:
            continue
        pair = shrunk(part, part.size, cells), shrunk(whole, whole.size, min(whole.size) * cells / covered)
        detail = _detail(np.asarray(pair[0], np.float32))
        start = {"initial_simplex": np.vstack([np.zeros(4), 0.02 * np.eye(4)]), "xatol": 2e-3, "fatol": 5e-3}
        best = minimize(_mismatch, np.zeros(4), (rough, detail, pair[1]), "Nelder-Mead", options=start)
        if -best.fun >= np.interp(cells, list(LEAST_CORRELATION), list(LEAST_CORRELATION.values())):
            return rough @ _nudge(best.x, pair[0].size)
    return None


def _rough_places(part: Image.Image, whole: Image.Image, count: int = 2) -> list[Floats]:
    """Slide the part's middle over the whole at each scale, turned every way."""
    small = shrunk(part, part.size, PATCH / PATCH_SHARE)
    shares = PATCH_SHARE * min(part.size) / np.array(part.size)
    middle = _affine(np.diag(shares), (1 - shares) / 2)
    turns = [np.diag(signs)[::order] for order in (1, -1) for signs in product((1, -1), repeat=2)]
    turns = [_affine(turn, 0.5 - turn @ (0.5, 0.5)) for turn in turns]
    poses = [middle @ _nudge((0, 0, 0, tilt), (1, 1)) @ turn for turn in turns for tilt in TILTS]
    patches = unit(np.array([_detail(_sampled(small, pose, (PATCH, PATCH))).ravel() for pose in poses]))
    found = []
    for scale in CROP_SCALES:
        level = shrunk(whole, whole.size, PATCH / PATCH_SHARE / scale)
        windows = sliding_window_view(_detail(np.asarray(level, np.float32)), (PATCH, PATCH))
        scores = unit(windows.reshape(-1, PATCH * PATCH)) @ patches.T
        row, column, pose = np.unravel_index(scores.argmax(), (*windows.shape[:2], len(poses)))
        window = _affine(np.diag(PATCH / np.array(level.size)), np.divide((column, row), level.size))
        found.append((scores.max(), window @ np.linalg.inv(poses[pose])))
    return [matrix for score, matrix in sorted(found, key=lambda match: -match[0])[:count] if score >= PROMISING]


def _mismatch(change: Floats, rough: Floats, detail: Floats, whole: Image.Image) -> float:
    size = detail.shape[1], detail.shape[0]
    seen = _sampled(whole, rough @ _nudge(change, size), size)
    inside = seen >= 0
    if inside.mean() < 0.7:
        return 0
    theirs, ours = _detail(np.where(inside, seen, seen[inside].mean()))[inside], detail[inside]
    return -float(theirs @ ours / (np.linalg.norm(theirs) * np.linalg.norm(ours) + 1e-6))


def _detail(grey: Floats) -> Floats:
    """Local contrast alone, which edits to light and colour leave as it is."""
    from scipy.ndimage import uniform_filter

    edges = grey - uniform_filter(grey, 5)
    return np.asarray(edges / (uniform_filter(np.abs(edges), 7) + 2))


def _nudge(change: Any, size: Size) -> Floats:
    """A shift, zoom and tilt about the middle of a frame."""
    x, y, zoom, tilt = change
    turn = (1 + zoom) * np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    linear = turn * np.array(size) / np.array(size)[:, None]
    return _affine(linear, 0.5 - linear @ (0.5, 0.5) + (x, y))


def _affine(linear: Floats, shift: Floats) -> Floats:
    return np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])


def shrunk(image: Image.Image, shape: Size, shorter_side: float) -> Image.Image:
    width, height = (max(1, round(min(side / min(shape), 8) * shorter_side)) for side in shape)
    return image.convert("F").resize((width, height), Image.Resampling.BILINEAR)


def _sampled(image: Image.Image, matrix: Floats, size: Size) -> Floats:
    """What a frame of this size sees of the image, with -1 outside it."""
    mapping = in_pixels(matrix, size, image.size).ravel().tolist()
    return np.asarray(image.transform(size, Image.Transform.AFFINE, mapping, Image.Resampling.BILINEAR, fillcolor=-1))
