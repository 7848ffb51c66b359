"""The eight EXIF orientations: how to chain them, and what they do to sizes, boxes and pixels."""

from dataclasses import replace

import numpy as np
from PIL import Image

from facecore.arrays import Floats
from webapp.formats.labels import Box, FaceLabel, Size, clip

# Each is (swap x and y, then mirror x, then mirror y), from the stored frame to the upright one.
_STEPS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}
_BY_STEPS = {steps: orientation for orientation, steps in _STEPS.items()}
_TRANSPOSES = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def as_orientation(value: object) -> int | None:
    """The orientation that a metadata field holds, or None if it holds something else."""
    return {str(orientation): orientation for orientation in _STEPS}.get(str(value).strip())


def chain(first: int, second: int) -> int:
    """The one orientation that does `first` and then `second`."""
    swap, mirror_x, mirror_y = _STEPS[first]
    then_swap, then_x, then_y = _STEPS[second]
    if then_swap:
        mirror_x, mirror_y = mirror_y, mirror_x
    return _BY_STEPS[swap ^ then_swap, mirror_x ^ then_x, mirror_y ^ then_y]


def inverse(orientation: int) -> int:
    return {6: 8, 8: 6}.get(orientation, orientation)


def turned(orientation: int, turn: int) -> int:
    """An orientation followed by `turn` clockwise quarter turns."""
    return chain(orientation, (1, 6, 3, 8)[turn % 4])


def orient_size(size: Size, orientation: int) -> Size:
    return (size[1], size[0]) if _STEPS[orientation][0] else size


def orient_image(image: Image.Image, orientation: int) -> Image.Image:
    return image if orientation == 1 else image.transpose(_TRANSPOSES[orientation])


def orient_box(box: Box, orientation: int) -> Box:
    """Where a box lands, both in fractions of the frame."""
    swap, mirror_x, mirror_y = _STEPS[orientation]
    x, y, width, height = (box[1], box[0], box[3], box[2]) if swap else box
    return 1 - x - width if mirror_x else x, 1 - y - height if mirror_y else y, width, height


def to_upright(regions: list[FaceLabel], orientation: int, size: Size) -> list[FaceLabel]:
    """Regions in fractions of the stored frame, as faces in pixels of the upright photo of `size`."""
    faces = []
    for region in regions:
        x, y, width, height = orient_box(region.box, orientation)
        if box := clip((x * size[0], y * size[1], width * size[0], height * size[1]), size):
            faces.append(replace(region, box=box))
    return faces


def to_stored(faces: list[FaceLabel], orientation: int, size: Size) -> list[FaceLabel]:
    """The reverse of `to_upright`."""
    regions = []
    for face in faces:
        if box := clip(face.box, size):
            fractions = box[0] / size[0], box[1] / size[1], box[2] / size[0], box[3] / size[1]
            regions.append(replace(face, box=orient_box(fractions, inverse(orientation))))
    return regions


def orientation_matrix(orientation: int) -> Floats:
    """The orientation as a matrix (3, 3) on fractions of the frame."""
    origin, across, down = (np.array(orient_box((x, y, 0, 0), orientation)[:2]) for x, y in ((0, 0), (1, 0), (0, 1)))
    return np.vstack([np.column_stack([across - origin, down - origin, origin]), [0, 0, 1]])
