"""Splitting photos for training, so that no person is on two sides; and verification pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, combinations, islice, zip_longest
from typing import NamedTuple

import numpy as np

TRAIN = 0  # the other sides are held out


def split(
    photos: Sequence[int], people: Mapping[int, Set[int]], shares: Sequence[float], earlier: Mapping[int, int]
) -> dict[int, int]:
    """The side of each photo, as an index into `shares`. `people` has those in each photo.

    Give the photos in a random order. A photo that had a side `earlier` never gets another. One that would join
    two sides gets none.
    """
    state = _Split(people)
    # Training photos come first: where two people turn out to be one, the held-out photos give way.
    for photo, side in sorted(earlier.items(), key=lambda item: item[1]):
        state.place(photo, side)
    waiting = [photo for photo in photos if photo not in earlier]
    counts = Counter(state.sides.get(photo) for photo in photos)
    wanted = {
        side: max(round(len(photos) * share / sum(shares)), len(photos) > side) - counts[side]
        for side, share in enumerate(shares)
        if share and side != TRAIN
    }
    for group in state.free_groups(waiting) if any(count > 0 for count in wanted.values()) else ():
        side = max(wanted, key=lambda side: wanted[side] / shares[side])
        if len(group) <= wanted[side]:
            wanted[side] -= sum(state.place(photo, side) for photo in group)
    for side, count in wanted.items():
        is_empty = not any(state.sides.get(photo) == side for photo in photos)
        state.hold_out(waiting, side, count, most=max(2 * count, len(photos) // 3 * is_empty))
    # Training takes the rest. Only someone who is never seen without held-out people follows them to their side.
    for photo in sorted(waiting, key=lambda photo: bool(state.bound_to(photo) - {TRAIN})):
        state.place(photo, min(state.bound_to(photo), default=TRAIN))
    return {photo: state.sides[photo] for photo in photos if photo in state.sides}


class _Split:
    """The sides of photos, and of the people in them."""

    def __init__(self, people: Mapping[int, Set[int]]) -> None:
        self._people = people
        self.sides: dict[int, int] = {}
        self._person_sides: dict[int, int] = {}

    def _shown_in(self, photo: int) -> Set[int]:
        return self._people.get(photo, frozenset())

    def bound_to(self, photo: int) -> set[int]:
        return {self._person_sides[person] for person in self._shown_in(photo) if person in self._person_sides}

    def place(self, photo: int, side: int) -> bool:
        """Returns False if the photo has a side already, or is bound to another."""
        if photo in self.sides or not self.bound_to(photo) <= {side}:
            return False
        self.sides[photo] = side
        self._person_sides.update(dict.fromkeys(self._shown_in(photo), side))
        return True

    def _photos_by_person(self, photos: Iterable[int]) -> dict[int, list[int]]:
        found = defaultdict(list)
        for photo in photos:
            for person in self._shown_in(photo):
                found[person].append(photo)
        return found

    def free_groups(self, photos: Sequence[int]) -> list[list[int]]:
        """The connected components of these photos that are bound to no side yet."""
        by_person, seen, groups = self._photos_by_person(photos), set[int](), []
        for start in photos:
            group = [] if start in seen else [start]
            seen.add(start)
            for photo in group:  # grows as it is walked
                for other in (other for person in self._shown_in(photo) for other in by_person.pop(person, ())):
                    if other not in seen:
                        seen.add(other)
                        group.append(other)
            if group and not any(map(self.bound_to, group)):
                groups.append(group)
        return groups

    def hold_out(self, photos: Sequence[int], side: int, count: int, most: int) -> None:
        """Cut about `count` photos loose from the rest, by moving people who are in `most` photos at most.

        Their photos with other people are lost, so those who are most often alone go first, and no more photos are
        lost than were asked for.
        """
        by_person = self._photos_by_person(photo for photo in photos if photo not in self.sides) if count > 0 else {}
        alone = {
            person: sum(len(self._people[photo]) == 1 for photo in theirs) / len(theirs)
            for person, theirs in by_person.items()
            if person not in self._person_sides and len(theirs) <= most
        }
        gained, lost = 0, set[int]()
        for person in sorted(alone, key=lambda person: -alone[person]):
            own = {
                photo
                for photo in by_person[person]
                if self.bound_to(photo) <= {side}
                and all(other == person or other in self._person_sides for other in self._people[photo])
            }
            shared = set(by_person[person]) - own
            fits = not gained or gained + len(own) / 2 <= count
            if own and fits and len(lost) - len(own & lost) + len(shared - lost) <= count:
                gained += sum(self.place(photo, side) for photo in sorted(own))
                lost -= own
                lost |= shared


class Pair(NamedTuple):
    first: int  # indices of faces
    second: int
    same: bool
    fold: int


def verification_pairs(
    people: Sequence[int], shots: Sequence[int], most: int, folds: int, random: np.random.Generator
) -> list[Pair]:
    """As many pairs of one person as of two, for faces with these people and from these shots.

    The two faces of a pair come from different shots. As in LFW, no person is in two folds. People take turns, so
    that someone with a thousand photos does not crowd out the rest.
    """
    faces = defaultdict(list)
    for face in random.permutation(len(people)).tolist():
        faces[people[face]].append(face)
    repeated = [person for person, theirs in faces.items() if len({shots[face] for face in theirs}) > 1]
    folds = max(min(folds, len(repeated) // 2), 1)
    order = sorted(faces, key=lambda person: -len({shots[face] for face in faces[person]}))
    pairs = []
    for fold in range(folds):
        members = [faces[person] for person in order[fold::folds]]
        quota = most // (2 * folds)
        turns = zip_longest(*(_own_pairs(theirs, shots, quota, random) for theirs in members))
        same: list[tuple[int, int]] = list(islice(filter(None, chain.from_iterable(turns)), quota))
        different = _mixed_pairs(members, shots, len(same), random)
        pairs += [Pair(*pair, True, fold) for pair in same[: len(different)]]
        pairs += [Pair(*pair, False, fold) for pair in different]
    return pairs


def _own_pairs(faces: list[int], shots: Sequence[int], most: int, random: np.random.Generator) -> list[tuple[int, int]]:
    # A person with very many faces has enough pairs among neighbours in this shuffled list.
    candidates = zip(faces[::2], faces[1::2], strict=False) if len(faces) > 2 * most else combinations(faces[:200], 2)
    pairs = [(first, second) for first, second in candidates if shots[first] != shots[second]]
    return [pairs[index] for index in random.permutation(len(pairs))[:most]]


def _mixed_pairs(
    members: list[list[int]], shots: Sequence[int], count: int, random: np.random.Generator
) -> list[tuple[int, int]]:
    pairs: set[tuple[int, int]] = set()
    for _ in range(20 * count if len(members) > 1 else 0):  # a small fold may not have that many
        chosen = random.choice(len(members), 2, replace=False)
        first, second = sorted(members[person][random.integers(len(members[person]))] for person in chosen)
        if shots[first] != shots[second] and len(pairs) < count:
            pairs.add((first, second))
        if len(pairs) == count:
            break
    return sorted(pairs)
