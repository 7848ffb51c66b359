"""Choosing between people: the chance that a face is each of those whom it looks most like, or none of them."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Ints
from facecore.grouping.faces import ALONE
from facecore.grouping.neighbours import nearest
from facecore.grouping.prototypes import Prototypes
from facecore.grouping.scorer import PairScorer
from facecore.grouping.summaries import Summaries
from facecore.work import finish

CHOICES = 4  # people for each face
COMPARED = 16  # prototypes for each face


@dataclass(frozen=True)
class Choices:
    """For each face, the people whom it may be, likeliest first."""

    people: Ints  # (n, CHOICES); ALONE where there are fewer
    log_odds: Floats  # (n, CHOICES): that it is this person, if nobody else were known; -inf where there are fewer

    @property
    def chances(self) -> Floats:
        """(n, CHOICES). What a row lacks of 1 is the chance that the face is none of them."""
        total = np.logaddexp.reduce(self.log_odds, axis=1, initial=0, keepdims=True)
        return np.asarray(np.exp(self.log_odds - total))

    def chance_of(self, people: Ints | int) -> Floats:
        """The chance (n,) that each face is this one of `people` (n,)."""
        return np.asarray((self.chances * (self.people == np.reshape(people, (-1, 1)))).sum(axis=1))


def choices(faces: Summaries, own: Ints, known: Prototypes, scorer: PairScorer) -> Choices:
    """Who each of n faces may be, among the owners of the `known` prototypes.

    `own` (n,) is the owner whose prototypes were made with that face, or ALONE. The face is left out of them, so that
    it does not vouch for itself.
    """
    rows, columns, cosines = finish(nearest(faces.centres, known.summaries.centres, COMPARED))
    odds, owners = scorer.between(faces, rows, known.summaries, columns, cosines), known.owners[columns]
    theirs = np.flatnonzero(owners == own[rows])
    theirs = theirs[np.lexsort((-cosines[theirs], rows[theirs]))]
    home = theirs[np.unique(rows[theirs], return_index=True)[1]]
    odds[home] = scorer.with_the_rest(faces[rows[home]], known.summaries, columns[home])

    order = np.lexsort((-odds, owners, rows))
    best = order[(np.diff(rows[order], prepend=-1) != 0) | (np.diff(owners[order], prepend=0) != 0)]
    best = best[np.lexsort((-odds[best], rows[best]))]
    ranks = np.arange(len(best)) - np.searchsorted(rows[best], rows[best])
    wanted = (ranks < CHOICES) & (odds[best] > -np.inf)
    best, ranks = best[wanted], ranks[wanted]
    found = Choices(np.full((len(faces), CHOICES), ALONE), np.full((len(faces), CHOICES), -np.inf, np.float32))
    found.people[rows[best], ranks], found.log_odds[rows[best], ranks] = owners[best], odds[best]
    return found
