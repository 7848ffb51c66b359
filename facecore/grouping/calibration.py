"""What one embedder's cosines mean. The built-in ones ship with a calibration; any other gets one from an album."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from facecore.arrays import Floats, Ints, unit
from facecore.grouping.ages import AgeModel
from facecore.grouping.faces import content_order, spread_over
from facecore.training import Arrays, load_arrays, part, prefixed

# With SFace, two strangers exceed the first cosine one time in a hundred; above the second they are likely one person.
SFACE_STRANGERS, SFACE_ALIKE = 0.23, 0.38
PLAUSIBLE_STRANGERS = 0.1, 0.9
ENOUGH_STRANGERS = 30  # pairs
FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Calibration:
    weights: Floats  # of the pair scorer
    alike: float  # the cosine above which two faces are likely one person, for rough counts and for prototypes
    ages: AgeModel | None = None
    smoothed: bool = False  # whether the embeddings are so noisy that each is averaged with its neighbours
    offset: Floats | None = None  # (d,): what all its embeddings have in common, where no age model removes that
    least_crowd: float = 3  # the lookalikes that every face is assumed to have, even in an album with no strangers

    def arrays(self) -> Arrays:
        own = {"weights": self.weights, "alike": np.array(self.alike), "smoothed": np.array(self.smoothed)}
        own |= {"least_crowd": np.array(self.least_crowd)}
        own |= {} if self.offset is None else {"offset": self.offset}
        return own | (prefixed("ages", vars(self.ages)) if self.ages else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Calibration":
        ages = part("ages", arrays)
        model, smoothed = AgeModel(**ages) if ages else None, bool(arrays["smoothed"])
        alike, least_crowd = float(arrays["alike"]), float(arrays["least_crowd"])
        return cls(arrays["weights"], alike, model, smoothed, arrays.get("offset"), least_crowd)


def file_of(embedder: str) -> Path:
    return FOLDER / f"{embedder}.npz"


@cache
def shipped(embedder: str) -> Calibration:
    """The calibration of `sface` or `eigenfaces`, as `scripts/calibrate.py` fitted it."""
    return Calibration.from_arrays(load_arrays(file_of(embedder)))


def sface() -> Calibration:
    return shipped("sface")


def eigenfaces() -> Calibration:
    return shipped("eigenfaces")


def calibrate(embeddings: Floats, photos: Ints) -> Calibration:
    """Calibrate an unknown embedder from an album's unit embeddings (n, d), with no labels.

    Faces with the same number in `photos` (n,) are strangers. SFace's scorer is stretched so that strangers' cosines
    end where these strangers' do. Until there are enough of them, the embedder is taken to be like SFace.
    """
    order = content_order(embeddings)
    by_photo = order[np.argsort(photos[order], kind="stable")]
    together = spread_over(np.flatnonzero(np.diff(photos[by_photo]) == 0))
    first, second = embeddings[by_photo[together]], embeddings[by_photo[together + 1]]
    level, offset = SFACE_STRANGERS, None
    if len(together) >= ENOUGH_STRANGERS:
        # Some networks give all faces a part in common. As much of the mean is taken off as leaves strangers unalike.
        mean = (first + second).mean(axis=0) / 2
        shared = np.clip(np.vecdot(first, second).mean() / max(mean @ mean, 1e-9), 0, 1)
        offset = np.asarray((1 - np.sqrt(1 - shared)) * mean, np.float32)
        # Quartiles, because a few pairs are mirrors, twins or one face found twice.
        low, middle, high = np.quantile(np.vecdot(unit(first - offset), unit(second - offset)), [0.25, 0.5, 0.75])
        level = float(np.clip(middle + 2.33 * (high - low) / 1.35, *PLAUSIBLE_STRANGERS))
    stretch = (1 - SFACE_STRANGERS) / (1 - level)  # SFace's cosine is 1 - stretch * (1 - this embedder's)
    weights = sface().weights.copy()
    weights[0] += (1 - stretch) * weights[1:3].sum()
    weights[1:3] *= stretch
    return Calibration(weights, 1 - (1 - SFACE_ALIKE) / stretch, offset=offset, least_crowd=sface().least_crowd)
