from collections import Counter, defaultdict

import numpy as np
import pytest

from facecore.splitting import split, verification_pairs

SHARES = (80, 10, 10)


def family(count, seed):
    """A few regulars who are in most photos, and many guests."""
    random = np.random.default_rng(seed)
    people = (frozenset(random.zipf(1.3, random.integers(4)).tolist()) for _ in range(count))
    return dict(enumerate(people))


def assert_apart(sides, ties):
    seen = defaultdict(set)
    for photo, side in sides.items():
        for person in ties[photo]:
            seen[person].add(side)
    assert all(len(found) == 1 for found in seen.values())


@pytest.mark.parametrize("seed", range(5))
def test_sides_share_nobody_and_stay_as_the_library_grows(seed):
    ties, given = family(600, seed), {}
    for count in (100, 101, 300, 600):
        sides = split(range(count), ties, SHARES, given)
        assert_apart(sides, ties)
        assert given.items() <= sides.items()
        assert len(sides) > 0.85 * count
        assert all(0.06 * count < list(sides.values()).count(side) < 0.2 * count for side in (1, 2))
        given = sides


def test_held_out_photos_give_way_when_two_people_turn_out_to_be_one():
    ties = {1: {7}, 2: {7}, 3: set()}
    assert split([1, 2, 3], ties, SHARES, {1: 2, 2: 0, 3: 1}) == {2: 0, 3: 1}


def test_people_who_all_know_each_other_are_still_split():
    ties = [{person} for person in range(1, 11) for _ in range(9)]
    ties = dict(enumerate(ties + [{person, person + 1} for person in range(1, 10)]))
    sides = split(list(ties), ties, SHARES, {})
    assert_apart(sides, ties)
    assert set(sides.values()) == {0, 1, 2}
    assert len(sides) >= len(ties) - 4


def test_held_out_sides_do_not_swell_in_a_crowded_album():
    random = np.random.default_rng(0)
    ties = {photo: set(random.integers(1, 60, random.integers(1, 4)).tolist()) for photo in range(900)}
    counts = Counter(split(list(ties), ties, SHARES, {}).values())
    assert counts[0] > 600
    assert 0 < counts[1] <= 90
    assert 0 < counts[2] <= 90


def test_pairs_are_balanced_and_folds_share_nobody():
    people = [0] * 300 + [person for person in range(1, 12) for _ in range(6)] + list(range(20, 40))
    shots = [face // 2 for face in range(len(people))]
    pairs = verification_pairs(people, shots, 400, 4, np.random.default_rng(0))
    assert len({frozenset(pair[:2]) for pair in pairs}) == len(pairs) > 250
    assert all((people[a] == people[b]) == same and shots[a] != shots[b] for a, b, same, _ in pairs)
    counts = Counter((pair.fold, pair.same) for pair in pairs)
    assert all(counts[fold, True] == counts[fold, False] > 0 for fold in range(4))
    folds = {(people[face], pair.fold) for pair in pairs for face in pair[:2]}
    assert len(folds) == len(dict(folds))
    assert sum(people[pair.first] == 0 and pair.same for pair in pairs) < 30
