"""Recognising a picture after another program has rewritten, turned or resized its file."""

import numpy as np
from PIL import Image

from webapp.formats.labels import Size
from webapp.formats.orientation import orient_image, orient_size

SIDE = 24
TOLERANCE = 8  # grey levels: above what recompression does to any cell, below what retouching does
SHAPE_TOLERANCE = 0.02  # lossless turning may trim a few rows


def likeness_of(thumbnail: Image.Image) -> bytes:
    return thumbnail.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX).tobytes()


def orientation_between(old: bytes, old_size: Size, new: bytes, new_size: Size) -> int | None:
    """The EXIF orientation that takes the old picture to the new one, or None if the picture itself differs."""
    before, after = Image.frombytes("L", (SIDE, SIDE), old), np.frombuffer(new, np.uint8).astype(int)
    for orientation in range(1, 9):
        width, height = orient_size(old_size, orientation)
        same_shape = abs(width * new_size[1] / (height * new_size[0]) - 1) <= SHAPE_TOLERANCE
        if same_shape and np.abs(np.asarray(orient_image(before, orientation)).ravel() - after).max() <= TOLERANCE:
            return orientation
    return None
