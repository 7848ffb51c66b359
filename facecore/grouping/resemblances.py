"""Which groups and lone faces are nearly alike enough to be one person: the stuff of "Same person?"."""

import numpy as np

from facecore.arrays import Floats, Ints, unit
from facecore.grouping.looks import Looks, weights_of
from facecore.grouping.neighbours import nearest
from facecore.grouping.space import Scale
from facecore.work import finish

WORTH_ASKING, FOR_A_LONE_FACE = -1.0, -0.7  # margins; lone faces are many, and each settles little
GROUPS_PER_LOOK, FACES_PER_LOOK, GROUPS_PER_FACE = 8, 60, 3
PAIR = np.dtype([("group", np.int64), ("other", np.int64), ("margin", np.float32)])


def chance(margins: Floats) -> Floats:
    """Roughly how often two groups with this margin are one person."""
    return np.asarray(0.5 + 0.5 * np.tanh(2 * margins))


class Resemblances:
    """Pairs of owners. An owner is a group's number, or for a lone face any negative number of its own."""

    def __init__(self) -> None:
        self.pairs = np.empty(0, PAIR)

    def update(self, looks: Looks, changed: Ints, scale: Scale, album: int) -> None:
        """Given the looks of all owners, compare again only the owners that changed, appeared or went."""
        stale, lone = np.isin(looks.owners, changed), looks.owners < 0
        groups, changed_groups = looks[~lone], looks[stale & ~lone]
        found = [self.pairs[~np.isin(self.pairs["group"], changed) & ~np.isin(self.pairs["other"], changed)]]
        for asking, known, count in (
            (changed_groups, groups, GROUPS_PER_LOOK),
            (changed_groups, looks[~stale & lone], FACES_PER_LOOK),
            (looks[stale & lone], groups, GROUPS_PER_FACE),
        ):
            rows, columns, cosines = finish(nearest(asking.centres, known.centres, count))
            sizes, owners = (asking.sizes[rows], known.sizes[columns]), (asking.owners[rows], known.owners[columns])
            pairs = np.empty(len(rows), PAIR)
            pairs["group"], pairs["other"] = np.maximum(*owners), np.minimum(*owners)
            pairs["margin"] = scale.margin(cosines, sizes, (asking.qualities[rows], known.qualities[columns]), album)
            least = np.where(pairs["other"] < 0, FOR_A_LONE_FACE, WORTH_ASKING)
            found.append(pairs[(pairs["margin"] > least) & (pairs["group"] != pairs["other"])])
        pairs = np.concatenate(found)
        self.pairs = pairs[np.argsort(-pairs["margin"], kind="stable")]

    def ranked(self, *, lone: bool) -> list[tuple[int, int, float]]:
        """(group, other, the chance that they are one person), likeliest first; `other` is a lone face or a group."""
        pairs = self.pairs[(self.pairs["other"] < 0) == lone]
        columns = pairs["group"], pairs["other"], chance(pairs["margin"])
        return list(zip(*(column.tolist() for column in columns), strict=True))


def likeliest(vectors: Floats, quality: Floats, looks: Looks, scale: Scale, album: int) -> dict[int, float]:
    """The owners whom faces (n, d) of one person may be, each with its best margin."""
    cosines = looks.centres @ unit(weights_of(quality) @ vectors)
    margins = scale.margin(cosines, (1, looks.sizes), (quality.mean(), looks.qualities), album)
    order = np.argsort(margins)[np.count_nonzero(margins <= WORTH_ASKING) :]
    return dict(zip(looks.owners[order].tolist(), margins[order].tolist(), strict=True))
