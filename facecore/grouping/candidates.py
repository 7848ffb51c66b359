"""Pairs of groups, and of a group and a lone face, that may be one person: what "Same person?" chooses from."""

import numpy as np

from facecore.arrays import Ints
from facecore.grouping.neighbours import nearest
from facecore.grouping.prototypes import Prototypes
from facecore.grouping.scorer import PairScorer
from facecore.grouping.summaries import Summaries
from facecore.work import finish

HOPELESS = -7.5  # log odds
MOST_FAMILIAR = 4.5  # log odds
GROUPS_PER_PROTOTYPE, FACES_PER_PROTOTYPE, GROUPS_PER_FACE = 12, 60, 12
# `other` is the smaller number. A lone face goes by a negative number of its own.
PAIR = np.dtype([("group", np.int64), ("other", np.int64), ("log_odds", np.float32)])


def updated_pairs(pairs: np.ndarray, everyone: Prototypes, changed: Ints, scorer: PairScorer) -> np.ndarray:
    """The PAIRs that are not hopeless, likeliest first. Only owners that changed, came or went are compared anew."""
    stale, lone = np.isin(everyone.owners, changed), everyone.owners < 0
    groups, changed_groups = everyone[~lone], everyone[stale & ~lone]
    found = [pairs[~np.isin(pairs["group"], changed) & ~np.isin(pairs["other"], changed)]]
    for asking, known, count in (
        (changed_groups, groups, GROUPS_PER_PROTOTYPE),
        (changed_groups, everyone[~stale & lone], FACES_PER_PROTOTYPE),
        (everyone[stale & lone], groups, GROUPS_PER_FACE),
    ):
        rows, columns, cosines = finish(nearest(asking.summaries.centres, known.summaries.centres, count))
        fresh, owners = np.empty(len(rows), PAIR), (asking.owners[rows], known.owners[columns])
        fresh["group"], fresh["other"] = np.maximum(*owners), np.minimum(*owners)
        fresh["log_odds"] = scorer.between(asking.summaries, rows, known.summaries, columns, cosines)
        found.append(fresh[(fresh["log_odds"] > HOPELESS) & (fresh["group"] != fresh["other"])])
    pairs = np.concatenate(found)
    pairs = pairs[np.argsort(-pairs["log_odds"], kind="stable")]
    return pairs[np.sort(np.unique((pairs["group"] << 32) + pairs["other"], return_index=True)[1])]


def familiarity(named: int, unplaced: int) -> float:
    """What to add to the log odds that a face without a name is a named person's, from the count of each kind.

    The scorer expects strangers. In a family's album whose faces nearly all have names, the few that are left are
    seldom strangers: they are the family as babies, or in poor light.
    """
    return float(np.clip(np.log(max(named, 1) / max(unplaced, 1)), 0, MOST_FAMILIAR))


def likeliest(faces: Summaries, prototypes: Prototypes, scorer: PairScorer) -> dict[int, float]:
    """The owners whom the faces of one person may be, each with its best log odds."""
    whole, count = faces.whole(), len(prototypes.owners)
    cosines = np.einsum("kd,d->k", prototypes.summaries.centres, whole.centres[0])
    odds = scorer.between(whole, np.zeros(count, np.intp), prototypes.summaries, np.arange(count), cosines)
    order = np.argsort(odds)[np.count_nonzero(odds <= HOPELESS) :]
    return dict(zip(prototypes.owners[order].tolist(), odds[order].tolist(), strict=True))
