"""Labels as pictures: aligned crops in a folder per person, and face masks."""

from collections.abc import Iterator
from io import BytesIO
from pathlib import PurePosixPath

import numpy as np
from PIL import Image

from facecore.alignment import levelled_crop, points_from_boxes
from facecore.arrays import Floats, Pixels
from facecore.masks import face_mask
from facecore.picture import Picture
from webapp.formats.filenames import UniqueNames, safe_name
from webapp.formats.labels import FaceLabel, PhotoLabels


class CropFolders:
    """Namesakes get a folder each, and so does every unnamed group."""

    def __init__(self) -> None:
        self._names = UniqueNames()
        self._folders: dict[tuple[int | None, str | None], str] = {}

    def write(self, photo: PhotoLabels, picture: Picture) -> Iterator[tuple[str, bytes]]:
        stem = PurePosixPath(photo.file_name).stem
        for face, points in zip(photo.faces, _points(photo), strict=True):
            yield self._names.take(f"{self._folder(face)}/{stem}", ".png"), _png(levelled_crop(picture, points))

    def _folder(self, face: FaceLabel) -> str:
        key = face.cluster, face.name
        if key not in self._folders:
            self._folders[key] = self._names.take(safe_name(face.name or f"Unnamed {face.cluster or ''}"))
        return self._folders[key]


def mask(photo: PhotoLabels) -> bytes:
    """A PNG the size of the upright photo: 255 on faces, 0 elsewhere."""
    return _png(face_mask(photo.size or (1, 1), _points(photo)).view(np.uint8) * np.uint8(255))


def _points(photo: PhotoLabels) -> Floats:
    points = [face.points or points_from_boxes(np.array([face.box]))[0] for face in photo.faces]
    return np.array(points, dtype=float).reshape(-1, 3, 2)


def _png(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := BytesIO(), "PNG", compress_level=3)
    return file.getvalue()
