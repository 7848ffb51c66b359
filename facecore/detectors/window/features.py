"""From a grey window to the numbers that the networks see."""

from functools import cache

import numpy as np

from facecore.arrays import Bools, Floats
from facecore.patches import BATCH, patch_histograms


@cache
def oval_mask(width: int, height: int) -> Bools:
    """The pixels (h, w) of a window that show the face rather than its background."""
    x, y = _coordinates(width, height)
    return np.asarray(x**2 + y**2 <= 1)


def corrected(windows: Floats) -> Floats:
    """Windows (n, h, w) less their best-fit brightness plane and stretched to 0-1; 0 outside the oval."""
    mask = oval_mask(windows.shape[2], windows.shape[1])
    result = np.zeros(windows.shape, np.float32)
    result[:, mask] = _corrected_ovals(windows)
    return result


def describe(windows: Floats, gradients: bool) -> Floats:
    """One vector per window (n, h, w), roughly centred on zero."""
    if not gradients:
        return _corrected_ovals(windows) - 0.5
    return np.concatenate([_with_gradients(windows[start : start + BATCH]) for start in range(0, len(windows), BATCH)])


def _with_gradients(windows: Floats) -> Floats:
    # The histograms hold the fine detail, so every other pixel is enough beside them.
    rows = windows[:, :-1:2] + windows[:, 1::2]
    halved = (rows[..., :-1:2] + rows[..., 1::2]) / 4
    return np.hstack([_corrected_ovals(halved) - 0.5, 2 * patch_histograms(windows) - 0.45])


def _corrected_ovals(windows: Floats) -> Floats:
    _, height, width = windows.shape
    planes = _planes(width, height)
    ovals = windows[:, oval_mask(width, height)].astype(np.float32, copy=False)
    ovals -= (ovals @ planes) @ planes.T
    ovals -= ovals.min(axis=1, keepdims=True)
    # A range of less than one grey level is a flat window, which stays flat.
    ovals /= np.maximum(ovals.max(axis=1, keepdims=True), 1)
    return ovals


@cache
def _planes(width: int, height: int) -> Floats:
    """An orthonormal basis (pixels in the oval, 3) of the brightness planes."""
    x, y = (values[oval_mask(width, height)] for values in _coordinates(width, height))
    return np.linalg.qr(np.column_stack([np.ones_like(x), x, y]))[0].astype(np.float32)


def _coordinates(width: int, height: int) -> tuple[Floats, ...]:
    return np.meshgrid((2 * np.arange(width) + 1) / width - 1, (2 * np.arange(height) + 1) / height - 1)
