"""What one embedder's cosines mean. The built-in ones ship with a calibration; any other gets one from an album."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from facecore.arrays import Floats, Ints, unit
from facecore.grouping.ages import AgeModel
from facecore.grouping.faces import content_order, spread_over
from facecore.grouping.scorer import Regression
from facecore.training import Arrays, load_arrays, part, prefixed

# With SFace, two strangers exceed the first cosine one time in a hundred; above the second they are likely one person.
SFACE_STRANGERS, SFACE_ALIKE = 0.23, 0.38
SFACE_DIMENSIONS = 128
PLAUSIBLE_STRANGERS = 0.1, 0.9
ENOUGH_STRANGERS = 30  # pairs
TRANSFER_RIDGE = 0.1
UNKNOWN_AGE = 25
FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Calibration:
    by_looks: Regression  # the pair scorer's two
    in_company: Regression
    ages: AgeModel | None
    alike: float  # the cosine above which two faces are likely one person, for rough counts and for prototypes
    smoothed: bool = False  # whether the embeddings are so noisy that each is averaged with its neighbours
    # The rest is for a network that borrows SFace's calibration.
    stretch: float = 1  # SFace's cosine is 1 - stretch * (1 - this network's)
    offset: Floats | float = 0  # (d,): what all its embeddings have in common
    transfer: Floats | None = None  # (128, d): how its embedding changes with SFace's, which follows it in each row

    def corrected(self, embeddings: Floats) -> tuple[Floats, Floats]:
        """Unit embeddings (n, d) without what age, or the network itself, gives to all; and the apparent ages (n,)."""
        if self.ages is None:
            return unit(embeddings - self.offset), np.full(len(embeddings), UNKNOWN_AGE, np.float32)
        if self.transfer is None:
            ageless, ages = self.ages.remove(embeddings)
            return unit(ageless), ages
        own, guide = _halves(embeddings)
        ageless, ages = self.ages.remove(guide)
        return unit(own - self.offset + (ageless - guide) @ self.transfer), ages

    def arrays(self) -> Arrays:
        arrays: Arrays = {}
        for name, value in vars(self).items():
            if isinstance(value, Regression | AgeModel):
                arrays |= prefixed(name, vars(value))
            elif value is not None:
                arrays[name] = np.asarray(value, np.float32)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Calibration":
        return cls(
            Regression(**part("by_looks", arrays)),
            Regression(**part("in_company", arrays)),
            AgeModel(**ages) if (ages := part("ages", arrays)) else None,
            float(arrays["alike"]),
            bool(arrays["smoothed"]),
            float(arrays["stretch"]),
            arrays["offset"],
            arrays.get("transfer"),
        )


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


def calibrate(embeddings: Floats, photos: Ints, *, guided: bool = False) -> Calibration:
    """Calibrate an unknown embedder from an album's unit embeddings (n, d), with no labels.

    SFace's scorer is stretched so that strangers' cosines end where this embedder's do. Faces with the same number in
    `photos` (n,) are strangers. If each embedding is `guided` by SFace's, that tells strangers, and ages too.
    """
    order = content_order(embeddings)
    if guided:
        return _guided(embeddings[spread_over(order)])
    by_photo, found = order[np.argsort(photos[order], kind="stable")], replace(sface(), ages=None)
    together = spread_over(np.flatnonzero(np.diff(photos[by_photo]) == 0))
    if len(together) < ENOUGH_STRANGERS:
        return found
    first, second = embeddings[by_photo[together]], embeddings[by_photo[together + 1]]
    # Some networks give all faces a part in common. As much of the mean is taken off as leaves strangers unalike.
    mean = (first + second).mean(axis=0) / 2
    shared = np.clip(np.vecdot(first, second).mean() / max(mean @ mean, 1e-9), 0, 1)
    offset = np.asarray((1 - np.sqrt(1 - shared)) * mean, np.float32)
    level = _upper_end(np.vecdot(unit(first - offset), unit(second - offset)))
    return _stretched(replace(found, offset=offset), level, SFACE_STRANGERS)


def _guided(sample: Floats) -> Calibration:
    """Learn how the network's embedding follows from SFace's, so that what age does to one can be taken off both."""
    (own, guide), count = _halves(sample), max(len(sample), 1)
    own_mean, guide_mean = own.sum(axis=0) / count, guide.sum(axis=0) / count
    centred = guide - guide_mean
    ridge = TRANSFER_RIDGE * np.eye(guide.shape[1], dtype=np.float32)
    transfer = np.linalg.solve(centred.T @ centred + ridge, centred.T @ (own - own_mean))
    # The mean of a few faces is those people, and not what the network gives to all.
    offset = (own_mean - guide_mean @ transfer) * count / (count + ENOUGH_STRANGERS)
    found = replace(sface(), offset=offset, transfer=transfer)
    ours, theirs = found.corrected(sample)[0], sface().corrected(guide)[0]
    cosines = theirs @ theirs.T
    if np.count_nonzero(strangers := cosines < SFACE_ALIKE) < 2 * ENOUGH_STRANGERS:
        return found
    return _stretched(found, _upper_end((ours @ ours.T)[strangers]), _upper_end(cosines[strangers]))


def _halves(embeddings: Floats) -> tuple[Floats, Floats]:
    return unit(embeddings[:, :-SFACE_DIMENSIONS]), unit(embeddings[:, -SFACE_DIMENSIONS:])


def _upper_end(cosines: Floats) -> float:
    """The cosine that one in a hundred exceeds. It goes by quartiles, because a few pairs are mirrors or twins."""
    low, middle, high = np.quantile(cosines, [0.25, 0.5, 0.75])
    return float(np.clip(middle + 2.33 * (high - low) / 1.35, *PLAUSIBLE_STRANGERS))


def _stretched(calibration: Calibration, level: float, sface_level: float) -> Calibration:
    stretch = (1 - sface_level) / (1 - level)
    return replace(calibration, stretch=stretch, alike=1 - (1 - SFACE_ALIKE) / stretch)
