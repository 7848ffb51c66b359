"""SFace (Zhong and others, 2021): 128 numbers for a face aligned to 112 x 112 pixels."""

from pathlib import Path

import numpy as np

from facecore.arrays import Floats, Pixels
from facecore.detections import Detections
from facecore.embedders import Descriptions, Embedder
from facecore.embedders.arcface import run_aligned, size_quality
from facecore.networks import Network
from facecore.picture import Picture

DIMENSIONS = 128
USUAL_CONTRAST, USUAL_BRIGHTNESS, LARGEST_GAIN = 42, 125, 4
# The network's vectors are shorter for faces it cannot make out, which predicts a match better than blur or score do.
POOR_LENGTH, GOOD_LENGTH = 7, 13


class SFace:
    name = "sface"

    def __init__(self, model_file: Path, cache: Path) -> None:
        self._network = Network(model_file, cache, "sface")

    def describe(self, picture: Picture, faces: Detections) -> Descriptions:
        vectors = run_aligned(self._run, DIMENSIONS, picture, faces)
        lengths = np.linalg.norm(vectors, axis=1)
        clarity = np.interp(lengths, (POOR_LENGTH, GOOD_LENGTH), (0, 1))
        return Descriptions(vectors / lengths[:, None], clarity * size_quality(faces))

    def _run(self, crops: Pixels) -> Floats:
        return self._network(np.stack([_brightened(crop) for crop in crops]))[0]


class Guided:
    """Another network, with SFace beside it to tell each face's quality and apparent age.

    A vector is that network's followed by SFace's, and `grouping.calibration` takes the two apart again.
    """

    def __init__(self, network: Embedder, guide: SFace) -> None:
        self.name, self._network, self._guide = network.name, network, guide

    def describe(self, picture: Picture, faces: Detections) -> Descriptions:
        own, guide = self._network.describe(picture, faces), self._guide.describe(picture, faces)
        return Descriptions(np.hstack([own.vectors, guide.vectors]) * 0.5**0.5, guide.quality)


def _brightened(crop: Pixels) -> Pixels:
    """A dim or flat face stretched to the usual contrast, so that 8-bit arithmetic does not round its detail away."""
    face = crop[20:100:2, 24:88:2]
    gain = min(USUAL_CONTRAST / max(face.std(), 1), LARGEST_GAIN)
    if gain <= 1:
        return crop
    mean = face.mean()
    brightness = np.clip(USUAL_BRIGHTNESS, mean, mean * gain)
    return np.asarray(np.clip((np.arange(256) - mean) * gain + brightness, 0, 255).astype(np.uint8).take(crop))
