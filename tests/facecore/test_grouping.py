from dataclasses import replace

import numpy as np
import pytest

from facecore.arrays import unit
from facecore.grouping import neighbours
from facecore.grouping.calibration import calibrate, sface
from facecore.grouping.dates import believed, check_dates
from facecore.grouping.faces import ALONE, TRAITS, Faces, Rules
from facecore.grouping.maps import laid_out, spectral_map
from facecore.grouping.neighbours import nearest
from facecore.grouping.prototypes import prototypes_of, typicality
from facecore.grouping.regroup import cluster, group_faces
from facecore.grouping.scorer import PairScorer
from facecore.grouping.spectral import graph_of, pieces
from facecore.grouping.summaries import Summaries
from facecore.metrics import grouping_scores
from facecore.work import finish

SCORER = PairScorer(sface().by_looks, sface().in_company, sface().alike)


def album(sizes, noise=0.7, seed=0, length=128):
    """Embeddings of people with these numbers of faces, and who each is."""
    random, people = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    centres = random.normal(size=(len(sizes), length))
    return unit(centres[people] + noise * random.normal(size=(len(people), length))), people


def traits(count, quality=0.8, age=30, date=np.nan):
    values = np.zeros(count, TRAITS)
    values["quality"], values["crowding"], values["age"], values["date"] = quality, 5, age, date
    return values


def unseen(vectors, photos=None, **known):
    count = len(vectors)
    photos = np.arange(count) if photos is None else np.asarray(photos)
    return Faces(
        vectors, traits(count, **known), photos, np.full(count, ALONE), np.ones(count, bool), np.zeros(count, bool)
    )


def summarised(vectors, **known):
    return Summaries.of_faces(vectors, traits(len(vectors), **known))


def grouped(faces, rules=None):
    groups = finish(group_faces(faces, rules or Rules(), SCORER))
    return np.where(groups < ALONE, max(faces.groups.max(), 0) - groups, groups)


def added_to(groups, vectors, **columns):
    """The first faces are in `groups`, and the rest are new."""
    before = np.pad(groups, (0, len(vectors) - len(groups)), constant_values=ALONE)
    return replace(unseen(vectors), groups=before, new=np.arange(len(vectors)) >= len(groups), **columns)


@pytest.mark.parametrize("sizes", [[1], [2], [300], [150, 150], [40] * 10, [1] * 200, [200, 30, 8, 3, 2] + [1] * 50])
def test_people_are_found_however_many_there_are(sizes):
    vectors, people = album(sizes)
    groups = cluster(vectors, np.full(len(people), 0.8), np.arange(len(people)), replace(sface(), ages=None))
    assert grouping_scores(people, groups).fixes == 0
    assert (groups == ALONE).sum() == sizes.count(1)


def test_a_graph_is_cut_at_its_weak_links_only():
    clique = np.arange(60) // 10
    first, second = np.nonzero((clique[:, None] == clique) & ~np.eye(60, dtype=bool))
    bridges = np.arange(9, 59, 10)
    graph = graph_of(np.append(first, bridges), np.append(second, bridges + 1), np.ones(len(first) + 5), 61)
    assert grouping_scores(np.append(clique, 6), finish(pieces(graph, np.arange(61)))).fixes == 0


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


def siblings(sizes, likeness, noise=0.7):
    vectors, people = album(sizes, noise)
    return unit(vectors + likeness * album([1], seed=1)[0]), people


def test_twins_in_the_same_photos_are_never_one_person():
    vectors, people = siblings([10, 10], likeness=2)
    assert grouping_scores(people, grouped(unseen(vectors, photos=np.arange(20) % 10))).fixes == 0


@pytest.mark.parametrize("repeats", [2, 4])
def test_one_person_can_be_in_a_picture_several_times(repeats):
    groups = grouped(unseen(album([20], noise=0.5)[0], photos=np.maximum(np.arange(20), repeats - 1)))
    assert set(groups) == {groups[0]} != {ALONE}


def test_a_lookalike_beside_someone_is_not_taken_for_them():
    vectors, _ = album([12, 1], noise=0.5)
    vectors[12] = unit(vectors[12] + 0.75 * unit(vectors[:12].sum(axis=0)))
    assert len(set(grouped(unseen(vectors)))) == 1
    assert grouped(unseen(vectors, photos=np.arange(13) % 12))[12] == ALONE


def guess_for(others, photos=None, refused=()):
    """Where some faces go beside two named people, 1 and 2. Each is given by its likeness to the two."""
    vectors, people = album([10, 10], noise=0.5)
    centres, own = unit(vectors.reshape(2, 10, -1).sum(axis=1)), album([1] * len(others), seed=2)[0]
    vectors = np.vstack([vectors, unit(others @ centres + np.sqrt(1 - np.vecdot(others, others))[:, None] * own)])
    faces = added_to(people + 1, vectors, photos=np.append(np.arange(20), photos or range(20, len(vectors))))
    return grouped(faces, Rules(frozenset({1, 2}), frozenset(refused)))[20:].tolist()


