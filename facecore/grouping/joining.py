"""Joining clusters that are probably one person, surest pair first, unless a photo or the user says otherwise."""

from collections import Counter, defaultdict

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.faces import ALONE, Faces, Rules, moments, outweighs
from facecore.grouping.neighbours import nearest
from facecore.grouping.scorer import PairScorer
from facecore.grouping.summaries import Summaries
from facecore.work import Work, between

CANDIDATES = 8
SEARCHES = 3
BANDS = (3, 2, 1.5, 1, 0.6, 0.3, 0)  # margins; the pairs of one band are joined before those of the next
MANY_FACES = 10


def bar(sizes: Ints | int) -> Floats:
    """The log odds above which a join pays, by the smaller side's size: a wrong one misplaces all its faces."""
    return np.asarray(np.log(np.minimum(sizes, MANY_FACES)))


class Clusters:
    """A union-find over clusters of faces. A cluster with an owner is one prototype of a kept group."""

    def __init__(
        self, faces: Faces, each: Summaries, labels: Ints, owners: Ints, rules: Rules, scorer: PairScorer
    ) -> None:
        """`each` summarises each face; `labels` (n,) number the clusters from 0; `owners` (k,) are groups or ALONE."""
        self.scorer, self.owners, self.summaries = scorer, owners, each.pooled(labels)
        self.parents = np.arange(len(owners))
        of_owner: dict[int, set[int]] = defaultdict(set)  # the prototypes of one group share one set
        self.moments = [set() if owner == ALONE else of_owner[owner] for owner in owners.tolist()]
        rows, seen_at = moments(faces.photos, faces.spans)
        for label, moment in zip(labels[rows].tolist(), seen_at.tolist(), strict=True):
            self.moments[label].add(moment)
        self.refused: dict[int, Counter[int]] = defaultdict(Counter)
        for face, group in rules.refusals:
            self.refused[int(labels[face])][group] += 1
        for group in rules.births:
            for label, count in Counter(labels[rules.before_birth(group)].tolist()).items():
                self.refused[label][group] += count

    def join(self, changed: Bools) -> Work[Ints]:
        """The cluster (k,) that each ends up in. Only pairs with a changed side are tried."""
        for done in range(SEARCHES):
            standing = np.flatnonzero(self.parents == np.arange(len(self.parents)))
            asking = standing[changed[standing]]
            start, end = 1 - 0.3**done, 1 - 0.3 ** (done + 1)
            rows, columns, cosines = yield from between(start, end, self._nearest(asking, standing))
            first, second = asking[rows], standing[columns]
            margins, changed = self._margins(first, second, cosines), np.zeros(len(changed), bool)
            for least in BANDS:
                while len(touched := self._join_pairs(first, second, margins, least)):
                    changed[touched] = self.owners[touched] == ALONE
                    stale = np.isin(first, touched, kind="table") | np.isin(second, touched, kind="table")
                    first, second = self.parents[first], self.parents[second]
                    margins[stale] = self._margins(first[stale], second[stale])
                    open_pairs = margins > -np.inf
                    first, second, margins = first[open_pairs], second[open_pairs], margins[open_pairs]
                    yield end
        return self.parents

    def _nearest(self, asking: Ints, standing: Ints) -> Work[tuple[Ints, Ints, Floats]]:
        known = self.summaries.centres[standing]
        # Given one array for both, the search sorts it into cells only once.
        return nearest(known if len(asking) == len(standing) else self.summaries.centres[asking], known, CANDIDATES + 1)

    def _margins(self, first: Ints, second: Ints, cosines: Floats | None = None) -> Floats:
        """By how much the log odds of pairs clear the bar; -inf where the two cannot be joined."""
        odds, sizes = self.scorer.between(self.summaries, first, self.summaries, second, cosines), self.summaries.sizes
        settled = (first == second) | ((self.owners[first] != ALONE) & (self.owners[second] != ALONE))
        return np.where(settled, -np.inf, odds - bar(np.minimum(sizes[first], sizes[second])))

    def _join_pairs(self, first: Ints, second: Ints, margins: Floats, least: float) -> Ints:
        """Join the pairs above a margin whose scores still hold when their turn comes. Returns the clusters in them."""
        above = np.flatnonzero(margins > least)
        above = above[np.argsort(-margins[above], kind="stable")]
        a, b, sizes, owned = first[above], second[above], self.summaries.sizes, self.owners != ALONE
        swap = (owned[a] > owned[b]) | ((owned[a] == owned[b]) & (sizes[a] > sizes[b]))
        moves: dict[int, int] = {}
        gained: Counter[int] = Counter()
        waiting: set[int] = set()  # clusters whose best pair has to be scored again first
        for pair, gone, kept in zip(
            above.tolist(), np.where(swap, b, a).tolist(), np.where(swap, a, b).tolist(), strict=True
        ):
            if gone in moves or gone in gained or gone in waiting:
                continue
            if kept in moves or (not owned[kept] and gained[kept] * 2 >= sizes[kept]):
                waiting.add(gone)
            elif self._objected_to(gone, kept, min(sizes[gone], sizes[kept])):
                margins[pair] = -np.inf
            else:
                moves[gone] = kept
                gained[kept] += sizes[gone]
                self.moments[kept] |= self.moments[gone]
                if gone in self.refused:
                    self.refused[kept] += self.refused.pop(gone)
        gone, kept = (np.fromiter(side, np.intp, len(moves)) for side in (moves, moves.values()))
        self.parents[gone] = kept
        self.parents = self.parents[self.parents]
        # A prototype stays put, or one large cluster would pull it away from the faces that it stands for.
        self._pool(np.union1d(gone[~owned[kept]], kept[~owned[kept]]))
        return np.union1d(gone, kept)

    def _objected_to(self, gone: int, kept: int, smaller_size: int) -> bool:
        refusals = self.refused[gone][int(self.owners[kept])] if gone in self.refused else 0
        return outweighs(len(self.moments[gone] & self.moments[kept]) + refusals, smaller_size)

    def _pool(self, clusters: Ints) -> None:
        roots, labels = np.unique(self.parents[clusters], return_inverse=True)
        pooled, own = self.summaries[clusters].pooled(labels), self.summaries
        own.centres[roots], own.lengths[roots], own.totals[roots] = pooled.centres, pooled.lengths, pooled.totals
