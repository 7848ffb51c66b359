"""Which group of faces a name belongs to, when photos say who is in them but not who is who."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Generic, TypeVar

Name = TypeVar("Name", bound=Hashable)
Group = TypeVar("Group", bound=Hashable)

MOST_ROUNDS = 10


@dataclass(frozen=True)
class TaggedPhoto(Generic[Name, Group]):
    names: set[Name]
    groups: set[Group]  # of its faces; a face that is in no group is a group of its own
    background: set[Group]  # those of its tiny faces, which a tag seldom means


def match_names(
    photos: Sequence[TaggedPhoto[Name, Group]], known: Mapping[Group, Name], refused: Set[tuple[Group, Name]]
) -> dict[Group, Name]:
    """A name for each group where the tags leave little doubt. Several groups may get one name.

    A name belongs to a group if it recurs with that group more than with any other, or if it is the last name left in a
    photo where that is the last face. Each round's matches leave fewer names and faces open for the next. A `known`
    group is matched only if its own name is in no tag, as when it was renamed.
    """
    tagged = {name for photo in photos for name in photo.names}
    settled = {group: name for group, name in known.items() if name in tagged}
    matched: dict[Group, Name] = {}
    appearances = Counter(group for photo in photos if photo.names for group in photo.groups | photo.background)
    for _ in range(MOST_ROUNDS):
        photos = list(_still_open(photos, settled))
        together = Counter((group, name) for photo in photos for group in photo.groups for name in photo.names)
        # A name that is on fewer than half of a group's tagged photos is more likely that of someone beside them.
        likely = {pair: n for pair, n in together.items() if 2 * n >= appearances[pair[0]] and pair not in refused}
        if not (found := _recurring(photos, likely) or _last_ones_left(photos, likely)):
            break
        settled |= found
        matched |= found
    return matched


def _still_open(
    photos: Sequence[TaggedPhoto[Name, Group]], settled: Mapping[Group, Name]
) -> Iterator[TaggedPhoto[Name, Group]]:
    for photo in photos:
        names = photo.names - {settled[group] for group in photo.groups | photo.background if group in settled}
        background = {group for group in photo.background if group not in settled}
        groups = {group for group in photo.groups if group not in settled} or background
        if names and groups:
            yield TaggedPhoto(names, groups, background - groups)


def _recurring(
    photos: Sequence[TaggedPhoto[Name, Group]], likely: Mapping[tuple[Group, Name], int]
) -> dict[Group, Name]:
    """Pairs that are in two photos or more, where neither has an equal claim elsewhere in those photos."""
    rivalled = set()
    for photo in photos:
        pairs = [(group, name) for group in photo.groups for name in photo.names if likely.get((group, name), 0) > 1]
        for side in (0, 1):
            counts = defaultdict(list)
            for pair in pairs:
                counts[pair[side]].append(likely[pair])
            rivalled |= {pair for pair in pairs if sum(n >= likely[pair] for n in counts[pair[side]]) > 1}
    return _undisputed(Counter({pair: n for pair, n in likely.items() if n > 1 and pair not in rivalled}))


def _last_ones_left(
    photos: Sequence[TaggedPhoto[Name, Group]], likely: Mapping[tuple[Group, Name], int]
) -> dict[Group, Name]:
    plain = (photo for photo in photos if len(photo.groups) == len(photo.names) == 1)
    pairs = ((group, name) for photo in plain for group in photo.groups for name in photo.names)
    return _undisputed(Counter(pair for pair in pairs if pair in likely))


def _undisputed(votes: Counter[tuple[Group, Name]]) -> dict[Group, Name]:
    """For each group the name with the most votes, unless another has as many."""
    ranked: dict[Group, list[tuple[int, Name]]] = defaultdict(list)
    for (group, name), count in votes.most_common():
        ranked[group].append((count, name))
    return {group: best[0][1] for group, best in ranked.items() if len(best) == 1 or best[0][0] > best[1][0]}
