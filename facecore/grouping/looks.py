"""One person's faces: their several looks, how well each face fits, and where to cut if they are two people."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints, unit
from facecore.grouping.space import Scale
from facecore.grouping.spectral import graph_of, weakest_cuts

MOST_LOOKS = 12
SAMPLE = 200
MISFIT = 0.5  # spreads below the bar for joining


@dataclass(frozen=True)
class Looks:
    """Parallel arrays. A lone face is a look of size 1."""

    owners: Ints  # (k,): whose look it is
    centres: Floats  # (k, d), unit length
    sizes: Ints  # (k,): faces
    qualities: Floats  # (k,): their mean quality

    def __getitem__(self, which: Ints | Bools) -> "Looks":
        return Looks(self.owners[which], self.centres[which], self.sizes[which], self.qualities[which])

    @classmethod
    def joined(cls, parts: "list[Looks]") -> "Looks":
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))


def weights_of(quality: Floats) -> Floats:
    """How much each face counts towards a centre."""
    return np.sqrt(np.maximum(quality, 0.01), dtype=np.float32)


def _sums(vectors: Floats, weights: Floats, labels: Ints) -> Floats:
    return np.asarray(((labels == np.arange(labels.max() + 1)[:, None]) * weights) @ vectors)


def _telling_sample(fit: Floats) -> Ints:
    """The faces that fit worst, and as many of all sorts."""
    order = np.argsort(fit)
    return np.union1d(order[:SAMPLE], order[:: 1 + len(order) // SAMPLE])


def look_labels(vectors: Floats, quality: Floats, scale: Scale) -> Ints:
    """Each face's look (n,), from 0. A look is added for as long as some face would be found by none of them."""
    weights, floor = weights_of(quality), scale.join - MISFIT * scale.spread
    centres = unit(weights @ vectors)[None]
    fit = vectors @ centres[0]
    if fit.min() >= floor:
        return np.zeros(len(vectors), np.intp)
    chosen = _telling_sample(fit)
    sample, weights = vectors[chosen], weights[chosen]
    for _ in range(MOST_LOOKS - 1):
        misfits = sample[(sample @ centres.T).max(axis=1) < floor]
        if not len(misfits):
            break
        alike = misfits @ misfits.T > scale.join
        centres = np.vstack([centres, unit(alike[alike.sum(axis=1).argmax()] @ misfits)])
        centres = unit(_sums(sample, weights, (sample @ centres.T).argmax(axis=1)))
    return np.unique((vectors @ centres.T).argmax(axis=1), return_inverse=True)[1]


def looks_of(owner: int, vectors: Floats, quality: Floats, scale: Scale) -> Looks:
    labels = look_labels(vectors, quality, scale)
    sizes = np.bincount(labels)
    centres = unit(_sums(vectors, weights_of(quality), labels))
    return Looks(np.full(len(sizes), owner), centres, sizes, np.bincount(labels, quality) / sizes)


def typicality(vectors: Floats, quality: Floats) -> Floats:
    """The cosine (n,) between each face and the centre of the others."""
    weights = weights_of(quality)
    # Not `@`: for sums this small, waking BLAS's threads costs a page more than they save.
    total = np.einsum("n,nd->d", weights, vectors)
    return without_itself(np.einsum("nd,d->n", vectors, total), total @ total, weights)


def without_itself(products: Floats, squared_lengths: Floats, weights: Floats) -> Floats:
    """The cosine between a unit vector and a weighted sum once the vector has been taken out of it."""
    remaining = squared_lengths - 2 * weights * products + weights**2
    return np.asarray((products - weights) / np.sqrt(np.maximum(remaining, 1e-4)))


def proposed_split(vectors: Floats, quality: Floats) -> Bools:
    """The smaller side (n,) of the weakest cut through two or more faces."""
    chosen = _telling_sample(typicality(vectors, quality))
    sample = vectors[chosen]
    first, second = np.triu_indices(len(sample), 1)
    likeness = np.maximum((sample @ sample.T)[first, second], 0.05) ** 4
    side = weakest_cuts(graph_of(first, second, likeness, len(sample)), np.zeros(len(sample), np.intp))[0]
    centres = unit(_sums(sample, weights_of(quality[chosen]), side.astype(np.intp)))
    apart = (vectors @ centres.T).argmax(axis=1) == 1
    apart[chosen] = side
    return np.asarray(apart if 2 * apart.sum() <= len(apart) else ~apart)
