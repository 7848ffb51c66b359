"""Learning from corrections: once a few of a group's faces turn out to be someone else, those like them follow."""

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.faces import ALONE, Faces, Rules, members_of
from facecore.grouping.prototypes import best_log_odds, prototypes_of
from facecore.grouping.scorer import PairScorer
from facecore.grouping.summaries import Summaries

PLAUSIBLE = -1.0  # a guess moves if it has these log odds of being the other person ...
LEAD = 0.5  # ... and they exceed those of the person that it is taken for by this much
ROUNDS = 3


def follow_corrections(faces: Faces, each: Summaries, groups: Ints, rules: Rules, scorer: PairScorer) -> Ints:
    """The groups (n,), with guesses moved between people whom the user has had to tell apart.

    Such a pair is a group that a face was refused for, and the group that the face is now in. After a new correction
    every guess of the first is weighed again; later, only new faces are.
    """
    corrected: dict[tuple[int, int], list[int]] = {}
    for face, refused in sorted(rules.refusals):
        if groups[face] != ALONE:
            corrected.setdefault((refused, int(groups[face])), []).append(face)
    groups, members = groups.copy(), members_of(groups) if corrected else {}
    for (mistaken, actual), examples in corrected.items():
        rows = np.concatenate([members.get(mistaken, np.empty(0, np.intp)), members[actual]])
        certain = faces.decided[rows] | np.isin(rows, examples)
        before = groups[rows] == actual
        movable = ~certain & (faces.new[rows] | (~before & faces.new[examples].any()))
        if not movable.any() or before.all() or not before.any():
            continue
        after = _sides(each[rows], before, certain, movable, scorer)
        for group, joining in ((actual, after & ~before), (mistaken, before & ~after)):
            present = set(faces.photos[rows[groups[rows] == group]].tolist())
            for row in rows[joining].tolist():
                if faces.photos[row] not in present and not rules.forbid(row, group):
                    groups[row] = group
                    present.add(faces.photos[row])
        members |= {group: rows[groups[rows] == group] for group in (mistaken, actual)}
    return groups


def _sides(faces: Summaries, before: Bools, certain: Bools, movable: Bools, scorer: PairScorer) -> Bools:
    """Which of two people each face is: first by their certain faces alone, then by all that those have drawn."""

    def odds(examples: Bools) -> Floats:
        return best_log_odds(faces, prototypes_of(faces[examples], scorer.alike), scorer)

    sides = before
    examples = [certain & side if (certain & side).any() else side for side in (~before, before)]
    for _ in range(ROUNDS):
        first, second = map(odds, examples)
        own, rival = np.where(before, second, first), np.where(before, first, second)
        sides = before ^ (movable & (rival > PLAUSIBLE) & (rival > own + LEAD))
        if sides.all() or not sides.any():
            return before
        examples = [~sides, sides]
    return sides
