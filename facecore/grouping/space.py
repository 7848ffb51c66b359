"""The space in which one album's faces are compared, fitted to a sample of them."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Ints
from facecore.embedders.face_space import FaceSpace, face_space
from facecore.grouping import tuning
from facecore.grouping.calibration import Calibration
from facecore.grouping.dates import believed, check_dates
from facecore.grouping.faces import TRAITS, content_order, spread_over
from facecore.grouping.scorer import PairScorer
from facecore.grouping.summaries import AGE_OFFSET
from facecore.training import Arrays, part, prefixed

SAME_PERSON = 0.07  # above `Calibration.alike`
COHORT, LEAST_CROWD = 256, 3  # faces
CROWD_COSINE, CROWD_AGE = 0.15, 0.4  # the widths of a face's neighbourhood
BLOCK = 8192


@dataclass(frozen=True)
class Photographed:
    """Faces as an embedder and their photos describe them, in parallel arrays."""

    embeddings: Floats  # (n, d), unit length
    quality: Floats  # (n,)
    dates: Floats  # (n,): the middle of the period in which each was taken, as a year; NaN if unknown
    date_ranges: Floats  # (n,): that period's length in years

    @classmethod
    def undated(cls, embeddings: Floats, quality: Floats) -> "Photographed":
        return cls(embeddings, quality, np.full(len(quality), np.nan), np.zeros(len(quality)))


@dataclass(frozen=True)
class Space:
    calibration: Calibration
    adaptation: FaceSpace
    cohort: Floats  # (m, d): faces that are like no other, and so stand for the album's strangers
    cohort_ages: Floats  # (m,)
    cohort_share: float  # how many such faces each of them stands for
    dates_credible: bool
    false_days: Ints

    def project(self, faces: Photographed) -> tuple[Floats, np.ndarray]:
        """The faces' unit embeddings (n, d) in this space, and their TRAITS (n,)."""
        traits = np.empty(len(faces.quality), TRAITS)
        embeddings = np.empty((len(traits), len(self.adaptation.mean)), np.float32)
        for start in range(0, len(traits), BLOCK):
            block = slice(start, start + BLOCK)
            ageless, ages = self.calibration.corrected(faces.embeddings[block])
            embeddings[block], traits["age"][block] = self.adaptation.project(ageless), ages
            traits["crowding"][block] = self._crowding(embeddings[block], ages)
        traits["quality"], traits["date"], traits["date_range"] = (
            faces.quality,
            self.believed(faces.dates),
            faces.date_ranges,
        )
        return embeddings, traits

    def believed(self, dates: Floats) -> Floats:
        return believed(dates, self.dates_credible, self.false_days)

    def scorer(self, album: int) -> PairScorer:
        """The pair scorer for an album of that many faces."""
        known = self.calibration
        # Weak embeddings have lookalikes much sooner.
        caution = np.clip(np.log(max(album, 1) / tuning.SMALL_FOR_EIGENFACES), -0.7, 1.5) if known.smoothed else 0
        return PairScorer(known.by_looks, known.in_company, known.alike, known.stretch, -float(caution), album)

    def _crowding(self, embeddings: Floats, ages: Floats) -> Floats:
        # The cap keeps a face's own person from counting as a crowd.
        cosines = np.minimum(embeddings @ self.cohort.T, self.calibration.alike - CROWD_COSINE / 2)
        gaps = np.log(ages + AGE_OFFSET)[:, None] - np.log(self.cohort_ages + AGE_OFFSET)
        nearness = np.exp(cosines / CROWD_COSINE - (gaps / CROWD_AGE) ** 2 / 2)
        return np.asarray(np.log(LEAST_CROWD + self.cohort_share * nearness.sum(axis=1)))

    def arrays(self) -> Arrays:
        nested = prefixed("calibration", self.calibration.arrays()) | prefixed("adaptation", vars(self.adaptation))
        return nested | {name: np.asarray(getattr(self, name)) for name in list(vars(self))[2:]}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Space":
        calibration, adaptation = (
            Calibration.from_arrays(part("calibration", arrays)),
            FaceSpace(**part("adaptation", arrays)),
        )
        share, credible = float(arrays["cohort_share"]), bool(arrays["dates_credible"])
        return cls(
            calibration, adaptation, arrays["cohort"], arrays["cohort_ages"], share, credible, arrays["false_days"]
        )


def fit_space(calibration: Calibration, embeddings: Floats, dates: Floats, people: Ints) -> Space:
    """Fit a space to an album's embeddings (n, d) and dates (n,).

    `people` (n,) is -1 for a face with no name. Only eigenfaces learn from names, as a network gains nothing by it.
    """
    order = content_order(embeddings)
    chosen, named = spread_over(order), spread_over(order[people[order] >= 0])
    sample, ages = calibration.corrected(embeddings[chosen])
    if calibration.smoothed:
        adaptation = face_space(sample, people[chosen], calibration.corrected(embeddings[named])[0], people[named])
    else:
        adaptation = _centred(sample, calibration.alike)
    sample = adaptation.project(sample)
    cosines = sample @ sample.T
    lone = np.flatnonzero((cosines > calibration.alike).sum(axis=1) == 1)
    cohort = spread_over(lone, COHORT)
    credible, false_days = check_dates(cosines, calibration.alike + SAME_PERSON, ages, dates[chosen].astype(np.float32))
    return Space(
        calibration, adaptation, sample[cohort], ages[cohort], len(lone) / max(len(cohort), 1), credible, false_days
    )


def _centred(sample: Floats, alike: float) -> FaceSpace:
    """Subtract the album's mean person."""
    # Each face counts for one over its number of lookalikes, so that someone who fills the album is not its mean.
    weights = 1 / np.maximum((sample @ sample.T > alike).sum(axis=1), 1)
    mean = (weights @ sample / (weights.sum() + tuning.MEAN_PRIOR)).astype(np.float32)
    return FaceSpace(mean, np.eye(len(mean), dtype=np.float32), sample[:0])
