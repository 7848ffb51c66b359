"""Finding copies of a picture among many, and telling a copy from the next shot of a burst."""

import numpy as np
from PIL import Image, ImageFilter

from facecore.arrays import Floats
from webapp.formats.labels import Size
from webapp.library.catalog.likeness import SHAPE_TOLERANCE, SIDE

BANDS, BAND_BITS = 4, 15  # a copy's fingerprint nearly always has one band exactly the same, which an index finds
MOST_DIFFERENT_BITS = 10
DETAIL_SIDE = 160  # pixels along the longer side when two pictures are compared closely
LARGEST_DIFFERENCE = 12  # grey levels; resizing and compressing stay below it everywhere, and a movement does not

_WAVES = np.cos(np.pi * np.arange(8)[:, None] * (np.arange(SIDE) + 0.5) / SIDE)


def fingerprint(likeness: bytes) -> int:
    """A perceptual hash: which of the picture's slowest waves are stronger than their median."""
    grey = np.frombuffer(likeness, np.uint8).reshape(SIDE, SIDE)
    strengths = (_WAVES @ grey @ _WAVES.T).ravel()[1 : 1 + BANDS * BAND_BITS]
    return int(
        (strengths > np.sort(strengths)[len(strengths) // 2 - 1]) @ (1 << np.arange(len(strengths), dtype=np.int64))
    )


def bands_of(value: int) -> list[int]:
    return [value >> BAND_BITS * band & (1 << BAND_BITS) - 1 for band in range(BANDS)]


def are_close(first: int, second: int) -> bool:
    return (first ^ second).bit_count() <= MOST_DIFFERENT_BITS


def have_one_shape(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= SHAPE_TOLERANCE


def difference(first: Image.Image, first_size: Size, second: Image.Image, second_size: Size) -> float:
    """The largest difference anywhere between the thumbnails of two photos of these sizes, in grey levels."""
    scale = min(DETAIL_SIDE, max(first.size), max(second.size)) / max(first.size)
    size = max(3, round(first.width * scale)), max(3, round(first.height * scale))
    one, other = _smoothed(first, first_size, size), _smoothed(second, second_size, size)
    # Thumbnails are out of step by a fraction of a pixel, which shows at edges. A pixel may match any neighbour.
    return max(_beyond_neighbours(one, other), _beyond_neighbours(other, one))


def _smoothed(thumbnail: Image.Image, photo_size: Size, size: Size) -> Floats:
    # A thumbnail is smaller by a whole factor, so the photo covers only a part of its last row and column.
    factor = max(1, round(max(photo_size) / max(thumbnail.size)))
    width, height = np.clip(np.divide(photo_size, factor), np.subtract(thumbnail.size, 0.99), thumbnail.size).tolist()
    small = thumbnail.convert("L").resize(size, Image.Resampling.BILINEAR, (0, 0, width, height))
    return np.asarray(small.filter(ImageFilter.GaussianBlur(0.7)), np.float32)


def _beyond_neighbours(one: Floats, other: Floats) -> float:
    middle = other[1:-1, 1:-1]
    halfway = (np.stack([other[:-2, 1:-1], other[2:, 1:-1], other[1:-1, :-2], other[1:-1, 2:], middle]) + middle) / 2
    return float(np.maximum(one[1:-1, 1:-1] - halfway.max(axis=0), halfway.min(axis=0) - one[1:-1, 1:-1]).max())
