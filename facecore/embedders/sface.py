"""SFace (Zhong and others, 2021): 128 numbers for a face aligned to 112 x 112 pixels."""

from pathlib import Path

import numpy as np

from facecore.alignment import similarities
from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.networks import Network
from facecore.picture import Picture

SIDE = 112
FIVE_POINTS = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
THREE_POINTS = np.array([[30.5, 51.7], [81.3, 51.5], [56.0, 71.7]])


class SFace:
    name = "sface"

    def __init__(self, model_file: Path, cache: Path) -> None:
        self._network = Network(model_file, cache, "sface")

    def describe(self, picture: Picture, faces: Detections) -> Descriptions:
        if not len(faces):
            return Descriptions(np.empty((0, 128), np.float32), np.empty(0))
        if faces.five_points is None:
            matrices = similarities(THREE_POINTS, faces.points)
        else:
            matrices = similarities(FIVE_POINTS, faces.five_points)
        vectors = np.concatenate([self._network(picture.cut(matrix, (SIDE, SIDE))[None])[0] for matrix in matrices])
        lengths = np.linalg.norm(vectors, axis=1)
        return Descriptions(vectors / lengths[:, None], np.clip(faces.boxes[:, 3] / 100, 0, 1))
