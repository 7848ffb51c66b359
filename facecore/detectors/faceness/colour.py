"""Probability tables over two measurements, and the one that says how much a pixel's colour speaks for a face."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image, ImageFilter

from facecore.arrays import Floats, Ints

BINS = 45
AB_RANGES = np.array([[-60.0, 80.0], [-60.0, 80.0]], dtype=np.float32)
SHRINK = 2  # colour is blurred anyway, so it is measured at half size
EVEN_BRIGHTNESS = 0.7
DARK_NOISE = 0.04  # keeps the noise in black from being amplified into colours
GREY_SPREAD = 3.0  # of 255; a photo whose colours stray less from one tint is grey or sepia
PEAK_SHARE = 0.5


def bins_of(pairs: Floats, ranges: Floats) -> Ints:
    """The flat bin (...) of each pair (..., 2), for ranges (2, 2) of low and high. Outliers go in the edge bins."""
    cells = ((pairs - ranges[:, 0]) * (BINS / (ranges[:, 1] - ranges[:, 0]))).astype(np.int32).clip(0, BINS - 1)
    return np.asarray(cells[..., 0] * BINS + cells[..., 1])


@dataclass(frozen=True)
class Histograms:
    ranges: Floats  # (2, 2): low and high of each measurement
    face: Floats  # (BINS, BINS), first measurement down
    other: Floats

    @classmethod
    def count(cls, ranges: Floats, face: Floats, other: Floats) -> Self:
        """From pairs (n, 2) measured on faces and pairs (m, 2) measured elsewhere."""
        counts = (np.bincount(bins_of(pairs, ranges), minlength=BINS**2) for pairs in (face, other))
        return cls(ranges, *(count.reshape(BINS, BINS).astype(np.float32) for count in counts))

    @property
    def table(self) -> Floats:
        """The probability of a face in each bin. The 1 keeps a bin that was hardly ever hit from being sure."""
        return self.face / (1 + self.face + self.other)

    @property
    def centres(self) -> Floats:
        """The pair (BINS, BINS, 2) in the middle of each bin."""
        fractions = (np.indices((BINS, BINS)).transpose(1, 2, 0) + 0.5) / BINS
        return np.asarray(self.ranges[:, 0] + fractions * (self.ranges[:, 1] - self.ranges[:, 0]))

    def look_up(self, table: Floats, pairs: Floats) -> Floats:
        return table.ravel()[bins_of(pairs, self.ranges)]


def chroma(image: Image.Image, even_lighting: bool) -> Floats:
    """Lab's a and b (h, w, 2) of the blurred photo, at 1 / SHRINK of its size.

    Both shrink towards grey as skin gets darker, so `even_lighting` first brings every pixel to one brightness.
    """
    from skimage.color import rgb2lab

    rgb = np.asarray(image.reduce(SHRINK).filter(ImageFilter.GaussianBlur(1)), dtype=np.float32) / 255
    if even_lighting:
        brightest = np.maximum(np.maximum(rgb[..., :1], rgb[..., 1:2]), rgb[..., 2:])
        rgb = EVEN_BRIGHTNESS * (rgb + DARK_NOISE) / (brightest + DARK_NOISE)
    return np.asarray(rgb2lab(rgb)[..., 1:])


def has_colour(image: Image.Image) -> bool:
    """False for a grey or toned print, in which brightness alone tells a pixel's colour."""
    pixels = np.asarray(image.resize((48, 48), Image.Resampling.NEAREST).convert("YCbCr"), dtype=np.float64).reshape(
        -1, 3
    )
    tones = np.vander(pixels[:, 0] / 255, 5)
    untold = pixels[:, 1:] - tones @ np.linalg.lstsq(tones, pixels[:, 1:])[0]
    return bool(np.sqrt((untold**2).mean()) > GREY_SPREAD)


class ColourModel(Histograms):
    def peak(self) -> tuple[Floats, Floats]:
        """The mean (2,) and covariance (2, 2) of the upper part of the table's peak, in a and b."""
        table, centres = self.table.ravel(), self.centres.reshape(-1, 2)
        weights = np.where(table >= PEAK_SHARE * table.max(), self.face.ravel(), 0) + 1e-9
        bin_width = centres[1, 1] - centres[0, 1]
        covariance = np.cov(centres.T, aweights=weights, bias=True) + np.eye(2) * bin_width**2
        return np.average(centres, axis=0, weights=weights), covariance

    def gaussian(self) -> Floats:
        """A smooth stand-in for the table, of the same shape and height."""
        mean, covariance = self.peak()
        offsets = self.centres - mean
        distances = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=-1)
        return np.asarray(self.table.max() * np.exp(-distances / 2), dtype=np.float32)

    def map(self, image: Image.Image, kind: str, even_lighting: bool) -> Floats | None:
        """How like skin each pixel of `chroma` is, 1 being typical; None if the photo or the model knows no colour."""
        if not self.face.any() or not has_colour(image):
            return None
        table = self.gaussian() if kind == "gaussian" else self.table
        typical = np.average(table, weights=self.face)
        return self.look_up(table / typical, chroma(image, even_lighting))
