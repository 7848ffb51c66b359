"""Who is photographed with whom. Two faces in one photo are two people, and a person keeps much the same company."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.faces import Spans, moments, pair_keys
from facecore.grouping.neighbours import paired_cosines

CROWD = 20  # faces; to be in a photo with more says little of whom one knows
MIRRORED = 0.55  # the cosine above which two faces in a photo are seldom strangers
MANY = 20  # photos, or companions


class Company:
    def __init__(self, embeddings: Floats, photos: Ints, spans: Mapping[int, Spans], stretch: float) -> None:
        self.rows, self.moments = moments(photos, spans)
        self.filmed = np.isin(np.arange(len(photos)), list(spans))
        few, count = np.bincount(self.moments)[self.moments] <= CROWD, len(photos)
        seen = _counts(self.rows[few], self.moments[few], count)
        first, second = (seen @ seen.T).nonzero()
        self._first, self._second = first[first != second], second[first != second]
        self._has_company, self._closest = np.bincount(self._first, minlength=count) > 0, np.zeros(count)
        cosines = paired_cosines(embeddings, self._first, embeddings, self._second)
        cosines = 1 - stretch * (1 - cosines)
        np.maximum.at(self._closest, self._first, cosines * (cosines < MIRRORED))

    def shared(self, labels: Ints, first: Ints, second: Ints) -> Ints:
        """The moments (m,) in which both of two sets are seen. `labels` (n,) are the faces' sets."""
        seen = _counts(labels[self.rows], self.moments, labels.max() + 1)
        pairs, _, theirs = _side_by_side(seen, first, seen, second)
        return np.bincount(pairs[theirs > 0], minlength=len(first))

    def evidence(self, labels: Ints, first: Ints, people: Ints, second: Ints, inside: Bools | bool = False) -> Floats:
        """What company says (f, m) of whether the set `first` (m,) of `labels` (n,) is the person `second` of `people`.

        Where the set is `inside` the person, it is compared with the rest of them.
        """
        inside, columns = np.broadcast_to(inside, len(first)), people[self._second]
        ours, theirs = (_counts(side[self._first], columns, side.max() + 1) for side in (labels, people))
        pairs, our_counts, their_counts = _side_by_side(ours, first, theirs, second)
        common = our_counts * (their_counts - inside[pairs] * our_counts)
        sums = np.ones(len(labels)), self._has_company, self._closest, np.bincount(self._first, minlength=len(labels))
        one = np.array([np.bincount(labels, values)[first] for values in sums])
        other = np.array([np.bincount(people, values)[second] for values in sums]) - inside * one
        values = [
            np.log1p(np.bincount(pairs, common > 0, len(first)).clip(max=MANY)),  # the companions that both have
            np.bincount(pairs, np.sqrt(common), len(first)) / np.sqrt(np.maximum(one[3] * other[3], 1)),  # their share
        ]
        for size, in_company, closest, _ in (one, other):
            # The last is how alike a known stranger can be, which is what gives relatives away.
            values += [np.log1p(in_company.clip(0, MANY)), in_company / size.clip(1), closest / in_company.clip(1)]
        return np.array(values, np.float32)


def _counts(rows: Ints, columns: Ints, height: int) -> Any:
    """A sparse matrix of how often each pair occurs."""
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), (height, columns.max(initial=0) + 1))


def _side_by_side(one: Any, first: Ints, other: Any, second: Ints) -> tuple[Ints, Floats, Floats]:
    """For each entry in the rows `first` of one matrix: its pair, its value, and the same column's in row `second`.

    The work depends on the first rows alone, so the second may be long.
    """
    ours, theirs = one[first].tocoo(), other.tocoo()
    keys, wanted = np.append(pair_keys(theirs.row, theirs.col), 1 << 62), pair_keys(second[ours.row], ours.col)
    found = np.searchsorted(keys, wanted)
    return ours.row, ours.data, np.append(theirs.data, 0)[found] * (keys[found] == wanted)
