from dataclasses import replace

import numpy as np
import pytest

from facecore.arrays import unit
from facecore.grouping import neighbours
from facecore.grouping.faces import ALONE, Faces, Rules
from facecore.grouping.looks import looks_of, proposed_split, typicality
from facecore.grouping.neighbours import nearest
from facecore.grouping.regroup import group_faces
from facecore.grouping.space import SFACE, SFACE_MEAN
from facecore.grouping.spectral import graph_of, pieces
from facecore.metrics import grouping_scores
from facecore.work import finish


def album(sizes, noise=0.7, seed=0):
    """Vectors of people with these numbers of faces, and who each is."""
    random, people = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    return unit(random.normal(size=(len(sizes), 128))[people] + noise * random.normal(size=(len(people), 128))), people


def unseen(vectors, photos=None, quality=0.8):
    count = len(vectors)
    photos = np.arange(count) if photos is None else np.asarray(photos)
    return Faces(
        vectors, quality * np.ones(count), photos, np.full(count, ALONE), np.ones(count, bool), np.zeros(count, bool)
    )


def grouped(faces, rules=None):
    groups = finish(group_faces(faces, rules or Rules(), SFACE))
    return np.where(groups < ALONE, max(faces.groups.max(), 0) - groups, groups)


def added_to(groups, vectors, **columns):
    """The first faces are in `groups`, and the rest are new."""
    before = np.pad(groups, (0, len(vectors) - len(groups)), constant_values=ALONE)
    return replace(unseen(vectors), groups=before, new=np.arange(len(vectors)) >= len(groups), **columns)


@pytest.mark.parametrize("sizes", [[1], [2], [300], [150, 150], [40] * 10, [1] * 200, [200, 30, 8, 3, 2] + [1] * 50])
def test_people_are_found_however_many_there_are(sizes):
    vectors, people = album(sizes)
    raw = unit(vectors + np.load(SFACE_MEAN))
    groups = grouped(unseen(SFACE.fit(raw, np.full(len(raw), -1))(raw)))
    assert grouping_scores(people, groups).fixes == 0
    assert (groups == ALONE).sum() == sizes.count(1)


def test_a_graph_is_cut_at_its_weak_links_only():
    clique = np.arange(60) // 10
    first, second = np.nonzero((clique[:, None] == clique) & ~np.eye(60, dtype=bool))
    bridges = np.arange(9, 59, 10)
    graph = graph_of(np.append(first, bridges), np.append(second, bridges + 1), np.ones(len(first) + 5), 61)
    assert grouping_scores(np.append(clique, 6), finish(pieces(graph))).fixes == 0


@pytest.mark.parametrize("quality", [0.1, 0.9])
def test_faces_that_resemble_two_people_do_not_bridge_them(quality):
    vectors, people = album([20, 20])
    blends = unit(vectors[:2] + vectors[-2:] + vectors.mean(axis=0))
    groups = grouped(unseen(np.vstack([vectors, blends]), quality=np.append(np.full(40, 0.8), [quality] * 2)))
    assert grouping_scores(people, groups[:40]).fixes == 0


def test_two_bursts_join_as_readily_as_two_single_photos():
    (first, other), noise = album([1, 1])[0], 0.02 * np.random.default_rng(1).normal(size=(8, 128))
    other = unit(other - (other @ first) * first)
    bursts = unit(np.repeat([first, 0.48 * first + np.sqrt(1 - 0.48**2) * other], 4, axis=0) + noise)
    assert len(set(grouped(unseen(bursts)))) == 1


def test_twins_in_the_same_photos_are_never_one_person():
    groups = grouped(unseen(album([20])[0], photos=np.arange(20) // 2))
    assert (groups[::2] != groups[1::2]).all()
    assert len(set(groups)) == 2


def test_a_mirror_costs_one_face_and_not_the_group():
    groups = grouped(unseen(album([20])[0], photos=[0, *range(19)]))
    assert (groups[:2] == ALONE).sum() == 1
    assert len(set(groups[2:])) == 1


@pytest.mark.parametrize("batches", [10, 60])
def test_batches_end_where_one_go_does(batches):
    vectors, people = album([60, 30, 12, 6, 3, 2] * 3 + [1] * 60, noise=0.9)
    order, groups = np.random.default_rng(0).permutation(len(people)), np.empty(0, int)
    for end in np.linspace(0, len(people), batches + 1, dtype=int)[1:]:
        groups = grouped(added_to(groups, vectors[order[:end]]))
    at_once = grouping_scores(people, grouped(unseen(vectors))).fixes
    assert grouping_scores(people[order], groups).fixes <= at_once + 2


def test_one_new_photo_moves_nobody_even_where_the_groups_are_wrong():
    vectors, _ = album([21])
    before = np.repeat([5, 9], 10)
    after = grouped(added_to(before, vectors))
    assert (after[:20] == before).all()
    assert after[20] in (5, 9)


def test_more_photos_mend_unnamed_groups_but_not_those_the_user_kept():
    vectors, _ = album([40])
    before = np.repeat([5, 9], [12, 8])
    assert set(grouped(added_to(before, vectors))) == {5}
    assert set(grouped(added_to(before, vectors), Rules(kept=frozenset({9})))) == {9}
    assert (grouped(added_to(before, vectors), Rules(kept=frozenset({5, 9})))[:20] == before).all()


def test_a_refused_face_stays_out_while_its_companions_join():
    groups = grouped(added_to(np.full(10, 5), album([40])[0]), Rules(frozenset({5}), frozenset({(20, 5)})))
    assert np.flatnonzero(groups != 5).tolist() == [20]


def test_new_faces_find_each_look_of_a_merged_person():
    vectors, looks = album([400, 6, 6, 10])
    new = np.isin(np.arange(len(looks)), [0, 400, 406]) | (looks == 3)
    faces = replace(unseen(vectors), groups=np.where(new, ALONE, 7), new=new)
    assert ((grouped(faces, Rules(frozenset({7}))) == 7) == (looks < 3)).all()
    assert looks_of(7, vectors[~new], faces.quality[~new], SFACE).sizes.max() == 399


@pytest.mark.parametrize("sizes", [[1, 1], [30, 20], [2000, 5]])
def test_the_proposed_split_parts_two_people(sizes):
    vectors, people = album(sizes)
    apart = proposed_split(vectors, np.ones(len(people)))
    assert grouping_scores(people, apart.astype(int)).fixes == 0
    assert apart.sum() == sizes[1]


def test_a_stranger_is_the_least_typical():
    vectors, _ = album([5, 1])
    assert typicality(vectors, np.ones(6)).argmin() == 5


@pytest.mark.parametrize("exact_pairs", [10**9, 0])
def test_large_searches_go_in_slices_and_find_the_same_people(monkeypatch, exact_pairs):
    monkeypatch.setattr(neighbours, "EXACT_PAIRS", exact_pairs)
    vectors, people = album([10] * 700)
    assert len(list(nearest(vectors[:4000], vectors, 5))) > 1
    rows, columns, _ = finish(nearest(vectors[:4000], vectors, 5))
    assert len(rows) == 20_000
    assert (people[rows] == people[columns]).mean() > 0.98
