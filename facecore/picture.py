"""A photo that is decoded no larger than the work on it needs."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from facecore.arrays import Floats, Pixels


class Picture:
    """An upright RGB photo. Coordinates are pixels at full size; the first pixel covers [0, 1).

    `decode(scale)` returns the whole photo at that fraction of `size` or larger.
    """

    def __init__(self, size: tuple[int, int], decode: Callable[[float], Image.Image]) -> None:
        self.size = size
        self._decode = decode
        self._decoded: list[Image.Image] = []

    @classmethod
    def of(cls, pixels: Pixels | Image.Image) -> "Picture":
        """Wrap grey (h, w) or RGB (h, w, 3) pixels that are already in memory."""
        image = (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).convert("RGB")
        return cls(image.size, lambda scale: image)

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
            return source.reduce(round(factor)) if round(factor) > 1 else source
        return self.resized(scale)

    def cut(self, matrix: Floats, size: tuple[int, int]) -> Pixels:
        """An RGB cut of `size` (w, h), black outside the photo. `matrix` (2, 3) maps its pixels to the photo's."""
        step = float(np.sqrt(abs(np.linalg.det(matrix[:, :2]))))
        source = self.at_least(1 / step)
        matrix = matrix * np.array([[source.width / self.size[0]], [source.height / self.size[1]]])
        # Bilinear sampling aliases once it skips pixels, so average the region down first.
        factor = int(step * source.width / self.size[0] + 1e-6)
        if factor > 1:
            corners = matrix @ np.array([[0, size[0], 0, size[0]], [0, 0, size[1], size[1]], [1, 1, 1, 1]])
            left, top = np.clip(corners.min(axis=1) - factor, 0, np.array(source.size) - 1).astype(int).tolist()
            right, bottom = np.clip(corners.max(axis=1) + factor, (left + 1, top + 1), source.size).astype(int).tolist()
            source = source.reduce(factor, (left, top, right, bottom))
            matrix = (matrix - np.array([[0, 0, left], [0, 0, top]])) / factor
        cut = source.transform(size, Image.Transform.AFFINE, matrix.ravel().tolist(), Image.Resampling.BILINEAR)
        return np.asarray(cut)
