"""What grouping is given: an album's faces, and what its user has said about them."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints

ALONE = -1
FACES_PER_OBJECTION = 10


@dataclass(frozen=True)
class Faces:
    """Parallel arrays."""

    vectors: Floats  # (n, d): unit length, in the album's space
    quality: Floats  # (n,): 0-1
    photos: Ints  # (n,)
    groups: Ints  # (n,): the group that each is in now, or ALONE
    new: Bools  # (n,): grouping has not seen it yet
    decided: Bools  # (n,): the user put it in its group


@dataclass(frozen=True)
class Rules:
    kept: frozenset[int] = frozenset()  # groups that the user has dealt with: they lose no face, and never merge
    refusals: frozenset[tuple[int, int]] = frozenset()  # (index of a face, a kept group that it is not)


def outweighs(objections: int, smaller_size: int) -> bool:
    """Whether shared photos and refused faces keep two groups apart. A few are more likely strays or mirrors."""
    return objections * FACES_PER_OBJECTION > smaller_size


def members_of(labels: Ints) -> dict[int, Ints]:
    """The indices that carry each label."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))
