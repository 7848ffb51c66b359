"""Joining clusters whose centres are alike, surest pair first, unless a photo or the user says that they differ."""

from collections import Counter, defaultdict

import numpy as np

from facecore.arrays import Bools, Floats, Ints, unit
from facecore.grouping.faces import ALONE, Faces, Rules, outweighs
from facecore.grouping.looks import weights_of
from facecore.grouping.neighbours import nearest
from facecore.grouping.space import Scale
from facecore.work import Work, between

CANDIDATES = 6
MOST_ROUNDS = 6


def weighted_sums(faces: Faces, labels: Ints) -> Floats:
    """The sum (k, d) of the faces that carry each label from 0."""
    from scipy.sparse import csr_array

    return np.asarray(csr_array((weights_of(faces.quality), (labels, np.arange(len(labels))))) @ faces.vectors)


class Clusters:
    """A union-find over clusters of faces. A cluster with an owner is one look of a kept group."""

    def __init__(self, faces: Faces, labels: Ints, owners: Ints, rules: Rules, scale: Scale) -> None:
        """`labels` (n,) number the clusters from 0 without gaps; `owners` (k,) are kept groups or ALONE."""
        self.scale, self.album, self.owners = scale, len(labels), owners
        self.sums, self.sizes = weighted_sums(faces, labels), np.bincount(labels)
        self.total_quality = np.bincount(labels, faces.quality)
        self.total_weight = np.bincount(labels, weights_of(faces.quality))
        self.sightings = self._sightings(slice(None))
        self.parents = np.arange(len(owners))
        of_owner: dict[int, set[int]] = defaultdict(set)  # the looks of one group share one set
        self.photos = [set() if owner == ALONE else of_owner[owner] for owner in owners.tolist()]
        for label, photo in zip(labels.tolist(), faces.photos.tolist(), strict=True):
            self.photos[label].add(photo)
        self.refused: dict[int, Counter[int]] = defaultdict(Counter)
        for face, group in rules.refusals:
            self.refused[int(labels[face])][group] += 1

    def join(self, changed: Bools) -> Work[Ints]:
        """The cluster (k,) that each ends up in. Only pairs with a changed side are tried."""
        for done in range(MOST_ROUNDS):
            standing = np.flatnonzero(self.parents == np.arange(len(self.parents)))
            asking = standing[changed[standing]]
            search = nearest(unit(self.sums[asking]), unit(self.sums[standing]), CANDIDATES + 1)
            rows, columns, cosines = yield from between(1 - 0.5**done, 1 - 0.5 ** (done + 1), search)
            first, second = asking[rows], standing[columns]
            margins = np.where(first == second, -1, self._margin(cosines, first, second))
            surest = np.argsort(-margins, kind="stable")[: np.count_nonzero(margins > 0)]
            changed = np.zeros(len(changed), bool)
            for count, pair in enumerate(surest.tolist(), 1):
                if (grown := self._unite(self._root(first[pair]), self._root(second[pair]))) is not None:
                    changed[grown] = self.owners[grown] == ALONE
                if count % 20_000 == 0:
                    yield 1 - 0.5 ** (done + 1)
            if not changed.any():
                break
        while (self.parents != self.parents[self.parents]).any():
            self.parents = self.parents[self.parents]
        return self.parents

    def _margin(self, cosines: Floats, first: Ints | int, second: Ints | int) -> Floats:
        qualities = self.total_quality[first] / self.sizes[first], self.total_quality[second] / self.sizes[second]
        return self.scale.margin(cosines, (self.sightings[first], self.sightings[second]), qualities, self.album)

    def _sightings(self, which: slice | int) -> Floats:
        squared_means = np.vecdot(self.sums[which], self.sums[which]) / self.total_weight[which] ** 2
        return self.scale.independent(self.sizes[which], squared_means)

    def _root(self, cluster: int) -> int:
        while self.parents[cluster] != cluster:
            cluster = self.parents[cluster]
        return int(cluster)

    def _unite(self, one: int, other: int) -> int | None:
        """Join two clusters if they still belong together, and return the one that remains."""
        gone, kept = sorted((one, other), key=lambda cluster: (self.owners[cluster] != ALONE, self.sizes[cluster]))
        if gone == kept or self.owners[gone] != ALONE:
            return None
        objections = len(self.photos[gone] & self.photos[kept])
        if gone in self.refused:
            objections += self.refused[gone][int(self.owners[kept])]
        if outweighs(objections, min(self.sizes[gone], self.sizes[kept])):
            return None
        a, b = self.sums[gone], self.sums[kept]
        if self._margin(a @ b / np.sqrt((a @ a) * (b @ b)), gone, kept) <= 0:
            return None
        self.parents[gone] = kept
        if self.owners[kept] == ALONE:  # a look stays put, or one large piece would pull it away from the others
            for totals in (self.sums, self.sizes, self.total_quality, self.total_weight):
                totals[kept] += totals[gone]
            self.sightings[kept] = self._sightings(kept)
        self.photos[kept] |= self.photos[gone]
        if gone in self.refused:
            self.refused[kept] += self.refused.pop(gone)
        return kept
