"""What the pair scorer needs to know of a set of faces, in a size that does not depend on their number."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints

AGE_OFFSET = 3  # apparent age is estimated as log(age + AGE_OFFSET) ...
AGE_ERROR = 0.35  # ... with this standard error
EPOCH = 2000  # years are summed as differences from this one, which keeps their digits

# Every column of `totals` is a sum over the faces, so the summary of two sets is the sum of their summaries.
SIZE, WEIGHT, QUALITY, CROWDING, LOG_AGE, DATED, DATE, DATE_SQUARED, BIRTH_PRECISION, BIRTH = range(10)


@dataclass(frozen=True)
class Summaries:
    """Parallel arrays with a row for each set of faces."""

    centres: Floats  # (k, d): the direction of the weighted sum of the embeddings
    lengths: Floats  # (k,): the length of that sum
    totals: Floats  # (k, 10)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, which: Ints | Bools) -> "Summaries":
        return Summaries(self.centres[which], self.lengths[which], self.totals[which])

    @property
    def sizes(self) -> Ints:
        return self.totals[:, SIZE].astype(np.intp)

    @classmethod
    def of_faces(cls, embeddings: Floats, traits: np.ndarray) -> "Summaries":
        """Each face as a set of one."""
        weights, dated = weights_of(traits["quality"]), ~np.isnan(traits["date"])
        dates, ages = np.where(dated, traits["date"] - EPOCH, 0), traits["age"]
        # A photo's date less the apparent age estimates the year of birth, and does so best for a small child.
        variance = (AGE_ERROR * (ages + AGE_OFFSET) / weights**2) ** 2 + traits["date_range"] ** 2 / 12
        precision = dated / variance
        columns = [np.ones_like(weights), weights, traits["quality"], traits["crowding"], np.log(ages + AGE_OFFSET)]
        columns += [dated, dates, dates**2, precision, precision * (dates - ages)]
        return cls(embeddings, weights, np.stack(columns, axis=1, dtype=np.float32))

    @classmethod
    def concatenated(cls, parts: "list[Summaries]") -> "Summaries":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))

    def pooled(self, labels: Ints) -> "Summaries":
        """One summary for each label from 0, of all the rows that carry it."""
        count = int(labels.max(initial=-1)) + 1
        sums = sums_by_label(self.centres, self.lengths, labels, count)
        lengths = np.sqrt(np.einsum("kd,kd->k", sums, sums)).clip(1e-9)
        sums /= lengths[:, None]
        return Summaries(sums, lengths, sums_by_label(self.totals, np.ones_like(self.lengths), labels, count))

    def whole(self) -> "Summaries":
        return self.pooled(np.zeros(len(self), np.intp))


def weights_of(quality: Floats) -> Floats:
    """How much each face counts towards a centre."""
    return np.sqrt(np.maximum(quality, 0.01), dtype=np.float32)


def sums_by_label(rows: Floats, weights: Floats, labels: Ints, count: int) -> Floats:
    """The weighted sum (count, d) of the rows (n, d) that carry each label."""
    if count <= 16:  # pages sum one person's faces, and should not wait for scipy to load
        return np.asarray(((labels == np.arange(count)[:, None]) * weights) @ rows)
    from scipy.sparse import csr_array

    return np.asarray(csr_array((weights, (labels, np.arange(len(labels)))), (count, len(labels))) @ rows)
