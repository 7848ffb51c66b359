"""Grouping from nothing and adding to existing groups, which are one procedure."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.calibration import Calibration, calibrate
from facecore.grouping.corrections import follow_corrections
from facecore.grouping.faces import ALONE, Faces, Rules, members_of, moments
from facecore.grouping.joining import Clusters
from facecore.grouping.neighbours import nearest
from facecore.grouping.prototypes import MOST_PROTOTYPES, prototype_labels
from facecore.grouping.scorer import PairScorer
from facecore.grouping.space import Photographed, fit_space
from facecore.grouping.spectral import graph_of, pieces
from facecore.grouping.summaries import Summaries
from facecore.work import Work, between, finish

NEIGHBOURS = 15
CLEAR = 0.35  # the quality below which a face gets no links, so that it bridges nothing
LINK = 6.0  # the log odds above which two faces are linked in the graph
SECURE = 4.0  # a face with lower log odds of belonging to its cluster is placed a second time
FEW_PHOTOS = 5  # up to this many new photos move no face out of an existing group, unless they bring a name


def group_faces(faces: Faces, rules: Rules, scorer: PairScorer) -> Work[Ints]:
    """Each face's group (n,), or ALONE. Groups keep their numbers; new ones count down from ALONE - 1."""
    placed = (faces.groups != ALONE) & (faces.decided | ~faces.new)
    owned = placed & np.isin(faces.groups, [*rules.kept, *np.unique(faces.groups[faces.decided])])
    is_minor = len(np.unique(faces.photos[faces.new])) <= FEW_PHOTOS and not faces.decided[faces.new].any()
    pinned = placed if is_minor else owned
    each = Summaries.of_faces(faces.embeddings, faces.traits)
    album = _Album(faces, each, np.where(pinned, faces.groups, ALONE), rules, scorer)

    labels = yield from between(0, 0.7, album.first_clusters(placed))
    labels = album.by_prototype(labels, np.where(owned, faces.groups, ALONE))
    labels = yield from between(0.7, 0.9, album.joined(labels, faces.new))
    yield 0.9
    touched = np.isin(labels, labels[faces.new])
    labels = album.by_prototype(labels, np.where(touched & np.isin(labels, labels[owned]), labels, ALONE))
    fit = album.fit(labels)
    leaving = (touched & ~pinned & (fit < SECURE)) | album.intruders(labels, fit)
    changed = np.isin(labels, labels[leaving]) | (touched & owned)
    labels = yield from between(0.9, 1, album.joined(_set_apart(labels, leaving), changed))
    labels = _set_apart(labels, album.intruders(labels, album.fit(labels)))
    groups = _numbered(labels, album.owners(labels), faces.groups, rules)
    return follow_corrections(faces, each, groups, rules, scorer)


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
    groups[groups != ALONE] = np.unique(groups[groups != ALONE], return_inverse=True)[1]
    return groups


@dataclass(frozen=True)
class _Album:
    """The steps of grouping. Their `labels` (n,) number the faces' clusters from 0, without gaps."""

    faces: Faces
    each: Summaries  # of each face by itself
    pinned_to: Ints  # (n,): the group that a face has to stay in, or ALONE
    rules: Rules
    scorer: PairScorer

    def first_clusters(self, placed: Bools) -> Work[Ints]:
        """Spectral pieces of the new faces, the existing groups, and every other face by itself."""
        faces, count = self.faces, len(placed)
        clear = np.flatnonzero(faces.new & ~placed & (faces.traits["quality"] >= CLEAR))
        embeddings = faces.embeddings[clear]
        first, second, cosines = yield from between(0, 0.85, nearest(embeddings, embeddings, NEIGHBOURS + 1))
        odds = self.scorer.between(self.each, clear[first], self.each, clear[second], cosines)
        linked = (odds > LINK) & (faces.photos[clear[first]] != faces.photos[clear[second]])
        labels = np.arange(count)
        if linked.any():
            graph = graph_of(first[linked], second[linked], cosines[linked], len(clear))
            labels[clear] = count + (yield from between(0.85, 1, pieces(graph)))
        labels[placed] = 2 * count + faces.groups[placed]
        return labels

    def by_prototype(self, labels: Ints, people: Ints) -> Ints:
        """The labels, with the faces of each of `people` (n,) divided among their prototypes."""
        labels = labels * MOST_PROTOTYPES
        for person, rows in members_of(people).items():
            if person != ALONE:
                labels[rows] += prototype_labels(self.each.centres[rows], self.each.lengths[rows], self.scorer.alike)
        return np.unique(labels, return_inverse=True)[1]

    def owners(self, labels: Ints) -> Ints:
        owners = np.full(labels.max() + 1, ALONE)
        np.maximum.at(owners, labels, self.pinned_to)
        return owners

    def joined(self, labels: Ints, changed: Bools) -> Work[Ints]:
        clusters = Clusters(self.faces, self.each, labels, self.owners(labels), self.rules, self.scorer)
        roots = yield from clusters.join(np.bincount(labels, changed) > 0)
        return np.unique(roots[labels], return_inverse=True)[1]

    def fit(self, labels: Ints) -> Floats:
        """The log odds (n,) that each face belongs with the rest of its cluster."""
        return self.scorer.with_the_rest(self.each, self.each.pooled(labels), labels)

    def intruders(self, labels: Ints, fit: Floats) -> Bools:
        """Faces that cannot be in their group: refused, older than its person, or beside a face that fits it better."""
        owners, pinned = self.owners(labels)[labels], self.pinned_to != ALONE
        rows, seen_at = moments(self.faces.photos, self.faces.spans)
        groups = np.where(owners == ALONE, ALONE - 1 - labels, owners)[rows]
        order = np.lexsort((-fit[rows], ~pinned[rows], seen_at, groups))
        intruding = np.zeros(len(labels), bool)
        intruding[rows[order[1:]][(np.diff(groups[order]) == 0) & (np.diff(seen_at[order]) == 0)]] = True
        intruding[[face for face, group in self.rules.refusals if owners[face] == group]] = True
        for group in self.rules.births:
            early = self.rules.before_birth(group)
            intruding[early[owners[early] == group]] = True
        return np.asarray(intruding & ~pinned)


def _set_apart(labels: Ints, leaving: Bools) -> Ints:
    return np.unique(np.where(leaving, len(labels) + np.arange(len(labels)), labels), return_inverse=True)[1]


def _numbered(labels: Ints, owners: Ints, before: Ints, rules: Rules) -> Ints:
    """Give each cluster its owner's number, or else that of the old group which it has most faces of."""
    sizes = np.bincount(labels)
    numbers = np.where(owners != ALONE, owners, np.where(sizes > 1, ALONE - 1 - np.arange(len(sizes)), ALONE))
    taken = {*owners.tolist(), *rules.kept}
    heirs = (before != ALONE) & (numbers[labels] < ALONE)
    pairs, shared = np.unique(np.column_stack([before[heirs], labels[heirs]]), axis=0, return_counts=True)
    for old, cluster in pairs[np.argsort(-shared, kind="stable")].tolist():
        if old not in taken and numbers[cluster] < ALONE:
            numbers[cluster] = old
            taken.add(old)
    return np.asarray(numbers[labels])
