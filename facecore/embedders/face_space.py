"""Adapt eigenface vectors to one library: to its cameras and its light, and to the names its user has given."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Ints, unit

NEIGHBOURS = 8
ALIKE = 0.15  # cosine; mutual neighbours above it are taken for one person while learning
SAME_PICTURE = 0.99
MEAN_PRIOR = 30  # a library's mean face counts for half once it has this many different faces
SCATTER_PRIOR = 4000  # likewise for pairs of neighbours
NAME_WEIGHT = 2.0  # a name is surer than a neighbour
ROUNDS = 2
BATCH = 2048


@dataclass(frozen=True)
class FaceSpace:
    mean: Floats  # (d,)
    axes: Floats  # (d, d)
    known: Floats  # (m, d): some of the library's faces, on those axes

    def project(self, vectors: Floats) -> Floats:
        """Unit vectors (n, d) to be compared by cosine. Each is drawn towards the known faces most like it.

        That averages out what is peculiar to one photo, and hardly moves a face that is like no other.
        """
        projected = unit((vectors - self.mean) @ self.axes)
        if not len(self.known):
            return projected
        for start in range(0, len(projected), BATCH):
            batch = projected[start : start + BATCH]
            nearest, cosines = _neighbours(batch, self.known)
            batch += np.einsum("nk,nkd->nd", cosines**2, self.known[nearest])
        return unit(projected)


def face_space(sample: Floats, names: Ints, examples: Floats, people: Ints) -> FaceSpace:
    """The space in which to compare one library's vectors, from a sample (n, d) and from named examples (m, d).

    `people` (m,) says who the examples are, and `names` (n,) the same of the sample, with -1 for a face with no name.

    It shrinks the directions in which one person's faces differ: linear discriminant analysis with every axis kept.
    Named faces show those directions, and so do unnamed ones that are each other's nearest neighbours.
    """
    size = sample.shape[1]
    # Someone who fills the album must not become its mean face, or their faces would have nothing left in common.
    weights = 1 / np.maximum((sample @ sample.T > 2 * ALIKE).sum(axis=1), 1)
    mean = (weights @ sample / (weights.sum() + MEAN_PRIOR)).astype(np.float32)
    centred, axes = unit(sample - mean), np.eye(size, dtype=np.float32)
    by_name = NAME_WEIGHT * _named_differences(unit(examples - mean), people)
    for _ in range(ROUNDS):
        first, second = _mutual_neighbours(unit(centred @ axes))
        unnamed = (names[first] < 0) | (names[second] < 0)
        differences = np.vstack([unit(centred[first[unnamed]] - centred[second[unnamed]]), by_name])
        variances, directions = np.linalg.eigh(differences.T @ differences + SCATTER_PRIOR / size * np.eye(size))
        axes = (directions / np.sqrt(variances)).astype(np.float32)
    return FaceSpace(mean, axes, unit(centred @ axes))


def _neighbours(vectors: Floats, known: Floats) -> tuple[Ints, Floats]:
    """The known faces (n, k) most like each vector, and their cosines; 0 for the vector itself and its copies."""
    cosines = vectors @ known.T
    cosines[cosines > SAME_PICTURE] = 0
    count = min(NEIGHBOURS, len(known))
    nearest = np.argpartition(cosines, -count, axis=1)[:, -count:] if count else np.empty(cosines.shape, np.intp)
    return nearest, np.take_along_axis(cosines, nearest, axis=1).clip(0)


def _mutual_neighbours(vectors: Floats) -> tuple[Ints, Ints]:
    nearest, cosines = _neighbours(vectors, vectors)
    linked = np.zeros((len(vectors),) * 2, dtype=bool)
    np.put_along_axis(linked, nearest, cosines > ALIKE, axis=1)
    first, second = np.nonzero(np.triu(linked & linked.T))
    return first, second


def _named_differences(vectors: Floats, people: Ints) -> Floats:
    """Unit differences between each named face and the next few of the same person."""
    order = np.argsort(people, kind="stable")
    vectors, people = vectors[order], people[order]
    gaps = range(1, NEIGHBOURS // 2 + 1)
    return unit(np.vstack([(vectors[gap:] - vectors[:-gap])[people[gap:] == people[:-gap]] for gap in gaps]))
