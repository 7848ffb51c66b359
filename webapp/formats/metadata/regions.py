"""Merging the face regions that several programs left on one photo."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from facecore.geometry import pair_up
from webapp.formats.filenames import fold
from webapp.formats.labels import FaceLabel


def merged(sources: Iterable[list[FaceLabel]]) -> list[FaceLabel]:
    """Each face once, from lists in one frame, the most trusted first.

    A later list names the faces that have no name yet, and adds the people whom the earlier ones do not have.
    """
    faces: list[FaceLabel] = []
    for source in sources:
        matched = {later for _, later in _pairs(faces, source)}
        new = [face for index, face in enumerate(source) if index not in matched and _is_new(face.name, faces)]
        faces = named_from(faces, source) + new if faces else source
    return faces


def named_from(faces: list[FaceLabel], others: list[FaceLabel]) -> list[FaceLabel]:
    """`faces`, with the name of the other region in its place wherever one has none."""
    faces = list(faces)
    for own, other in _pairs(faces, others):
        if not faces[own].name and _is_new(others[other].name, faces):
            faces[own] = replace(others[other], box=faces[own].box)
    return faces


def _is_new(name: str | None, faces: list[FaceLabel]) -> bool:
    return bool(name) and all(fold(face.name or "") != fold(name or "") for face in faces)


def _pairs(first: list[FaceLabel], second: list[FaceLabel]) -> list[tuple[int, int]]:
    if not first or not second:
        return []
    return pair_up(np.array([face.box for face in first]), np.array([face.box for face in second]))
