"""Choosing between people for each face, together with the other faces of its photo. One in doubt is left alone."""

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping import tuning
from facecore.grouping.faces import best_of, pair_keys, renumbered
from facecore.grouping.joining import Clusters
from facecore.grouping.neighbours import nearest, paired_cosines
from facecore.work import Work

NEAR_CLUSTERS = 8
MESSAGES = 8  # rounds of belief propagation
MOST_DISSOLVED = 8  # faces
CERTAIN = 1e12  # odds


def options(clusters: Clusters, free: Bools) -> Work[tuple[Ints, Ints, Floats]]:
    """Pairs of a `free` (n,) face and a cluster that it may belong to, with their cosines."""
    from scipy.sparse import csr_array

    album, centres = clusters.album, clusters.summaries.centres
    groups = np.flatnonzero(clusters.owned | (clusters.summaries.sizes > 1))
    asking = np.unique(clusters.labels[free])
    # The clusters near a face's own are far fewer to search for than those near each face.
    first, second, _ = yield from nearest(centres[asking], centres[groups], NEAR_CLUSTERS)
    near = csr_array((np.ones(len(first), bool), (asking[first], groups[second])), (len(centres),) * 2)
    rows, targets = near[clusters.labels[free]].nonzero()
    rows = np.flatnonzero(free)[rows]
    cosines = paired_cosines(album.each.centres, rows, centres, targets)
    plausible = cosines > album.scorer.alike / 2
    return rows[plausible], targets[plausible], cosines[plausible]


def placed(clusters: Clusters, free: Bools) -> Work[Ints]:
    """Each face's cluster (n,), once the `free` (n,) ones have chosen. One that is left alone gets a new number."""
    album, labels, people = clusters.album, clusters.labels, clusters.people[clusters.labels]
    (rows, targets, cosines), faces = (yield from options(clusters, free)), np.arange(len(labels))
    wanted, inside = clusters.people[targets], labels[rows] == targets
    company = album.company.evidence(faces, rows, people, wanted, people[rows] == wanted)
    odds = album.scorer.between(album.each, rows, clusters.summaries, targets, cosines, inside=inside, company=company)
    best = best_of(pair_keys(rows, wanted), odds)  # of a person's prototypes
    rows, targets, cosines, odds = rows[best], targets[best], cosines[best], odds[best].astype(float)
    face, is_own = renumbered(rows), people[rows] == clusters.people[targets]

    is_poor = odds < odds[best_of(rows, odds)][face] - tuning.POOR_SECOND
    odds[album.rules.objections(faces, rows, clusters.owners[targets]) > 0] = -np.inf
    weights = _beside_others(clusters, free, rows, clusters.people[targets], np.exp(odds).clip(max=CERTAIN / 1e3))
    # A face has the benefit of the doubt where it is, unless another in its photo has a claim there too.
    margins = weights / np.exp(np.where(is_own & (weights > 0.9 * np.exp(odds)), tuning.STAY, tuning.JOIN))
    best = best_of(rows, margins)
    rivals = weights * _are_different(clusters, targets, targets[best][face])
    rivals *= np.exp(album.scorer.handicap(cosines, cosines[best][face]))
    is_clear = weights[best] >= np.exp(tuning.LEAD) * np.bincount(face, rivals)
    best = best[is_clear & (margins[best] > 1) & ~is_poor[best]]
    result = np.where(free, len(clusters.owners) + faces, labels)
    result[rows[best]] = targets[best]
    # Twins' groups would dissolve into lone faces, which are more work than two groups that are somewhat mixed.
    sizes, left = clusters.summaries.sizes, np.bincount(labels, result >= len(clusters.owners))
    return np.where((~clusters.owned & (left > np.maximum(sizes / 2, MOST_DISSOLVED)))[labels], labels, result)


def _beside_others(clusters: Clusters, free: Bools, rows: Ints, people: Ints, odds: Floats) -> Floats:
    """The odds (m,) that faces are people, lowered as far as another face in view has a claim to that person.

    This is belief propagation for an assignment (Williams and Lau, 2014).
    """
    from scipy.sparse import csr_array

    company, pinned = clusters.album.company, np.flatnonzero(~free)
    seen = csr_array((np.ones(len(company.rows)), (company.rows, company.moments)))
    claims, moments = seen[np.append(rows, pinned)].nonzero()
    seats = renumbered(pair_keys(np.append(people, clusters.people[clusters.labels[pinned]])[claims], moments))
    # A video has no collages, and lookalikes in it are seen too briefly to be told apart by their faces.
    least, weights = np.where(company.filmed[rows], 0, np.exp(-tuning.TWICE)), odds
    for _ in range(MESSAGES):
        elsewhere = (np.bincount(rows, weights)[rows] - weights).clip(0)
        strengths = np.append(odds / (1 + elsewhere), np.full(len(pinned), CERTAIN))[claims]
        others = np.zeros(len(rows) + len(pinned))
        np.maximum.at(others, claims, np.bincount(seats, strengths)[seats] - strengths)
        weights = odds * np.maximum(1 / (1 + others[: len(rows)]), least)
    return weights


def _are_different(clusters: Clusters, first: Ints, second: Ints) -> Bools:
    """Whether two clusters are known to be two people. If not, a face that fits both may show that they are one."""
    keys, pairs = np.unique(pair_keys(clusters.people[first], clusters.people[second]), return_inverse=True)
    shared = clusters.album.company.shared(clusters.people[clusters.labels], keys >> 32, keys & 0xFFFFFFFF)[pairs]
    return np.asarray((first != second) & ((shared > 0) | (clusters.owned[first] & clusters.owned[second])))
