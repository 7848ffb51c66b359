"""Arrays as pictures."""

from io import BytesIO

import numpy as np
from PIL import Image

from facecore.arrays import Floats, Ints, Pixels

# Dark to light, so that the order survives any colour blindness.
HEAT = np.array([(13, 16, 38), (36, 62, 150), (40, 140, 190), (130, 210, 170), (255, 246, 190)])
REGION_COLOURS = np.array([(143, 176, 255), (242, 196, 109), (127, 214, 160), (255, 157, 149), (205, 170, 255)])


def png(pixels: Pixels, height: int | None = None) -> bytes:
    """Grey or RGB pixels, smoothly enlarged to `height` if one is given."""
    image, file = Image.fromarray(pixels), BytesIO()
    if height:
        image = image.resize((round(image.width * height / image.height), height), Image.Resampling.BICUBIC)
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def heat(values: Floats) -> Pixels:
    """Values (h, w) of 0-1 as RGB."""
    stops = np.linspace(0, 1, len(HEAT))
    return np.stack([np.interp(values, stops, channel) for channel in HEAT.T], axis=-1).astype(np.uint8)


def stretched(values: Floats) -> Pixels:
    """Any values as grey, from black to white."""
    return np.asarray(255 * (values - values.min()) / max(float(np.ptp(values)), 1e-12), np.uint8)


def regions(labels: Ints) -> Pixels:
    """Each labelled region (h, w) in a colour of its own."""
    return np.where(labels[..., None] > 0, REGION_COLOURS[labels % len(REGION_COLOURS)], HEAT[0]).astype(np.uint8)
