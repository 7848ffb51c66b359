"""Choosing between people: the chance that a face is each of those whom it looks most like, or none of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Ints
from facecore.grouping.candidates import HOPELESS
from facecore.grouping.faces import ALONE, best_of, pair_keys, renumbered
from facecore.grouping.neighbours import nearest
from facecore.grouping.prototypes import VOUCHING, Prototypes
from facecore.grouping.scorer import PairScorer
from facecore.grouping.summaries import Summaries
from facecore.work import finish

CHOICES = 4  # people for each face
COMPARED = 16  # prototypes for each face


@dataclass(frozen=True)
class Choices:
    """For each face, the people whom it may be, likeliest first."""

    people: Ints  # (n, CHOICES); ALONE where there are fewer
    log_odds: Floats  # (n, CHOICES): that it is this person rather than a stranger; -inf where there are fewer

    @property
    def chances(self) -> Floats:
        """(n, CHOICES). What a row lacks of 1 is the chance that the face is none of them."""
        total = np.logaddexp.reduce(self.log_odds, axis=1, initial=0, keepdims=True)
        return np.asarray(np.exp(self.log_odds - total))

    def chance_of(self, people: Ints | int) -> Floats:
        """The chance (n,) that each face is this one of `people` (n,)."""
        return np.asarray((self.chances * (self.people == np.reshape(people, (-1, 1)))).sum(axis=1))


def choices(
    faces: Summaries,
    own: Ints,
    known: Prototypes,
    scorer: PairScorer,
    company: Callable[[Ints, Ints], Floats] | None = None,
) -> Choices:
    """Who each of n faces may be, among the owners of the `known` prototypes.

    `own` (n,) is the owner whose prototypes were made with that face, or ALONE. The face is left out of them, so that
    it does not vouch for itself. `company` gives `Company.evidence` for pairs of a face and an owner.
    """
    rows, columns, cosines = finish(nearest(faces.centres, known.summaries.centres, COMPARED))
    owners, inside = known.owners[columns], np.zeros(len(rows), bool)
    theirs = np.flatnonzero(owners == own[rows])
    inside[theirs[best_of(rows[theirs], cosines[theirs])]] = True
    odds = scorer.between(faces, rows, known.summaries, columns, cosines, inside=inside)

    best = best_of(pair_keys(rows, owners), odds)
    best = best[odds[best] > HOPELESS]
    if company and len(best):
        # A small prototype is a few odd faces, which a stranger fits too easily. The whole person stands in for it.
        labels, count = renumbered(known.owners), len(known.owners)
        sets = Summaries.concatenated([known.summaries, known.summaries.pooled(labels)])
        is_small = known.summaries.sizes[columns] < VOUCHING
        columns = np.where(is_small, count + labels[columns], columns)
        inside |= is_small & (owners == own[rows])
        evidence = company(rows[best], owners[best])
        odds[best] = scorer.between(faces, rows[best], sets, columns[best], inside=inside[best], company=evidence)
    best = best[np.lexsort((-odds[best], rows[best]))]
    ranks = np.arange(len(best)) - np.searchsorted(rows[best], rows[best])
    best, ranks = best[ranks < CHOICES], ranks[ranks < CHOICES]
    odds[best] += scorer.handicap(cosines[best], cosines[best[np.arange(len(best)) - ranks]])
    found = Choices(np.full((len(faces), CHOICES), ALONE), np.full((len(faces), CHOICES), -np.inf, np.float32))
    found.people[rows[best], ranks], found.log_odds[rows[best], ranks] = owners[best], odds[best]
    return found
