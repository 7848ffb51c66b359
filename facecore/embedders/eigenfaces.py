"""Describe faces with no network: their texture, projected on eigenfaces that ignore light, blur and small shifts."""

from functools import cache
from pathlib import Path

import numpy as np

from facecore.arrays import Floats, unit
from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.embedders.texture import aligned, texture
from facecore.picture import Picture
from facecore.training import Arrays, load_arrays

STARTER = Path(__file__).with_name("eigenfaces.npz")
DIMENSIONS = 384
CLEAR_FACE_HEIGHT = 100  # pixels
RIDGE = 2.0  # times the mean variance between versions of one face
WHITENING = 0.25  # a power of the variance; 0.5 would whiten fully, and amplify noise
ROUNDING_STEP = 0.6  # standard deviations of an eigenface's weights; costs no accuracy, and makes the file small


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


def learn_eigenfaces(textures: Floats) -> Arrays:
    """The arrays of a starter, from textures (versions, faces, d) of faces under varied light, blur and alignment.

    Its axes are those along which faces differ most, compared with how versions of one face differ.
    """
    from scipy.linalg import eigh

    size, faces = textures.shape[-1], textures.mean(axis=0)
    within = np.cov((textures - faces).reshape(-1, size).T, dtype=np.float32)
    within += RIDGE * np.diag(within).mean() * np.eye(size, dtype=np.float32)
    variances, axes = eigh(np.cov(faces.T, dtype=np.float32), within, subset_by_index=(size - DIMENSIONS, size - 1))
    axes = (axes / variances**WHITENING)[:, ::-1]
    steps = ROUNDING_STEP * axes.std(axis=0)
    return {"mean": faces.mean(axis=0), "weights": np.round(axes / steps).astype(np.int8), "steps": steps}
