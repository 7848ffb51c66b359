"""Describe faces with no network: their texture, projected on eigenfaces that ignore light, blur and small shifts."""

from functools import cache
from pathlib import Path

import numpy as np

from facecore.alignment import similarities
from facecore.arrays import Floats, Pixels, unit
from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.patches import CELL, PATCH_DIRECTIONS, patch_histograms
from facecore.picture import Picture
from facecore.training import load_arrays

WIDTH, HEIGHT = 80, 96
# The eyes alone align the cut: with the nose as well, a turned head would change its size.
EYES = np.array([[24.0, 42.0], [56.0, 42.0]])
MIDDLE = np.s_[:, 30:70, 20:60]
USUAL_BRIGHTNESS = 120
WAVELENGTHS, GABOR_DIRECTIONS, GABOR_CELL, BANDWIDTH = (5, 8, 12), 8, 6, 0.25
GABOR_WEIGHT = 2.0  # brings the noise of the Gabor energies up to that of the gradients
STARTER = Path(__file__).with_name("eigenfaces.npz")
DIMENSIONS = 384
CLEAR_FACE_HEIGHT = 100  # pixels


def aligned(picture: Picture, points: Floats) -> Pixels:
    """RGB cuts (n, HEIGHT, WIDTH, 3) of the faces with landmarks (n, 3, 2)."""
    cuts = [picture.cut(matrix, (WIDTH, HEIGHT)) for matrix in similarities(EYES, points[:, :2])]
    return np.array(cuts, dtype=np.uint8).reshape(-1, HEIGHT, WIDTH, 3)


def texture(cuts: Pixels) -> Floats:
    """One row of gradient histograms and Gabor energies for each aligned cut; there must be at least one."""
    grey = cuts.astype(np.float32) @ np.array([0.3, 0.59, 0.11], np.float32)
    grey *= USUAL_BRIGHTNESS / (grey[MIDDLE].mean(axis=(1, 2), keepdims=True) + 1)
    return np.hstack([_gradients(grey), GABOR_WEIGHT * _gabor_energies(grey)])


def _gradients(grey: Floats) -> Floats:
    from scipy.ndimage import gaussian_filter

    inner = gaussian_filter(grey, 0.7, axes=(1, 2))[:, 8:-8, 8:-8]
    cells = patch_histograms(inner) + patch_histograms(inner[..., ::-1])
    return _left_half(cells.reshape(len(grey), PATCH_DIRECTIONS, inner.shape[1] // CELL, -1))


def _gabor_energies(grey: Floats) -> Floats:
    from scipy.fft import fft2, ifft2
    from scipy.ndimage import uniform_filter

    logs = np.log(grey + 20)
    spectra = fft2(logs - logs.mean(axis=(1, 2), keepdims=True))
    energy = np.array([np.abs(ifft2(spectrum * _gabor_filters()))[..., 12:-12, 10:-10] for spectrum in spectra])
    rows, columns = energy.shape[-2] // GABOR_CELL, energy.shape[-1] // GABOR_CELL
    cells = energy.reshape(*energy.shape[:-2], rows, GABOR_CELL, columns, GABOR_CELL).mean(axis=-3).mean(axis=-1)
    cells = np.sqrt(cells / (uniform_filter(cells.sum(axis=2, keepdims=True), 3, axes=(3, 4)) + 0.005))
    return _left_half(cells + cells[:, :, -np.arange(GABOR_DIRECTIONS), :, ::-1])


@cache
def _gabor_filters() -> Floats:
    """Frequency responses (wavelengths, directions, HEIGHT, WIDTH)."""
    frequencies = np.fft.fftfreq(WIDTH) + 1j * np.fft.fftfreq(HEIGHT)[:, None]
    directions = np.exp(1j * np.pi * np.arange(GABOR_DIRECTIONS) / GABOR_DIRECTIONS)[:, None, None]
    offsets = np.abs(frequencies * np.reshape(WAVELENGTHS, (-1, 1, 1, 1)) - directions)
    return np.asarray(np.exp(-((offsets / BANDWIDTH) ** 2) / 2), np.float32)


def _left_half(cells: Floats) -> Floats:
    """Once a face is added to its mirror image, the right half repeats the left."""
    return cells[..., : cells.shape[-1] // 2].reshape(len(cells), -1)


class Eigenfaces:
    name = "eigenfaces"

    def describe(self, picture: Picture, faces: Detections) -> Descriptions:
        if not len(faces):
            return Descriptions(np.empty((0, DIMENSIONS), np.float32), np.empty(0))
        mean, axes = _starter()
        vectors = unit((texture(aligned(picture, faces.points)) - mean) @ axes)
        return Descriptions(vectors, np.clip(faces.boxes[:, 3] / CLEAR_FACE_HEIGHT, 0, 1))


@cache
def _starter() -> tuple[Floats, Floats]:
    arrays = load_arrays(STARTER)
    return arrays["mean"], arrays["weights"] * arrays["steps"]
