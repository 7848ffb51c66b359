"""Two measurements, counted for faces and for everything else, and the probability table that follows."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Ints

BINS = 45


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
    def count(cls, ranges: Floats, face: Floats, other: Floats) -> "Histograms":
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