def test_a_face_that_fits_two_named_people_equally_is_guessed_as_neither():
    assert guess_for(np.array([[0.6, 0.6]])) == [ALONE]
    assert guess_for(np.array([[0.6, 0.2]])) == [1]


def test_the_faces_of_a_photo_are_assigned_together():
    assert guess_for(np.array([[0.6, 0.6], [0.8, 0]]), photos=[20, 20]) == [2, 1]


def test_being_barred_from_one_person_does_not_make_a_face_a_poor_second():
    assert guess_for(np.array([[0, 0.5]])) == [2]
    assert guess_for(np.array([[0.85, 0.5]]), refused=[(20, 1)]) == [ALONE]


@pytest.mark.parametrize("batches", [10, 60])
def test_batches_end_where_one_go_does(batches):
    vectors, people = album([60, 30, 12, 6, 3, 2] * 3 + [1] * 60, noise=0.9)
    order, groups = np.random.default_rng(0).permutation(len(people)), np.empty(0, int)
    for end in np.linspace(0, len(people), batches + 1, dtype=int)[1:]:
        groups = grouped(added_to(groups, vectors[order[:end]]))
    at_once = grouping_scores(people, grouped(unseen(vectors))).fixes
    assert grouping_scores(people[order], groups).fixes == at_once


def test_one_more_photo_mends_unnamed_groups_but_not_those_the_user_kept():
    vectors, _ = album([21])
    before = np.repeat([5, 9], [12, 8])
    assert set(grouped(added_to(before, vectors))) == {5}
    assert set(grouped(added_to(before, vectors), Rules(kept=frozenset({9})))) == {9}
    assert (grouped(added_to(before, vectors), Rules(kept=frozenset({5, 9})))[:20] == before).all()


def test_a_refused_face_stays_out_while_its_companions_join():
    groups = grouped(added_to(np.full(10, 5), album([40])[0]), Rules(frozenset({5}), frozenset({(20, 5)})))
    assert np.flatnonzero(groups != 5).tolist() == [20]


def test_new_faces_find_each_prototype_of_a_merged_person():
    vectors, looks = album([400, 6, 6, 10])
    new = np.isin(np.arange(len(looks)), [0, 400, 406]) | (looks == 3)
    faces = replace(unseen(vectors), groups=np.where(new, ALONE, 7), new=new)
    assert ((grouped(faces, Rules(frozenset({7}))) == 7) == (looks < 3)).all()
    assert prototypes_of(summarised(vectors[~new]), SCORER.alike).sizes.max() == 399


@pytest.mark.parametrize("sizes", [[1, 1], [30, 20], [200, 5]])
def test_the_proposed_split_parts_two_people(sizes):
    vectors, people = album(sizes)
    drawn = spectral_map(vectors)
    apart = drawn.apart
    placed = [sorted(face for face in side if face is not None) for side in laid_out(drawn).sides]
    assert placed == [np.flatnonzero(~apart).tolist(), np.flatnonzero(apart).tolist()]
    assert drawn.coordinates[apart, 0].min() > drawn.coordinates[~apart, 0].max()
    assert grouping_scores(people, apart.astype(int)).fixes == 0
    assert apart.sum() == sizes[1]


@pytest.mark.parametrize("sizes", [[1, 1], [1, 12], [40, 40]])
def test_the_odds_rise_with_the_cosine_from_hopeless_to_certain(sizes):
    vectors, people = album(sizes)
    sides, first = summarised(vectors).pooled(people), np.zeros(11, int)
    odds = SCORER.between(sides, first, sides, first + 1, np.linspace(0, 1, 11, dtype=np.float32))
    assert odds[0] < -9 and odds[-1] > 5 and (np.diff(odds) > 0).all()


def test_another_network_gets_sfaces_corrections_from_sface_beside_it():
    vectors = album([4] * 100)[0]
    turned = vectors @ np.linalg.qr(np.random.default_rng(0).normal(size=(256, 128)))[0].T
    both = np.hstack([turned, vectors])
    (ours, ages), (theirs, true_ages) = (
        calibrate(both, np.arange(400), guided=True).corrected(both),
        sface().corrected(vectors),
    )
    assert ours.shape == (400, 256) and np.allclose(ages, true_ages, atol=0.01)
    assert np.abs(ours @ ours.T - theirs @ theirs.T).max() < 0.03


def test_a_stranger_is_the_least_typical():
    vectors, _ = album([5, 1])
    assert typicality(summarised(vectors), SCORER).argmin() == 5


