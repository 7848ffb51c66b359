"""SFace (Zhong and others, 2021): 128 numbers for a face aligned to 112 x 112 pixels."""

from pathlib import Path

import numpy as np

from facecore.alignment import eye_frames, mapped, similarities
from facecore.arrays import Floats, Pixels
from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.networks import Network
from facecore.picture import Picture

SIDE, DIMENSIONS = 112, 128
# Where the network expects the eye centres, the nose tip and the mouth corners.
TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])
# The five landmarks in the frame of the eyes: where they lie, plus how far they follow the nose tip as the head turns
# and nods. A symmetric least-squares fit of YuNet's landmarks to HELEN's points.
FIVE_AT_REST = np.array([[-0.361, -0.105], [0.361, -0.105], [0, 0.264], [-0.309, 0.627], [0.309, 0.627]])
FIVE_WITH_NOSE = np.array([[0.13, 0.234], [0.13, 0.234], [0.766, 0.389], [0.107, 0.318], [0.107, 0.318]])

BATCH = 4  # faces that share one reading of the weights; more would not fit the processor's cache
SURE = 0.75
USUAL_CONTRAST, USUAL_BRIGHTNESS, LARGEST_GAIN = 42, 125, 4
# The network's vectors are shorter for faces it cannot make out, which predicts a match better than blur or score do.
POOR_LENGTH, GOOD_LENGTH = 7, 13
TINY_FACE, ENOUGH_FACE = 8, 40  # pixels; more detail than that adds little to a match


class SFace:
    name = "sface"

    def __init__(self, model_file: Path, cache: Path) -> None:
        self._network = Network(model_file, cache, "sface")

    def describe(self, picture: Picture, faces: Detections) -> Descriptions:
        # Unsure faces are mostly out of focus, so they are not worth a larger decode by themselves.
        clear = faces.boxes[faces.scores >= SURE, 3]
        detail = max(picture.overview_scale, ENOUGH_FACE / max(clear.min(initial=np.inf), 1))
        vectors = np.empty((len(faces), DIMENSIONS), np.float32)
        matrices = similarities(TEMPLATE, _five_points(faces))
        for start in range(0, len(faces), BATCH):
            crops = [picture.cut(matrix, (SIDE, SIDE), enough=detail) for matrix in matrices[start : start + BATCH]]
            vectors[start : start + BATCH] = self._network(np.stack([_brightened(crop) for crop in crops]))[0]
        lengths = np.linalg.norm(vectors, axis=1)
        clarity = np.interp(lengths, (POOR_LENGTH, GOOD_LENGTH), (0, 1))
        size = np.interp(faces.boxes[:, 3], (TINY_FACE, ENOUGH_FACE), (0, 1))
        return Descriptions(vectors / lengths[:, None], clarity * size)


def _five_points(faces: Detections) -> Floats:
    """The detector's five landmarks (n, 5, 2), or else those that the three imply."""
    if faces.five_points is not None:
        return faces.five_points
    frames = eye_frames(faces.points)
    nose = np.linalg.pinv(frames[..., :2]) @ (faces.points[:, 2] - frames[..., 2])[..., None]
    return mapped(frames, FIVE_AT_REST + FIVE_WITH_NOSE * nose.swapaxes(1, 2))


def _brightened(crop: Pixels) -> Pixels:
    """A dim or flat face stretched to the usual contrast, so that 8-bit arithmetic does not round its detail away."""
    face = crop[20:100:2, 24:88:2]
    gain = min(USUAL_CONTRAST / max(face.std(), 1), LARGEST_GAIN)
    if gain <= 1:
        return crop
    mean = face.mean()
    brightness = np.clip(USUAL_BRIGHTNESS, mean, mean * gain)
    return np.asarray(np.clip((np.arange(256) - mean) * gain + brightness, 0, 255).astype(np.uint8).take(crop))
