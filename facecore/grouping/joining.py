"""Joining clusters that are probably one person, surest pair first, unless a photo or the user says otherwise."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping import tuning
from facecore.grouping.company import Company
from facecore.grouping.faces import ALONE, Rules, best_of, outweighs, pair_keys, renumbered
from facecore.grouping.neighbours import nearest
from facecore.grouping.scorer import PairScorer
from facecore.grouping.summaries import Summaries
from facecore.work import Work, between

CANDIDATES = 8
HOPELESS = -5.0  # log odds by looks, which no company makes up for
# Margins. The pairs above one are joined before the next is tried, and each row begins with a search for neighbours.
BANDS = ((5, 4, 3.5, 3, 2.5, 2, 1.5), (1.5, 1, 1, 0.6, 0.6, 0.3, 0.3), (0,) * 12)


@dataclass(frozen=True)
class Album:
    """What stays the same while faces are grouped."""

    each: Summaries  # of each face by itself
    rules: Rules
    company: Company
    scorer: PairScorer


class Clusters:
    """The faces in k clusters. One that has a kept group as its owner is a prototype of that group."""

    def __init__(self, album: Album, labels: Ints, owners: Ints, summaries: Summaries | None = None) -> None:
        """`labels` (n,) number the clusters from 0, without gaps. `owners` (n,) are the faces' kept groups."""
        self.album, self.labels, self.summaries = album, labels, summaries or album.each.pooled(labels)
        self.owners = np.full(len(self.summaries), ALONE)
        np.maximum.at(self.owners, labels, owners)
        self.owned = self.owners != ALONE
        self.people = renumbered(np.where(self.owned, -1 - self.owners, np.arange(len(self.owners))))

    def near(self, asking: Bools) -> Work[tuple[Ints, Ints]]:
        """Pairs of some clusters and those that look most like them."""
        known, rows = self.summaries.centres, np.flatnonzero(asking)
        # Given one array for both, the search sorts it into cells only once.
        first, second, cosines = yield from nearest(known if asking.all() else known[rows], known, CANDIDATES + 1)
        odds = self.album.scorer.between(self.summaries, rows[first], self.summaries, second, cosines)
        return rows[first[odds > HOPELESS]], second[odds > HOPELESS]

    def open_pairs(self, first: Ints, second: Ints) -> tuple[Ints, Ints]:
        """Each pair that could be joined, once. The one that would be taken in comes first."""
        rank = np.argsort(np.lexsort((self.summaries.sizes, self.owned)))
        small, large = np.where(rank[first] < rank[second], (first, second), (second, first))
        keys = np.unique(pair_keys(small, large)[(small != large) & ~self.owned[small]])
        return keys >> 32, keys & 0xFFFFFFFF

    def margins(self, small: Ints, large: Ints) -> Floats:
        """By how much the log odds of pairs clear the bar; -inf where the two cannot be one person."""
        album, people, sizes = self.album, self.people[self.labels], self.summaries.sizes
        company = album.company.evidence(self.labels, small, people, self.people[large])
        odds = album.scorer.between(self.summaries, small, self.summaries, large, company=company)
        shared = album.company.shared(people, self.people[small], self.people[large])
        objections = shared + album.rules.objections(self.labels, small, self.owners[large])
        # A few objections are more likely strays, which leave when the faces are placed.
        is_objected = outweighs(objections, sizes[small])
        is_collage = (objections == shared) & (shared * tuning.PHOTOS_PER_COLLAGE <= sizes[large])
        odds -= np.where(is_objected & ~is_collage, np.inf, tuning.TWICE * np.log2(1 + objections))
        # A wrong join misplaces all the faces of the smaller side.
        return np.asarray(odds - tuning.JOIN - tuning.JOIN_PER_SIZE * np.log(np.minimum(sizes[small], 10)))

    def parents(self, small: Ints, large: Ints, margins: Floats) -> Ints:
        """The cluster (k,) that each goes to, when as many of these pairs are joined as do not upset each other."""
        sizes, company, parents = self.summaries.sizes, self.album.company, np.arange(len(self.owners))
        best = best_of(np.append(small, large), np.tile(margins, 2))
        moves = best[best < len(small)]
        moves = moves[~np.isin(large[moves], small[moves])]
        moves = moves[np.lexsort((-margins[moves], large[moves]))]
        # A cluster that has grown by half is scored again before it takes in more.
        before = np.cumsum(sizes[small[moves]]) - sizes[small[moves]]
        moves = moves[2 * (before - before[np.searchsorted(large[moves], large[moves])]) < sizes[large[moves]]]
        parents[small[moves]], scores = large[moves], np.zeros(len(sizes))
        scores[small[moves]] = margins[moves]
        # Of those that share a photo, only the surest goes to one person.
        moving = np.isin(self.labels[company.rows], small[moves], kind="table")
        movers = self.labels[company.rows[moving]]
        places = renumbered(pair_keys(self.people[parents[movers]], company.moments[moving]))
        waiting = movers[movers != movers[best_of(places, scores[movers])][places]]
        parents[waiting] = waiting
        return parents


def joined(clusters: Clusters, unsettled: Bools) -> Work[Clusters]:
    """The clusters after all joins that pay. Only pairs with one of the `unsettled` (n,) faces are tried."""
    small: Ints = np.empty(0, np.intp)
    large = small
    changed = np.bincount(clusters.labels, unsettled) > 0
    for done, bands in enumerate(BANDS):
        start, end = 1 - 0.3**done, 1 - 0.3 ** (done + 1)
        first, second = yield from between(start, end, clusters.near(changed))
        small, large = clusters.open_pairs(np.append(small, first), np.append(large, second))
        margins, changed = clusters.margins(small, large), np.zeros_like(changed)
        for least in bands:
            if (above := margins > least).any():
                parents = clusters.parents(small[above], large[above], margins[above])
                labels = renumbered(parents)
                changed = (np.bincount(labels, changed) > 0) | (np.bincount(labels) > 1)
                owners, summaries = clusters.owners[clusters.labels], clusters.summaries.pooled(labels)
                clusters = Clusters(clusters.album, labels[clusters.labels], owners, summaries)
                small, large = clusters.open_pairs(labels[small], labels[large])
                margins = clusters.margins(small, large)
                yield end
    return clusters
