"""A face's texture, in numbers that change little with lighting and not at all with mirroring."""

from functools import cache

import numpy as np

from facecore.alignment import similarities
from facecore.arrays import Floats, Pixels
from facecore.gradients import CELL, PATCH_DIRECTIONS, patch_histograms
from facecore.picture import Picture

WIDTH, HEIGHT = 80, 96
# The eyes alone align the cut: with the nose as well, a turned head would change its size.
EYES = np.array([[24.0, 42.0], [56.0, 42.0]])
MIDDLE = np.s_[:, 30:70, 20:60]
USUAL_BRIGHTNESS = 120
WAVELENGTHS, WAVE_DIRECTIONS, WAVE_CELL, BANDWIDTH = (5, 8, 12), 8, 6, 0.25
WAVE_WEIGHT = 2.0  # brings the waves' noise up to the gradients'


def aligned(picture: Picture, points: Floats) -> Pixels:
    """RGB cuts (n, HEIGHT, WIDTH, 3) of the faces with landmarks (n, 3, 2)."""
    cuts = [picture.cut(matrix, (WIDTH, HEIGHT)) for matrix in similarities(EYES, points[:, :2])]
    return np.array(cuts, dtype=np.uint8).reshape(-1, HEIGHT, WIDTH, 3)


def texture(cuts: Pixels) -> Floats:
    """One row of gradient histograms and Gabor energies for each aligned cut; there must be at least one."""
    grey = cuts.astype(np.float32) @ np.array([0.3, 0.59, 0.11], np.float32)
    grey *= USUAL_BRIGHTNESS / (grey[MIDDLE].mean(axis=(1, 2), keepdims=True) + 1)
    return np.hstack([_gradients(grey), WAVE_WEIGHT * _waves(grey)])


def _gradients(grey: Floats) -> Floats:
    from scipy.ndimage import gaussian_filter

    inner = gaussian_filter(grey, 0.7, axes=(1, 2))[:, 8:-8, 8:-8]
    cells = patch_histograms(inner) + patch_histograms(inner[..., ::-1])
    return _left_half(cells.reshape(len(grey), PATCH_DIRECTIONS, inner.shape[1] // CELL, -1))


def _waves(grey: Floats) -> Floats:
    from scipy.fft import fft2, ifft2
    from scipy.ndimage import uniform_filter

    logs = np.log(grey + 20)
    spectra = fft2(logs - logs.mean(axis=(1, 2), keepdims=True))
    energy = np.array([np.abs(ifft2(spectrum * _gabor_filters()))[..., 12:-12, 10:-10] for spectrum in spectra])
    rows, columns = energy.shape[-2] // WAVE_CELL, energy.shape[-1] // WAVE_CELL
    cells = energy.reshape(*energy.shape[:-2], rows, WAVE_CELL, columns, WAVE_CELL).mean(axis=-3).mean(axis=-1)
    cells = np.sqrt(cells / (uniform_filter(cells.sum(axis=2, keepdims=True), 3, axes=(3, 4)) + 0.005))
    return _left_half(cells + cells[:, :, -np.arange(WAVE_DIRECTIONS), :, ::-1])


@cache
def _gabor_filters() -> Floats:
    """Frequency responses (wavelengths, directions, HEIGHT, WIDTH)."""
    frequencies = np.fft.fftfreq(WIDTH) + 1j * np.fft.fftfreq(HEIGHT)[:, None]
    directions = np.exp(1j * np.pi * np.arange(WAVE_DIRECTIONS) / WAVE_DIRECTIONS)[:, None, None]
    offsets = np.abs(frequencies * np.reshape(WAVELENGTHS, (-1, 1, 1, 1)) - directions)
    return np.asarray(np.exp(-((offsets / BANDWIDTH) ** 2) / 2), np.float32)


def _left_half(cells: Floats) -> Floats:
    """Once a face is added to its mirror image, the right half repeats the left."""
    return cells[..., : cells.shape[-1] // 2].reshape(len(cells), -1)
