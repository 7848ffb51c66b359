"""One photo's way through the window detector."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from PIL import Image

from facecore.arrays import Pixels
from facecore.detectors.window.detector import Inspection, Level, inspect
from webapp.library.catalog import photos, previews
from webapp.library.core.store import Library
from webapp.library.lab import drawing
from webapp.library.lab.contenders import Contender
from webapp.library.lab.models import window_of
from webapp.models import Photo

LEVEL_SIDE = 480  # pixels, at most, of a level's picture
DIMMED = 0.5


def stages(library: Library, photo: Photo, contender: Contender) -> Inspection:
    return library.state(_recent)(library, photo, previews.photo_key(photo), contender)


def _recent() -> Callable[[Library, Photo, str, Contender], Inspection]:
    """A page asks for each level's picture in turn, and they all come from one scan."""

    @lru_cache(maxsize=2)
    def scanned(library: Library, photo: Photo, pixels_key: str, contender: Contender) -> Inspection:
        return inspect(window_of(library, contender), photos.open_original(photo).picture)

    return scanned


def level_picture(level: Level) -> Pixels:
    """The level in dim grey, with the networks' response in colour where they were asked."""
    shrink = min(1, LEVEL_SIDE / max(level.grey.shape))
    size = max(1, round(level.grey.shape[1] * shrink)), max(1, round(level.grey.shape[0] * shrink))
    grey = DIMMED * np.asarray(Image.fromarray(level.grey).resize(size, Image.Resampling.BILINEAR))
    response = np.asarray(Image.fromarray(level.response()).resize(size, Image.Resampling.NEAREST))
    colours = drawing.heat(np.interp(np.nan_to_num(response), (0, 1), (0.2, 1)))  # the darkest heat would not show
    return np.where(np.isnan(response)[..., None], grey[..., None], colours).astype(np.uint8)
