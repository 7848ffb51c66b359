"""Windows: cut around known faces, or at every place, size and tilt of a photo."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from facecore.alignment import NOSE_BELOW_EYES, eye_frames
from facecore.arrays import Floats, Ints
from facecore.detectors.faceness.settings import Settings
from facecore.picture import Picture

EYES_ABOVE_CENTRE = 0.25  # outer-eye distances
SHADING_SIZE = 7  # pixels; brightness and contrast are evened out over this neighbourhood
FAINTEST_DETAIL = 0.02  # of white; weaker texture is not amplified to full contrast
TILTED_FROM = 1.4  # leaning faces are sought from this multiple of the smallest size, which halves their cost
MARGIN = 0.2  # of a window's width; lets a window hang over the photo's edge


def prepare(grey: Floats, settings: Settings) -> Floats:
    """Blur pictures (..., h, w) of 0-1 and take out their shading, as the settings ask."""
    from scipy.ndimage import gaussian_filter, uniform_filter

    if settings.blur:
        grey = gaussian_filter(grey, settings.blur, axes=(-2, -1))
    if settings.even_lighting:
        grey = np.sqrt(grey)
        grey = grey - uniform_filter(grey, SHADING_SIZE, axes=(-2, -1))
        grey = grey / (uniform_filter(np.abs(grey), SHADING_SIZE, axes=(-2, -1)) + FAINTEST_DETAIL)
    return grey


def turn(degrees: float) -> Floats:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def face_windows(picture: Picture, points: Floats, settings: Settings) -> Floats:
    """Prepared windows (n, h * w) around the faces with landmarks (n, 3, 2), levelled."""
    height, width = settings.window_shape
    size = width + 2 * SHADING_SIZE, height + 2 * SHADING_SIZE
    pixel = settings.window_span / width
    to_frame = np.array(
        [[pixel, 0, -pixel * size[0] / 2], [0, pixel, EYES_ABOVE_CENTRE - pixel * size[1] / 2], [0, 0, 1]]
    )
    cuts = [Image.fromarray(picture.cut(frame @ to_frame, size)).convert("L") for frame in eye_frames(points)]
    grey = np.array(cuts, dtype=np.float32).reshape(-1, size[1], size[0]) / 255
    inner = slice(SHADING_SIZE, -SHADING_SIZE)
    return prepare(grey, settings)[:, inner, inner].reshape(-1, height * width)


@dataclass(frozen=True)
class Level:
    """The photo at one size and tilt, as a grid of windows."""

    grey: Floats  # prepared
    to_photo: Floats  # (2, 2): from pixels of the level to pixels of the photo, both counted from the middle
    photo_size: Floats  # (2,)
    settings: Settings

    @cached_property
    def grid(self) -> Floats:
        """Every window, as a view (rows, columns, h, w)."""
        return sliding_window_view(self.grey, self.settings.window_shape)[:: self.settings.step, :: self.settings.step]

    def windows(self, places: Ints) -> Floats:
        """The windows (n, h * w) at places (n,) of the flattened grid."""
        grid = self.grid
        return np.asarray(grid[np.divmod(places, grid.shape[1])]).reshape(len(places), grid[0, 0].size)

    def centres(self, places: Ints) -> Floats:
        """The middles (n, 2) of those windows, in pixels of the photo."""
        corners = np.stack(np.divmod(places, self.grid.shape[1]), axis=1) * self.settings.step
        from_middle = corners + (np.array(self.settings.window_shape) - self.grey.shape) / 2
        return np.asarray(from_middle[:, ::-1] @ self.to_photo.T + self.photo_size / 2)

    @property
    def across(self) -> Floats:
        """From one eye to the other (2,), in pixels of the photo, for a face that fills a window."""
        return self.to_photo[:, 0] * self.settings.window_width / self.settings.window_span


def points_of(centres: Floats, across: Floats) -> Floats:
    """The landmarks (n, 3, 2) of faces that fill windows with these centres (n, 2) and eye lines (n, 2)."""
    usual = np.array([[-0.5, 0], [0.5, 0], [0, NOSE_BELOW_EYES]]) - [0, EYES_ABOVE_CENTRE]
    return np.asarray(centres[:, None] + usual @ np.stack([across, across[:, ::-1] * [-1, 1]], axis=1))


def pyramid(image: Image.Image, settings: Settings) -> Iterator[Level]:
    grey = image.convert("L")
    for index in range(settings.start_level, settings.start_level + settings.levels):
        shrink = settings.factor**index
        size = round(grey.width / shrink), round(grey.height / shrink)
        if min(size) < settings.window_width * 1.25:
            return
        small = grey.resize(size, Image.Resampling.BILINEAR)
        leaning = (-settings.tilt, settings.tilt) if settings.tilt and shrink >= TILTED_FROM else ()
        for tilt in (0.0, *leaning):
            yield _level(small, np.array(image.size), tilt, settings)


def _level(small: Image.Image, photo_size: Floats, tilt: float, settings: Settings) -> Level:
    turned = small.rotate(tilt, Image.Resampling.BILINEAR, expand=True)
    margin = round(MARGIN * settings.window_width)
    grey = np.pad(prepare(np.asarray(turned, dtype=np.float32) / 255, settings), margin, mode="edge")
    return Level(grey, turn(tilt) * (photo_size / small.size)[:, None], photo_size, settings)
