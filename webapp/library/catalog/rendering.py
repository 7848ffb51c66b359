"""The small pictures that pages show, as JPEG bytes."""

from io import BytesIO

import numpy as np
from PIL import Image

from facecore.picture import Picture
from webapp.formats.labels import Box

THUMBNAIL_SIDE = 400  # roughly
CROP_SIDE = 160
CLOSE_UP_SIDE, CLOSE_UP_MARGIN = 1200, 1.9
CROP_MARGIN = 1.35  # hair and ears help people recognise a face


def as_jpeg(image: Image.Image, quality: int = 82) -> bytes:
    out = BytesIO()
    image.save(out, "JPEG", quality=quality)
    return out.getvalue()


def shrunk(picture: Picture, longest_side: int) -> Image.Image:
    return picture.resized(min(1.0, longest_side / max(picture.size)))


def thumbnail(picture: Picture) -> Image.Image:
    """Always from the overview, which the detector uses too, so that a photo's likeness repeats."""
    overview = picture.at_least(picture.overview_scale)
    # Shrinking by a whole factor takes a tenth of the time.
    return picture.reduced(overview, max(1, int(max(overview.size) / THUMBNAIL_SIDE + 0.4)))


def face_crop(picture: Picture, box: Box, enough: float = 1.0) -> bytes:
    """A square around the box, slid into the photo where that is possible. `enough` is as in `Picture.cut`."""
    size, centre = np.array(box[2:]), np.array(box[:2]) + np.array(box[2:]) / 2
    side = min(size.max() * CROP_MARGIN, max(min(picture.size), size.max()))
    room = np.array(picture.size) - side
    left, top = np.where(room >= 0, np.clip(centre - side / 2, 0, np.abs(room)), room / 2)
    pixels = int(min(CROP_SIDE, max(side, 16)))
    step = side / pixels
    matrix = np.array([[step, 0, left], [0, step, top]])
    return as_jpeg(Image.fromarray(picture.cut(matrix, (pixels, pixels), enough)))


def close_up_region(box: Box) -> Box:
    """The square around a face in which its landmarks are placed. It may reach beyond the photo."""
    side = round(max(box[2:]) * CLOSE_UP_MARGIN, 2)
    return round(box[0] + (box[2] - side) / 2, 2), round(box[1] + (box[3] - side) / 2, 2), side, side


def close_up(picture: Picture, box: Box) -> bytes:
    left, top, side, _ = close_up_region(box)
    pixels = int(min(CLOSE_UP_SIDE, max(side, 16)))
    matrix = np.array([[side / pixels, 0, left], [0, side / pixels, top]])
    return as_jpeg(Image.fromarray(picture.cut(matrix, (pixels, pixels))), quality=92)
