"""Small annotated photos for training, made from scikit-image's bundled pictures."""

from functools import cache, partial

import numpy as np
from PIL import Image
from skimage import data

from facecore.picture import Picture
from facecore.training import Example

SIDE, FACE = 112, 44


@cache
def _parts():
    faces = (data.lfw_subset()[:100] * 255).astype(np.uint8)
    return faces, [Image.fromarray(p).convert("L") for p in (data.coffee(), data.rocket(), data.brick(), data.coins())]


def collage(number):
    """A piece of a face-free picture with one face pasted on it, and that face's box."""
    faces, backgrounds = _parts()
    random = np.random.default_rng(number)
    left, top = random.integers(0, 180, 2).tolist()
    image = backgrounds[number % len(backgrounds)].crop((left, top, left + SIDE, top + SIDE))
    x, y = random.integers(6, SIDE - FACE - 6, 2).tolist()
    image.paste(Image.fromarray(faces[number % len(faces)]).resize((FACE, FACE), Image.Resampling.BICUBIC), (x, y))
    return image, (x + 4.0, y - 1.0, FACE - 8.0, FACE + 2.0)


def examples(numbers, complete=True):
    return [
        Example(partial(Picture.of, image), np.array([box]), np.full((1, 3, 2), np.nan), complete=complete)
        for image, box in map(collage, numbers)
    ]
