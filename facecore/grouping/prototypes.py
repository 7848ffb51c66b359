"""A person's prototypes: the centres of the few ways in which they appear, such as at different ages."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints, unit
from facecore.grouping.faces import renumbered
from facecore.grouping.scorer import PairScorer
from facecore.grouping.summaries import Summaries, sums_by_label

MOST_PROTOTYPES = 12
SAMPLE = 200
VOUCHING = 10  # faces


@dataclass(frozen=True)
class Prototypes:
    """Those of many people, in parallel arrays. A lone face is its own prototype."""

    owners: Ints  # (k,)
    summaries: Summaries

    def __getitem__(self, which: Ints | Bools) -> "Prototypes":
        return Prototypes(self.owners[which], self.summaries[which])

    @classmethod
    def concatenated(cls, parts: "list[Prototypes]") -> "Prototypes":
        owners = np.concatenate([part.owners for part in parts])
        return cls(owners, Summaries.concatenated([part.summaries for part in parts]))


def telling_sample(fit: Floats, count: int = SAMPLE) -> Ints:
    """The faces that fit worst, and as many again from the whole range."""
    order = np.argsort(fit)
    return np.union1d(order[:count], order[:: 1 + len(order) // count])


def prototype_labels(embeddings: Floats, weights: Floats, alike: float) -> Ints:
    """Each face's prototype (n,), from 0. Prototypes are added until every face of the person is close to one."""
    centres = unit(weights @ embeddings)[None]
    fit = embeddings @ centres[0]
    alike = max(alike, (0.1 + 0.9 / len(fit)) ** 0.5)  # even strangers are close to the centre of so few
    if fit.min() >= alike:
        return np.zeros(len(embeddings), np.intp)
    chosen = telling_sample(fit)
    sample, weights = embeddings[chosen], weights[chosen]
    for count in range(2, MOST_PROTOTYPES + 1):
        misfits = sample[(sample @ centres.T).max(axis=1) < alike]
        if not len(misfits):
            break
        linked = misfits @ misfits.T > alike
        centres = np.vstack([centres, unit(linked[linked.sum(axis=1).argmax()] @ misfits)])
        centres = unit(sums_by_label(sample, weights, (sample @ centres.T).argmax(axis=1), count))
    return renumbered((embeddings @ centres.T).argmax(axis=1))


def prototypes_of(faces: Summaries, alike: float) -> Summaries:
    """The prototypes of one person's faces."""
    return faces.pooled(prototype_labels(faces.centres, faces.lengths, alike))


def typicality(faces: Summaries, scorer: PairScorer) -> Floats:
    """The log odds (n,) that each of one group's faces is the same person as the others.

    A face is compared with all the others, and with the others of its prototype, and the better score counts.
    """
    labels = prototype_labels(faces.centres, faces.lengths, scorer.alike)
    prototypes = faces.pooled(labels)
    with_all = scorer.with_the_rest(faces, prototypes.whole(), np.zeros_like(labels))
    # A few strays would make a prototype of their own, and vouch for each other.
    vouching = np.flatnonzero(prototypes.sizes[labels] >= VOUCHING) if len(prototypes) > 1 else labels[:0]
    with_all[vouching] = np.maximum(
        with_all[vouching], scorer.with_the_rest(faces[vouching], prototypes, labels[vouching])
    )
    return with_all