@pytest.mark.parametrize("exact_pairs", [10**9, 0])
def test_large_searches_go_in_slices_and_find_the_same_people(monkeypatch, exact_pairs):
    monkeypatch.setattr(neighbours, "EXACT_PAIRS", exact_pairs)
    vectors, people = album([10] * 700)
    assert len(list(nearest(vectors[:4000], vectors, 5))) > 1
    rows, columns, _ = finish(nearest(vectors[:4000], vectors, 5))
    assert len(rows) == 20_000
    assert (people[rows] == people[columns]).mean() > 0.98


def test_the_exact_search_finds_what_sorting_does():
    vectors, _ = album([1] * 1003)
    _, columns, _ = finish(nearest(vectors[:50], vectors, 7))
    assert (np.sort(columns.reshape(50, 7)) == np.sort(np.argsort(vectors[:50] @ vectors.T)[:, -7:])).all()


def test_faces_of_one_video_are_strangers_only_while_they_are_seen_together():
    faces = unseen(album([3])[0], photos=[4, 4, 4])
    groups = grouped(replace(faces, spans={0: [(0, 2), (8, 9)], 1: [(3, 5)], 2: [(6, 7)]}))
    assert len(set(groups)) == 1 and groups[0] != ALONE
    groups = grouped(replace(faces, spans={0: [(0, 2), (8, 9)], 1: [(3, 5)], 2: [(6, 8.5)]}))
    assert groups[0] != groups[2] and groups[1] in (groups[0], groups[2])


@pytest.mark.parametrize(("early", "joining"), [(1, 19), (10, 0)])
def test_a_face_from_before_a_birth_stays_out_and_many_such_are_an_older_sibling(early, joining):
    taken = np.full(30, 2010.0)
    taken[-early:], taken[12] = 1990, np.nan
    groups = grouped(
        added_to(np.full(10, 5), album([30])[0]), Rules(frozenset({5}), births={5: 2000}, taken_before=taken)
    )
    assert (groups[10:] == 5).sum() == joining and groups[-1] != 5


def odds_of_two_children(ages, dates):
    faces = summarised(album([2], noise=1.2)[0], age=ages, date=dates)
    return SCORER.between(faces, np.array([0]), faces, np.array([1]))[0]


def test_ages_that_fit_the_time_between_two_photos_count_for_them_and_others_against():
    undated = odds_of_two_children([1, 5], np.nan)
    assert odds_of_two_children([1, 5], [1990, 1994]) > undated + 0.5
    assert odds_of_two_children([1, 5], [2020, 1994]) < undated - 0.5
    assert odds_of_two_children([1, 5], 2020) == pytest.approx(undated)


def test_dates_are_believed_only_where_the_faces_bear_them_out():
    (vectors, people), random = album([10] * 20), np.random.default_rng(0)
    ages = np.tile(2.0 * np.arange(10), 20)
    true = 1950 + 2 * people + ages + random.random(200)

    def kept(dates):
        return ~np.isnan(believed(dates, *check_dates(vectors @ vectors.T, 0.45, ages, dates)))

    scanned = random.random(200) < 0.3
    assert kept(true).all()
    assert not kept(np.full(200, 2020.0)).any() and not kept(random.permutation(true)).any()
    assert (kept(np.where(scanned, 2020, true)) == ~scanned).all()


@pytest.mark.parametrize(("length", "common"), [(512, 0), (64, 0), (128, 0.2)])
def test_an_unknown_embedder_is_calibrated_from_faces_that_share_a_photo(length, common):
    vectors, people = album([8] * 30, length=length)
    groups = cluster(unit(vectors + common), np.full(240, 0.8), np.arange(240) % 80)
    assert grouping_scores(people, groups).fixes <= 2


def test_a_few_corrections_part_two_siblings_who_were_one_group():
    vectors, people = siblings([40, 40], likeness=1.5)
    decided, corrected = np.arange(80) % 40 < 3, (np.arange(80) >= 40) & (np.arange(80) < 43)
    faces = replace(unseen(vectors), groups=np.where(corrected, 2, 1), new=corrected, decided=decided)
    groups = grouped(faces, Rules(frozenset({1, 2}), frozenset((face, 1) for face in range(40, 43))))
    assert (groups == people + 1).all()


def test_removing_one_stranger_moves_nobody_else():
    vectors, _ = album([60, 5])
    removed = np.arange(65) == 60
    before = np.where(np.arange(65) < 60, 1, 2)
    faces = replace(unseen(vectors), groups=before, new=removed, decided=removed | (np.arange(65) == 0))
    assert (grouped(faces, Rules(frozenset({1, 2}), frozenset({(60, 1)}))) == before).all()


def test_relatives_in_an_album_without_strangers_stay_apart():
    """Each is in one burst of photos, and their faces have a cosine of about 0.25."""
    vectors, people = album([6] * 4, noise=0.3)
    family = album([1], seed=5)[0]
    labels = cluster(unit(vectors + 0.56 * family), np.ones(len(people)), np.arange(len(people)), sface())
    assert grouping_scores(people, labels).f == 1
