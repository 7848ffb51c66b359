"""The small pictures that pages show, as JPEG bytes."""

from io import BytesIO

import numpy as np
from PIL import Image

from facecore.picture import Picture
from webapp.formats.labels import Box

THUMBNAIL_SIDE = 400
CROP_SIDE = 160
CROP_MARGIN = 1.35  # hair and ears help people recognise a face


def as_jpeg(image: Image.Image, quality: int = 82) -> bytes:
    out = BytesIO()
    image.save(out, "JPEG", quality=quality)
    return out.getvalue()


def shrunk(picture: Picture, longest_side: int) -> Image.Image:
    return picture.resized(min(1.0, longest_side / max(picture.size)))


def face_crop(picture: Picture, box: Box) -> bytes:
    """A square around the box, slid into the photo where that is possible."""
    size, centre = np.array(box[2:]), np.array(box[:2]) + np.array(box[2:]) / 2
    side = min(size.max() * CROP_MARGIN, max(min(picture.size), size.max()))
    room = np.array(picture.size) - side
    left, top = np.where(room >= 0, np.clip(centre - side / 2, 0, np.abs(room)), room / 2)
    pixels = int(min(CROP_SIDE, max(side, 16)))
    step = side / pixels
    return as_jpeg(Image.fromarray(picture.cut(np.array([[step, 0, left], [0, step, top]]), (pixels, pixels))))
