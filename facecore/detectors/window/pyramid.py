"""A photo in grey at ever smaller sizes, so that one window fits faces of every size.

Places are spots (n, 3): a face's centre and height, in pixels of the photo.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from facecore.arrays import Floats, Ints, Pixels
from facecore.detectors.window.settings import Settings
from facecore.patches import Stack
from facecore.picture import Picture

MOST_PIXELS = 2_000_000  # larger photos are shrunk first
SMALLEST_SIDE = 14
OFFSET_UNIT = 0.1  # of a face's height
WINDOWS_AT_ONCE = 2048


class Pyramid:
    def __init__(self, picture: Picture, settings: Settings) -> None:
        width, height = picture.size
        scale = min(1, (MOST_PIXELS / (width * height)) ** 0.5) / settings.factor**settings.start_level
        images = [picture.resized(scale).convert("L")]
        while len(images) != settings.levels and min(width, height) * scale / settings.factor >= SMALLEST_SIDE:
            scale /= settings.factor
            size = round(width * scale), round(height * scale)
            # Shrinking from about twice the size is quick, and blur does not pile up from level to level.
            source = next((image for image in reversed(images) if image.width >= 1.9 * size[0]), images[0])
            images.append(source.resize(size, Image.Resampling.BILINEAR))
        self.levels: list[Pixels] = [np.asarray(image) for image in images if min(image.size) >= SMALLEST_SIDE]
        self.scales = np.array([level.shape[::-1] for level in self.levels]).reshape(-1, 2) / picture.size
        self._stack = Stack(self.levels) if self.levels else None

    def spots(self, level: int, x: Floats, y: Floats, face: float) -> Floats:
        """The spots of faces `face` pixels high, centred on (x, y) of a level."""
        across, down = self.scales[level]
        return np.column_stack([x / across, y / down, np.full(len(x), face / down)])

    def cut(self, spots: Floats, size: tuple[int, int], face: float) -> Floats:
        """Windows (n, h, w) of `size` (w, h) in which each spot is `face` pixels high, from the nearest level."""
        if self._stack is None:
            return np.zeros((len(spots), size[1], size[0]), np.float32)
        levels = self.nearest_levels(spots, face)
        return self._stack.cut(
            levels, spots[:, :2] * self.scales[levels], spots[:, 2] / face * self.scales[levels, 1], size
        )

    def nearest_levels(self, spots: Floats, face: float) -> Ints:
        """The level (n,) on which each spot is closest to `face` pixels high."""
        return np.asarray(np.abs(np.log(spots[:, 2:] / face * self.scales[:, 1])).argmin(axis=1))

    def every_window(self, settings: Settings) -> Iterator[tuple[Floats, Floats]]:
        """Batches of spots with their windows, `settings.step` pixels apart on every level."""
        width, height = settings.size
        for index, level in enumerate(self.levels):
            if level.shape[0] < height or level.shape[1] < width:
                return
            windows = sliding_window_view(level.astype(np.float32), (height, width))
            rows, columns = np.mgrid[: len(windows) : settings.step, : windows.shape[1] : settings.step].reshape(2, -1)
            for start in range(0, len(rows), WINDOWS_AT_ONCE):
                y, x = rows[start : start + WINDOWS_AT_ONCE], columns[start : start + WINDOWS_AT_ONCE]
                yield self.spots(index, x + width / 2, y + height / 2, settings.face), windows[y, x]


def moved(spots: Floats, offsets: Floats) -> Floats:
    """Spots after offsets (n, 3): across, down and in log size, each in tenths of the face's height."""
    offsets = OFFSET_UNIT * np.clip(offsets, -3, 3)
    return np.column_stack([spots[:, :2] + offsets[:, :2] * spots[:, 2:], spots[:, 2] * np.exp(offsets[:, 2])])
