"""The pair scorer: a logistic model of the chance that two faces, or two sets of faces, are one person."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Ints
from facecore.grouping import summaries as column
from facecore.grouping.neighbours import paired_cosines
from facecore.grouping.summaries import Summaries

USUAL_COSINE = 0.5  # between two sightings of one person
LONG_BURST = 5  # photos
MANY_SIGHTINGS = 50
LONG_GAP, SHORT_GAP, GENERATION = 15, 2, 8  # years; births that are known less well than the last say little
GROWN_UP = 3.1  # as log(age + AGE_OFFSET)
SMALL_ALBUM = 2500  # faces; the scorer was fitted on albums up to this size
PAIRS_PER_BLOCK = 100_000

FEATURES = (
    "constant",
    "cosine of the centres",
    "mean cosine of the faces",
    "sightings of the smaller",
    "sightings of the larger",
    "both clear",
    "both poor",
    "crowding",
    "growth between the two",
    "both children",
    "sharpness of the implied births",
    "years between the photos of a child",
    "mismatch of the implied births",
)


@dataclass(frozen=True)
class PairScorer:
    weights: Floats  # one for each of FEATURES
    alike: float  # the cosine above which two faces are likely one person
    album: int  # its number of faces

    def log_odds(self, cosines: Floats, lengths: tuple[Floats, Floats], totals: tuple[Floats, Floats]) -> Floats:
        """The log odds (n,) for pairs of summaries, given the cosine between each pair's centres."""
        # The more people an album has, the more lookalikes: the prior odds fall with the root of its size.
        prior = -0.5 * np.log(max(self.album / SMALL_ALBUM, 1))
        return np.asarray(np.einsum("f,fn->n", self.weights, features(cosines, lengths, totals)) + prior)

    def between(
        self, one: Summaries, first: Ints, other: Summaries, second: Ints, cosines: Floats | None = None
    ) -> Floats:
        """The log odds (n,) that `one[first]` and `other[second]` are one person, row by row."""
        cosines = paired_cosines(one.centres, first, other.centres, second) if cosines is None else cosines
        odds = np.empty(len(first), np.float32)
        for start in range(0, len(first), PAIRS_PER_BLOCK):
            block = slice(start, start + PAIRS_PER_BLOCK)
            a, b = first[block], second[block]
            odds[block] = self.log_odds(
                cosines[block], (one.lengths[a], other.lengths[b]), (one.totals[a], other.totals[b])
            )
        return odds

    def with_the_rest(self, faces: Summaries, sets: Summaries, labels: Ints) -> Floats:
        """The log odds (n,) that each face is the same person as the others of its set, `sets[labels]`."""
        own, whole, totals = faces.lengths, sets.lengths[labels], sets.totals[labels] - faces.totals
        products = whole * paired_cosines(faces.centres, np.arange(len(faces)), sets.centres, labels)
        rest = np.sqrt(np.maximum(whole**2 - 2 * own * products + own**2, 1e-4))
        alone = totals[:, column.SIZE] < 1
        totals[alone] = faces.totals[alone]
        return np.where(alone, -np.inf, self.log_odds((products - own) / rest, (own, rest), (faces.totals, totals)))


class _Side:
    """The means over one side's faces, for each of many pairs."""

    def __init__(self, lengths: Floats, totals: Floats) -> None:
        sums = np.ascontiguousarray(totals.T)
        sizes, dated = sums[column.SIZE], np.maximum(sums[column.DATED], 1)
        self.tightness = np.minimum(lengths / sums[column.WEIGHT], 1)
        # The faces of a burst are nearly one embedding, and tell little more than one of them does.
        separate = (1 - USUAL_COSINE) / np.maximum(self.tightness**2 - USUAL_COSINE, 1e-3)
        self.sightings = np.log(np.clip(separate, np.maximum(sizes / LONG_BURST, 1), sizes).clip(1, MANY_SIGHTINGS))
        self.quality, self.crowding, self.log_age = sums[[column.QUALITY, column.CROWDING, column.LOG_AGE]] / sizes
        self.youth = np.maximum(GROWN_UP - self.log_age, 0)
        self.dated, self.date = sums[column.DATED] > 0.5, sums[column.DATE] / dated
        self.date_variance = np.maximum(sums[column.DATE_SQUARED] / dated - self.date**2, 0)
        precision = np.maximum(sums[column.BIRTH_PRECISION], 1e-4)
        self.birth = sums[column.BIRTH] / precision
        # Half of the error in apparent age is the person's own, and no number of photos averages that out.
        self.birth_variance = (1 + dated) / 2 / precision


def features(cosines: Floats, lengths: tuple[Floats, Floats], totals: tuple[Floats, Floats]) -> Floats:
    """The values (len(FEATURES), n) for n pairs."""
    a, b = map(_Side, lengths, totals)
    gap = np.sqrt((a.date - b.date) ** 2 + a.date_variance + b.date_variance)
    # Photos of about one date are scored as undated ones, so scans that carry the day of scanning lose nothing.
    dated = (a.dated & b.dated) * np.minimum(gap / SHORT_GAP, 1)
    birth_variance, youth = a.birth_variance + b.birth_variance, np.maximum(a.youth, b.youth)
    return np.array(
        [
            np.ones_like(cosines),
            cosines,
            cosines * a.tightness * b.tightness,
            np.minimum(a.sightings, b.sightings),
            np.maximum(a.sightings, b.sightings),
            a.quality * b.quality,
            (1 - a.quality) * (1 - b.quality),
            a.crowding + b.crowding,
            np.abs(a.log_age - b.log_age) * youth,
            np.minimum(a.youth, b.youth).clip(max=1),
            dated * np.log1p(GENERATION**2 / birth_variance) / 2,
            dated * np.minimum(gap / LONG_GAP, 1) * youth,
            dated * np.log1p((a.birth - b.birth) ** 2 / birth_variance),
        ],
        np.float32,
    )
