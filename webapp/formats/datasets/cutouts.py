"""Labels as pictures: crops in a folder per person, and face masks."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
from PIL import Image

from facecore.alignment import CROP_SIZE, eye_frames, points_from_boxes, similarities
from facecore.arrays import Floats
from facecore.embedders import arcface
from facecore.masks import face_mask
from facecore.picture import Picture
from facecore.schemes import FIVE_SHAPE
from webapp.formats.datasets import pictures
from webapp.formats.filenames import UniqueNames, safe_name
from webapp.formats.labels import FaceLabel, PhotoLabels, Size

# The ways to align a crop, each with its usual size.
ALIGNMENTS = {"eyes": CROP_SIZE, "arcface": (arcface.SIDE, arcface.SIDE), "box": (160, 160)}


@dataclass(frozen=True)
class CropStyle:
    align: str = "eyes"
    size: Size | None = None
    margin: float = 0.0  # added on each side, as a fraction of the region


def crop(picture: Picture, face: FaceLabel, style: CropStyle) -> bytes:
    """A PNG that shows the whole of the face's region, undistorted whatever its size."""
    matrix, (width, height) = _region(face, style.align)
    size = style.size or ALIGNMENTS[style.align]
    scale = max(width / size[0], height / size[1]) * (1 + 2 * style.margin)
    centred = [[scale, 0, (width - scale * size[0]) / 2], [0, scale, (height - scale * size[1]) / 2], [0, 0, 1]]
    return pictures.encode(Image.fromarray(picture.cut(matrix @ np.array(centred), size)), ".png")


def _region(face: FaceLabel, align: str) -> tuple[Floats, tuple[float, float]]:
    """A rectangle of some size, and the matrix (2, 3) that lays it on the photo."""
    if align == "box":
        x, y, width, height = face.box
        return np.array([[1, 0, x], [0, 1, y]], dtype=float), (width, height)
    three = _points([face])
    if align == "arcface":
        return similarities(arcface.TEMPLATE, FIVE_SHAPE.implied_by(three))[0], ALIGNMENTS[align]
    # As wide as the eyes and 1.5 times as high, with the eyes level and a third of the way down.
    return eye_frames(three)[0] @ [[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]], (1, 1.5)


class CropFolders:
    """Namesakes get a folder each, and so does every unnamed group.

    A face that is in no group gets no folder, since loaders take each folder for one person.
    """

    def __init__(self) -> None:
        self._names = UniqueNames()
        self._folders: dict[tuple[int | None, str | None], str] = {}

    def paths(self, photo: PhotoLabels) -> Iterator[str]:
        """A path for the crop of each face."""
        stem = PurePosixPath(photo.file_name).stem
        return (self._names.take(self._folder(face) + stem, ".png") for face in photo.faces)

    def _folder(self, face: FaceLabel) -> str:
        if not face.name and face.cluster is None:
            return ""
        key = face.cluster, face.name
        if key not in self._folders:
            self._folders[key] = self._names.take(safe_name(face.name or f"Unnamed {face.cluster}")) + "/"
        return self._folders[key]


def mask(photo: PhotoLabels) -> bytes:
    """A PNG the size of the photo: 255 on faces, 0 elsewhere."""
    pixels = face_mask(photo.size or (1, 1), _points(photo.faces)).view(np.uint8) * np.uint8(255)
    return pictures.encode(Image.fromarray(pixels), ".png")


def _points(faces: list[FaceLabel]) -> Floats:
    points = [face.points or points_from_boxes(np.array([face.box]))[0] for face in faces]
    return np.array(points, dtype=float).reshape(-1, 3, 2)
