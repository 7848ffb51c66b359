"""What grouping is given: an album's faces, and what its user has said about them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping import tuning

ALONE = -1
SAMPLE = 2500
YEARS = 10_000

# What the pair scorer knows of a face besides its embedding, as one record of a structured array.
TRAITS = np.dtype(
    [
        ("quality", np.float32),  # 0 for a tiny or blurred face, 1 for a clear one
        ("crowding", np.float32),  # the logarithm of the number of strangers in the album who look like it
        ("age", np.float32),  # apparent age in years; it is only a means of comparing, and is never shown
        ("date", np.float32),  # the middle of the period in which the photo was taken, as a year; NaN if unknown
        ("date_range", np.float32),  # that period's length in years
    ]
)

Spans = Sequence[Sequence[float]]  # the start and end of each stretch of a video in which a face is seen


@dataclass(frozen=True)
class Faces:
    """Parallel arrays with a row for each face."""

    embeddings: Floats  # (n, d): unit length, in the album's space
    traits: np.ndarray  # (n,) of TRAITS
    photos: Ints  # (n,)
    groups: Ints  # (n,): the group that each is in now, or ALONE
    new: Bools  # (n,): grouping has not seen it yet
    decided: Bools  # (n,): the user put it in its group
    spans: Mapping[int, Spans] = field(default_factory=dict)  # by row, for the faces in videos


@dataclass(frozen=True)
class Rules:
    kept: frozenset[int] = (
        frozenset()
    )  # groups that the user has dealt with, or is looking at: they stay, and never merge
    refusals: frozenset[tuple[int, int]] = frozenset()  # (row of a face, a kept group that it is not)
    births: Mapping[int, float] = field(default_factory=dict)  # the earliest that a kept group's person was born
    taken_before: Floats | None = None  # (n,): when each face's photo was taken at the latest; NaN if unknown

    def objections(self, labels: Ints, sets: Ints, groups: Ints) -> Ints:
        """How many faces of each of `sets` (m,) cannot be in each of `groups` (m,). `labels` (n,) make the sets."""
        rows, refused = np.array([*self.refusals], np.int64).reshape(-1, 2).T
        refusals, asked = np.sort(pair_keys(labels[rows], refused)), pair_keys(sets, groups)
        counts = np.searchsorted(refusals, asked, "right") - np.searchsorted(refusals, asked)
        if self.taken_before is not None:
            # One line of time for all the sets, each with a stretch of its own.
            taken, starts = np.sort(labels * YEARS + self.taken_before.astype(float)), sets * float(YEARS)
            born = np.array([self.births.get(group, 0) for group in groups.tolist()])
            counts += np.searchsorted(taken, starts + born) - np.searchsorted(taken, starts)
        return np.asarray(counts)


def moments(photos: Ints, spans: Mapping[int, Spans]) -> tuple[Ints, Ints]:
    """Rows of faces, and a moment at which each is seen. Faces that share a moment are different people.

    A still photo is one moment. A video has a moment wherever a face comes into view, so two of its faces share one
    only if they are on screen together.
    """
    in_video: dict[int, list[int]] = defaultdict(list)
    for row in spans:
        in_video[int(photos[row])].append(row)
    pairs, moment = [], int(photos.max(initial=0))
    for rows in in_video.values():
        for start in {start for row in rows for start, _ in spans[row]}:
            moment += 1
            pairs += [(row, moment) for row in rows if any(since <= start <= until for since, until in spans[row])]
    stills, filmed = np.delete(np.arange(len(photos)), list(spans)), np.array(pairs, np.intp).reshape(-1, 2)
    return np.append(stills, filmed[:, 0]), np.append(photos[stills], filmed[:, 1])


def outweighs(objections: Ints | int, smaller_size: Ints | int) -> Bools:
    """Whether shared photos and refused faces keep two groups apart. A few are more likely strays or mirrors."""
    return np.asarray(objections * tuning.FACES_PER_OBJECTION > smaller_size)


def members_of(labels: Ints) -> dict[int, Ints]:
    """The indices that carry each label."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    stretches = pairwise([*starts.tolist(), len(order)])
    return {name: order[start:end] for name, (start, end) in zip(names.tolist(), stretches, strict=True)}


def pair_keys(first: Ints, second: Ints) -> Ints:
    """One number for each pair of numbers."""
    return (first.astype(np.int64) << 32) + second


def best_of(labels: Ints, scores: Floats) -> Ints:
    """For each label, in their order, the index that has the highest score."""
    order = np.lexsort((-scores, labels))
    return order[np.unique(labels[order], return_index=True)[1]]


def renumbered(labels: Ints) -> Ints:
    """The same sets, numbered from 0 without gaps."""
    return np.unique(labels, return_inverse=True)[1]


def spread_over(indices: Ints, count: int = SAMPLE) -> Ints:
    """At most `count` of the indices, evenly spaced."""
    if len(indices) <= count:
        return indices.copy()
    return indices[np.linspace(0, len(indices) - 1, count).round().astype(np.intp)]


def content_order(embeddings: Floats) -> Ints:
    """An order that depends on the embeddings (n, d) alone, and so not on the order in which files were read."""
    return np.lexsort(embeddings[:, :3].T)
