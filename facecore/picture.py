"""A photo that is decoded no larger than the work on it needs."""

from collections.abc import Callable
from math import ceil, floor, sqrt

import numpy as np
from PIL import Image

from facecore.arrays import Floats, Pixels

OVERVIEW_PIXELS = 800_000  # a 12 MP photo at a quarter of its width, which a JPEG gives without resizing
CLOSER_SCALE = 1 / 2  # at which the closer pass has the photo decoded


class Picture:
    """An upright RGB photo. Coordinates are pixels at full size; the first pixel covers [0, 1).

    `decode(scale)` returns the whole photo at that fraction of `size` or larger.
    """

    def __init__(self, size: tuple[int, int], decode: Callable[[float], Image.Image]) -> None:
        self.size = size
        self._decode = decode
        self._decoded: list[Image.Image] = []
        self._halves: dict[tuple[int, int], Image.Image] = {}  # by the size of the copy that was halved

    @classmethod
    def of(cls, pixels: Pixels | Image.Image) -> "Picture":
        """Wrap grey (h, w) or RGB (h, w, 3) pixels that are already in memory."""
        image = (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).convert("RGB")
        return cls(image.size, lambda scale: image)

    @property
    def overview_scale(self) -> float:
        """The scale of the first decode: one over a whole number, and small enough to search whole."""
        return 1 / ceil(sqrt(self.size[0] * self.size[1] / OVERVIEW_PIXELS))

    @property
    def scale_at_hand(self) -> float:
        """The scale of the largest copy that has been decoded."""
        return max((image.width for image in self._decoded), default=0) / self.size[0]

    def at_least(self, scale: float) -> Image.Image:
        """The smallest copy at hand with this much detail; decodes one if there is none."""
        scale = min(scale, 1.0)
        enough = [image for image in self._decoded if image.width >= int(self.size[0] * scale)]
        if enough:
            return min(enough, key=lambda image: image.width)
        self._decoded.append(self._decode(scale))
        return self._decoded[-1]

    def resized(self, scale: float) -> Image.Image:
        """The whole photo at `scale` times its full size."""
        size = max(1, round(self.size[0] * scale)), max(1, round(self.size[1] * scale))
        return self.at_least(scale).resize(size, Image.Resampling.BILINEAR, reducing_gap=2.0)

    def roughly(self, scale: float) -> Image.Image:
        """Like `resized`, to within a pixel: much faster where a copy at hand is a whole multiple of that size."""
        source = self.at_least(scale)
        factor = source.width / (self.size[0] * scale)
        if round(factor) and abs(source.width / round(factor) - self.size[0] * scale) <= 1:
            return self.reduced(source, round(factor))
        return self.resized(scale)

    def reduced(self, copy: Image.Image, factor: int) -> Image.Image:
        """A copy of this photo, smaller by a whole factor. Halves are kept, as thumbnail, scans and cuts share them."""
        if factor % 2:
            return copy.reduce(factor) if factor > 1 else copy
        if copy.size not in self._halves:
            self._halves[copy.size] = copy.reduce(2)
        return self.reduced(self._halves[copy.size], factor // 2)

    def cut(self, matrix: Floats, size: tuple[int, int], enough: float = 1.0) -> Pixels:
        """An RGB cut of `size` (w, h), black outside the photo. `matrix` (2, 3) maps its pixels to the photo's.

        It shows all the detail at hand, but has the photo decoded at no more than the scale `enough`.
        """
        (a, b, _), (c, d, _) = matrix.tolist()
        wanted = abs(a * d - b * c) ** -0.5
        source = self.at_least(min(max(self.scale_at_hand, enough), wanted))
        matrix = matrix * np.array([[source.width / self.size[0]], [source.height / self.size[1]]])
        while 1 < source.width * source.height <= 2 * OVERVIEW_PIXELS and np.hypot(*matrix[:, 0]) >= 4:
            source, matrix = self.reduced(source, 2), matrix / 2
        upright = b == c == 0 and abs(a) * size[0] <= self.size[0] and abs(d) * size[1] <= self.size[1]
        return _upright_cut(source, matrix, size) if upright else np.asarray(_turned_cut(source, matrix, size))


def _upright_cut(source: Image.Image, matrix: Floats, size: tuple[int, int]) -> Pixels:
    """Without a turn, rows and columns are resampled separately, which is several times faster."""
    (across, _, left), (_, down, top) = matrix.tolist()
    left, right = sorted((left, left + across * size[0]))
    top, bottom = sorted((top, top + down * size[1]))
    margin = max(abs(across), abs(down), 1)
    x, y = floor(left - margin), floor(top - margin)
    region = source.crop((x, y, ceil(right + margin), ceil(bottom + margin)))
    cut = region.resize(size, Image.Resampling.BILINEAR, (left - x, top - y, right - x, bottom - y), reducing_gap=1.0)
    return np.asarray(cut.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if across < 0 else cut)[:: 1 if down > 0 else -1]


def _turned_cut(source: Image.Image, matrix: Floats, size: tuple[int, int]) -> Image.Image:
    # Bilinear sampling aliases once it skips pixels, so average the region down first.
    factor = int(np.hypot(*matrix[:, 0]) + 1e-6)
    if factor > 1:
        corners = matrix @ np.array([[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]])
        left, top = np.clip(corners.min(axis=1) - factor, 0, np.array(source.size) - 1).astype(int).tolist()
        right, bottom = np.clip(corners.max(axis=1) + factor, (left + 1, top + 1), source.size).astype(int).tolist()
        source = source.reduce(factor, (left, top, right, bottom))
        matrix = (matrix - np.array([[0, 0, left], [0, 0, top]])) / factor
    return source.transform(size, Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR)
