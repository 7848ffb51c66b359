"""Grouping from nothing and adding to existing groups, which are one procedure.

All that the user has not dealt with is worked out anew, so the order in which the faces came does not matter.
"""

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping import tuning
from facecore.grouping.calibration import Calibration, calibrate
from facecore.grouping.company import Company
from facecore.grouping.faces import ALONE, Faces, Rules, members_of, renumbered
from facecore.grouping.joining import Album, Clusters, joined
from facecore.grouping.neighbours import nearest
from facecore.grouping.placing import placed
from facecore.grouping.prototypes import MOST_PROTOTYPES, prototype_labels
from facecore.grouping.scorer import PairScorer
from facecore.grouping.space import Photographed, fit_space
from facecore.grouping.spectral import graph_of, pieces
from facecore.grouping.summaries import Summaries
from facecore.work import Work, between, finish

NEIGHBOURS = 15
ROUNDS = (0.6, 0.8, 0.9), (0.9, 0.95, 1)  # of joining and placing, by their shares of the time


def group_faces(faces: Faces, rules: Rules, scorer: PairScorer) -> Work[Ints]:
    """Each face's group (n,), or ALONE. Groups keep their numbers; new ones count down from ALONE - 1."""
    each = Summaries.of_faces(faces.embeddings, faces.traits)
    pinned_to = np.where(_is_pinned(faces, each, rules, scorer), faces.groups, ALONE)
    album = Album(each, rules, Company(faces.embeddings, faces.photos, faces.spans, scorer.stretch), scorer)
    labels = yield from between(0, 0.6, _spectral_pieces(album, faces, pinned_to == ALONE))
    owners, is_free = pinned_to, pinned_to == ALONE
    unsettled = is_free
    for start, middle, end in ROUNDS:
        clusters = yield from between(start, middle, joined(_by_prototype(album, labels, owners), unsettled))
        unsettled = np.isin(clusters.labels, clusters.labels[unsettled]) | clusters.owned[clusters.labels]
        labels = yield from between(middle, end, placed(clusters, is_free & unsettled))
        owners = np.append(clusters.owners, np.full(len(labels), ALONE))[labels]
        # The next round is for the faces that have moved, and for the groups that have gained faces.
        was_alone, is_alone = clusters.summaries.sizes[clusters.labels] == 1, labels >= len(clusters.owners)
        moved = (labels != clusters.labels) & ~(was_alone & is_alone)
        unsettled = np.isin(labels, labels[moved]) | np.isin(owners, owners[is_free & (owners != ALONE)])
    return _numbered(Clusters(album, renumbered(labels), owners), faces.groups)


def cluster(embeddings: Floats, quality: Floats, photos: Ints, calibration: Calibration | None = None) -> Ints:
    """Group undated faces from nothing: a number (n,) from 0 for each person, or ALONE.

    Without a calibration, one is estimated from the embeddings (n, d) of the faces that share `photos` (n,).
    """
    count, described = len(quality), Photographed.undated(embeddings, quality)
    if not count:
        return np.empty(0, np.intp)
    space = fit_space(calibration or calibrate(embeddings, photos), embeddings, described.dates, np.full(count, ALONE))
    faces = Faces(*space.project(described), photos, np.full(count, ALONE), np.ones(count, bool), np.zeros(count, bool))
    groups = finish(group_faces(faces, Rules(), space.scorer(count)))
    groups[groups != ALONE] = renumbered(groups[groups != ALONE])
    return groups


