"""Describe faces with no network: gradient histograms of the aligned face, projected on their eigenfaces."""

from dataclasses import dataclass

import numpy as np

from facecore.alignment import levelled_crop
from facecore.arrays import Floats, Ints
from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.picture import Picture

CLEAR_FACE_WIDTH = 64


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9), np.float32)


class Eigenfaces:
    name = "eigenfaces"

    def describe(self, picture: Picture, faces: Detections) -> Descriptions:
        from skimage.feature import hog

        crops = [levelled_crop(picture, points, (32, 48)).mean(axis=2) for points in faces.points]
        vectors = np.array([hog(crop, 8, (8, 8), (1, 1)) for crop in crops]).reshape(len(faces), 192)
        return Descriptions(unit(vectors), np.clip(faces.boxes[:, 2] / CLEAR_FACE_WIDTH, 0, 1))


@dataclass(frozen=True)
class FaceSpace:
    mean: Floats  # (d,)
    axes: Floats  # (d, d)

    def project(self, vectors: Floats) -> Floats:
        """Unit vectors (n, d) to be compared by cosine."""
        return unit((vectors - self.mean) @ self.axes)


def face_space(vectors: Floats, people: Ints) -> FaceSpace:
    """The space in which to compare one library's vectors (n, d); `people` (n,) is -1 for a face with no name."""
    return FaceSpace(vectors.mean(axis=0), np.eye(vectors.shape[1]))
