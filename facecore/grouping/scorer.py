"""The pair scorer: the chance that two faces, or two sets of faces, are one person."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping import summaries as column
from facecore.grouping import tuning
from facecore.grouping.neighbours import paired_cosines
from facecore.grouping.summaries import Summaries

USUAL_COSINE = 0.5  # between two sightings of one person
LONG_BURST = 5  # photos
MANY_SIGHTINGS = 20
LONG_GAP, SHORT_GAP, GENERATION = 15, 2, 8  # years; births that are known less well than the last say little
GROWN_UP = 3.1  # as log(age + AGE_OFFSET)
SMALL_ALBUM = 2500  # faces; the scorer was fitted on albums up to this size
SIGHTINGS = 3  # the row of `features` that has the smaller side's
PAIRS_PER_BLOCK = 20_000


@dataclass(frozen=True)
class Regression:
    """Logistic regression with one small hidden layer beside it, for the evidence that counts only in combination."""

    linear: Floats  # (f,)
    hidden: Floats  # (h, f)
    output: Floats  # (h,)

    def __call__(self, evidence: Floats) -> Floats:
        """The log odds (n,) from the evidence (f, n)."""
        return np.asarray(self.linear @ evidence + self.output @ np.tanh(self.hidden @ evidence))


@dataclass(frozen=True)
class PairScorer:
    by_looks: Regression  # of `features`
    in_company: Regression  # of those and `Company.evidence`
    alike: float  # the cosine above which two faces are likely one person
    stretch: float = 1  # see `Calibration`
    prior: float = 0  # added to all log odds
    album: int = 0  # its number of faces

    def log_odds(
        self, cosines: Floats, lengths: tuple[Floats, Floats], totals: tuple[Floats, Floats], company: Floats | None
    ) -> Floats:
        """The log odds (n,) for pairs of summaries, given the cosine between each pair's centres."""
        looks = features(1 - self.stretch * (1 - cosines), lengths, totals)
        # A larger album has more lookalikes for a single face, but few of them are seen often.
        prior = self.prior - 0.5 * np.log(max(self.album / SMALL_ALBUM, 1)) * np.exp(-looks[SIGHTINGS])
        odds = self.by_looks(looks) if company is None else self.in_company(np.vstack([looks, company]))
        return np.asarray(prior + odds - tuning.UNLIKE * self.stretch * np.maximum(self.alike / 2 - cosines, 0))

    def between(
        self,
        one: Summaries,
        first: Ints,
        other: Summaries,
        second: Ints,
        cosines: Floats | None = None,
        *,
        inside: Bools | None = None,
        company: Floats | None = None,
    ) -> Floats:
        """The log odds (n,) that `one[first]` and `other[second]` are one person, row by row.

        Where the first is `inside` (n,) the second, it is compared with the rest, and has no chance if there is none.
        """
        cosines = paired_cosines(one.centres, first, other.centres, second) if cosines is None else cosines
        odds = np.empty(len(first), np.float32)
        for start in range(0, len(first), PAIRS_PER_BLOCK):
            block = slice(start, start + PAIRS_PER_BLOCK)
            a, b, cosine = first[block], second[block], cosines[block]
            own, whole, totals, others = one.lengths[a], other.lengths[b], one.totals[a], other.totals[b]
            empty = np.zeros(len(a), bool)
            if inside is not None:
                empty = inside[block] & (others[:, column.SIZE] <= totals[:, column.SIZE])
                less = inside[block] & ~empty
                rest = np.sqrt(np.maximum(whole**2 - less * own * (2 * whole * cosine - own), 1e-4))
                cosine, whole, others = (whole * cosine - less * own) / rest, rest, others - less[:, None] * totals
            odds[block] = self.log_odds(
                cosine, (own, whole), (totals, others), None if company is None else company[:, block]
            )
            odds[block][empty] = -np.inf
        return odds

    def handicap(self, cosines: Floats, best: Floats) -> Floats:
        """What to add to the log odds of a rival that is less like a face than the `best` is.

        Odds level off for pairs that are very alike, but between two such people the closer is still much the likelier.
        """
        return np.asarray(tuning.SHARPNESS * self.stretch * np.minimum(cosines - best, 0))

    def with_the_rest(self, faces: Summaries, sets: Summaries, labels: Ints) -> Floats:
        """The log odds (n,) that each face is the same person as the others of its set, `sets[labels]`."""
        return self.between(faces, np.arange(len(faces)), sets, labels, inside=np.ones(len(faces), bool))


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
    """The evidence (f, n) of the faces themselves, for n pairs."""
    swap = lengths[0] > lengths[1]  # the smaller side comes first
    a = _Side(np.minimum(*lengths), np.where(swap[:, None], totals[1], totals[0]))
    b = _Side(np.maximum(*lengths), np.where(swap[:, None], totals[0], totals[1]))
    gap = np.sqrt((a.date - b.date) ** 2 + a.date_variance + b.date_variance)
    # Photos of about one date are scored as undated ones, so scans that carry the day of scanning lose nothing.
    dated = (a.dated & b.dated) * np.minimum(gap / SHORT_GAP, 1)
    birth_variance, youth = a.birth_variance + b.birth_variance, np.maximum(a.youth, b.youth)
    return np.array(
        [
            np.ones_like(cosines),
            cosines,
            cosines * a.tightness * b.tightness,  # the mean cosine between their faces
            *(value for side in (a, b) for value in (side.sightings, side.quality, side.log_age)),
            a.quality * b.quality,  # both are clear
            a.crowding + b.crowding,
            np.abs(a.log_age - b.log_age) * youth,  # growth between the two
            np.minimum(a.youth, b.youth).clip(max=1),  # both are children
            dated * np.log1p(GENERATION**2 / birth_variance) / 2,  # how sharply the dates imply births
            dated * np.minimum(gap / LONG_GAP, 1) * youth,  # the years between a child's photos
            dated * np.log1p((a.birth - b.birth) ** 2 / birth_variance),  # how far those births are apart
        ],
        np.float32,
    )