def _is_pinned(faces: Faces, each: Summaries, rules: Rules, scorer: PairScorer) -> Bools:
    """The user's decisions, and the guesses in kept groups, unless a new decision bears on them.

    One does if a guess looks more like a face that was just refused, or like a person who was just given one, than like
    its own person's confirmed faces.
    """
    kept = np.isin(faces.groups, [*rules.kept, *np.unique(faces.groups[faces.decided])]) & (faces.groups != ALONE)
    pinned = kept & (faces.decided | ~faces.new)
    guesses = np.flatnonzero(pinned & ~faces.decided)

    def likeness(examples: Ints, *, own_group: bool) -> Floats:
        """Each guess's cosine with the nearest of the examples that are in its group, or that are not."""
        rows, columns, cosines = finish(nearest(each.centres[guesses], each.centres[examples], NEIGHBOURS))
        counts = (faces.groups[guesses[rows]] == faces.groups[examples[columns]]) == own_group
        best = np.zeros(len(guesses))
        np.maximum.at(best, rows[counts], cosines[counts])
        return best

    is_refused = np.isin(np.arange(len(kept)), [face for face, _ in rules.refusals])
    is_corrected = (faces.new & is_refused) | np.isin(faces.groups, faces.groups[faces.new & faces.decided])
    if len(witnesses := np.flatnonzero(is_corrected)):
        rival, own = likeness(witnesses, own_group=False), likeness(np.flatnonzero(faces.decided), own_group=True)
        pinned[guesses[rival > np.maximum(own + tuning.RECONSIDER, scorer.alike)]] = False
    pinned |= kept & ~np.isin(faces.groups, faces.groups[pinned])  # or nothing would be left of the group
    guesses = np.flatnonzero(pinned & ~faces.decided)
    pinned[guesses[rules.objections(np.arange(len(kept)), guesses, faces.groups[guesses]) > 0]] = False
    return np.asarray(pinned)


def _spectral_pieces(album: Album, faces: Faces, is_free: Bools) -> Work[Ints]:
    """A label (n,) for each face: its spectral piece, in a graph of the free faces that are nearly certainly alike."""
    free, labels = np.flatnonzero(is_free), np.arange(len(faces.photos))
    embeddings = faces.embeddings if len(free) == len(labels) else faces.embeddings[free]
    first, second, cosines = yield from between(0, 0.85, nearest(embeddings, embeddings, NEIGHBOURS + 1))
    odds = album.scorer.between(album.each, free[first], album.each, free[second], cosines)
    linked = (odds > tuning.LINK) & (faces.photos[free[first]] != faces.photos[free[second]])
    if linked.any():
        graph = graph_of(first[linked], second[linked], cosines[linked], len(free))
        labels[free] = len(labels) + (yield from between(0.85, 1, pieces(graph, faces.photos[free])))
    return labels


def _by_prototype(album: Album, labels: Ints, owners: Ints) -> Clusters:
    """The clusters, with the faces of each of `owners` (n,) divided among its prototypes."""
    each, labels = album.each, labels * MOST_PROTOTYPES
    for owner, rows in members_of(owners).items():
        if owner != ALONE:
            own = prototype_labels(each.centres[rows], each.lengths[rows], album.scorer.alike)
            labels[rows] = labels[rows[0]] + own
    return Clusters(album, renumbered(labels), owners)


def _numbered(clusters: Clusters, before: Ints) -> Ints:
    """Give each cluster its owner's number, or else that of the old group which it has most faces of."""
    labels, owners, sizes = clusters.labels, clusters.owners, clusters.summaries.sizes
    numbers = np.where(clusters.owned, owners, np.where(sizes > 1, ALONE - 1 - np.arange(len(sizes)), ALONE))
    taken = {*owners.tolist(), *clusters.album.rules.kept}
    was_single = (before != ALONE) & (np.bincount(before + 1)[before + 1] == 1)
    heirs = ((before != ALONE) & (numbers[labels] < ALONE)) | (was_single & (numbers[labels] == ALONE))
    pairs, shared = np.unique(np.column_stack([before[heirs], labels[heirs]]), axis=0, return_counts=True)
    for old, cluster in pairs[np.argsort(-shared, kind="stable")].tolist():
        if old not in taken and numbers[cluster] <= ALONE:
            numbers[cluster] = old
            taken.add(old)
    return np.asarray(numbers[labels])
