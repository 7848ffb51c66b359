"""Grouping from nothing and adding to existing groups, which are one procedure."""

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.faces import ALONE, Faces, Rules, members_of
from facecore.grouping.joining import Clusters, weighted_sums
from facecore.grouping.looks import MOST_LOOKS, look_labels, weights_of, without_itself
from facecore.grouping.neighbours import nearest
from facecore.grouping.space import Scale
from facecore.grouping.spectral import graph_of, pieces
from facecore.work import Work, between

NEIGHBOURS = 15
CLEAR = 0.35  # the quality below which a face gets no links, so that it bridges nothing
LINK = 0.7  # spreads above the bar for joining
SECURE = 1.0  # likewise; a face that fits its group less well is placed a second time
FEW_PHOTOS = 5  # up to this many new photos move no face out of an existing group
BLOCK = 20_000


def group_faces(faces: Faces, rules: Rules, scale: Scale) -> Work[Ints]:
    """Each face's group (n,), or ALONE. Groups keep their numbers; new ones count down from ALONE - 1."""
    placed = (faces.groups != ALONE) & (faces.decided | ~faces.new)
    owned = placed & np.isin(faces.groups, [*rules.kept, *np.unique(faces.groups[faces.decided])])
    pinned = placed if len(np.unique(faces.photos[faces.new])) <= FEW_PHOTOS else owned
    owner_of_face = np.where(pinned, faces.groups, ALONE)

    labels = yield from between(0, 0.7, _first_clusters(faces, placed, owned, scale))
    labels = yield from between(0.7, 0.9, _joined(faces, labels, owner_of_face, faces.new, rules, scale))
    yield 0.9
    touched = np.isin(labels, labels[faces.new])
    labels = _by_look(faces, labels, np.where(touched & np.isin(labels, labels[owned]), labels, ALONE), scale)
    insecure = touched & ~pinned & (_fit(faces, labels, scale) < SECURE)
    leaving = insecure | _intruders(faces, labels, owner_of_face, rules, scale)
    changed = np.isin(labels, labels[leaving]) | (touched & owned)
    labels = _set_apart(labels, leaving)
    labels = yield from between(0.9, 1, _joined(faces, labels, owner_of_face, changed, rules, scale))
    labels = _set_apart(labels, _intruders(faces, labels, owner_of_face, rules, scale))
    return _numbered(labels, _owners(labels, owner_of_face), faces.groups, rules)


def _first_clusters(faces: Faces, placed: Bools, owned: Bools, scale: Scale) -> Work[Ints]:
    """Spectral pieces of the new faces, the existing groups look by look, and every other face by itself."""
    count = len(placed)
    clear = np.flatnonzero(faces.new & ~placed & (faces.quality >= CLEAR))
    vectors, quality, photos = faces.vectors[clear], faces.quality[clear], faces.photos[clear]
    first, second, cosines = yield from between(0, 0.85, nearest(vectors, vectors, NEIGHBOURS + 1))
    margins = scale.margin(cosines, (1, 1), (quality[first], quality[second]), count)
    linked = (margins > LINK) & (photos[first] != photos[second])
    labels = np.arange(count)
    if linked.any():
        graph = graph_of(first[linked], second[linked], cosines[linked], len(clear))
        labels[clear] = count + (yield from between(0.85, 1, pieces(graph)))
    labels[placed] = 2 * count + faces.groups[placed]
    return _by_look(faces, labels, np.where(owned, faces.groups, ALONE), scale)


def _by_look(faces: Faces, labels: Ints, people: Ints, scale: Scale) -> Ints:
    """The labels, with the faces of each of `people` (n,) divided into looks."""
    labels = labels * MOST_LOOKS
    for person, rows in members_of(people).items():
        if person != ALONE:
            labels[rows] += look_labels(faces.vectors[rows], faces.quality[rows], scale)
    return np.unique(labels, return_inverse=True)[1]


def _owners(labels: Ints, owner_of_face: Ints) -> Ints:
    owners = np.full(labels.max() + 1, ALONE)
    np.maximum.at(owners, labels, owner_of_face)
    return owners


def _joined(faces: Faces, labels: Ints, owner_of_face: Ints, changed: Bools, rules: Rules, scale: Scale) -> Work[Ints]:
    owners = _owners(labels, owner_of_face)
    roots = yield from Clusters(faces, labels, owners, rules, scale).join(np.bincount(labels, changed) > 0)
    return np.unique(roots[labels], return_inverse=True)[1]


def _set_apart(labels: Ints, leaving: Bools) -> Ints:
    return np.unique(np.where(leaving, len(labels) + np.arange(len(labels)), labels), return_inverse=True)[1]


def _fit(faces: Faces, labels: Ints, scale: Scale) -> Floats:
    """The margin (n,) by which each face would join the rest of its cluster."""
    sums, sizes = weighted_sums(faces, labels), np.bincount(labels)[labels]
    blocks = [slice(start, start + BLOCK) for start in range(0, len(labels), BLOCK)]
    products = np.concatenate([np.vecdot(faces.vectors[block], sums[labels[block]]) for block in blocks])
    cosines = without_itself(products, np.vecdot(sums, sums)[labels], weights_of(faces.quality))
    qualities = faces.quality, np.bincount(labels, faces.quality)[labels] / sizes
    return scale.margin(cosines, (1, np.maximum(sizes - 1, 1)), qualities, len(labels))


def _intruders(faces: Faces, labels: Ints, owner_of_face: Ints, rules: Rules, scale: Scale) -> Bools:
    """Faces that were refused for their group, or that fit it less well than another face of their photo."""
    owners, pinned = _owners(labels, owner_of_face)[labels], owner_of_face != ALONE
    groups = np.where(owners == ALONE, ALONE - 1 - labels, owners)
    order = np.lexsort((-_fit(faces, labels, scale), ~pinned, faces.photos, groups))
    intruding = np.zeros(len(labels), bool)
    intruding[order[1:]] = (np.diff(groups[order]) == 0) & (np.diff(faces.photos[order]) == 0)
    intruding[[face for face, group in rules.refusals if owners[face] == group]] = True
    return np.asarray(intruding & ~pinned)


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
