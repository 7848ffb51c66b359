"""Nearest neighbours by cosine, a block at a time, so that no dense matrix of a large album is ever held."""

import numpy as np

from facecore.arrays import Floats, Ints, unit
from facecore.grouping.faces import members_of
from facecore.work import Work, between

EXACT_PAIRS = 200_000_000
PAIRS_PER_BLOCK = 2_000_000
ROWS_PER_BLOCK = 4000
FOLDS = 16
VECTORS_PER_CELL, CELLS_SEARCHED, BEST_PER_CELL = 250, 16, 2
KMEANS_ROUNDS, KMEANS_SAMPLE_PER_CELL = 4, 40


def nearest(queries: Floats, known: Floats, count: int) -> Work[tuple[Ints, Ints, Floats]]:
    """Link each unit vector of (n, d) to the `count` most like it in (m, d): query, known and cosine of each link.

    The search is exact up to EXACT_PAIRS comparisons. Beyond that it looks only in the k-means cells near each query.
    """
    count, pairs = min(count, len(known)), len(queries) * len(known)
    if pairs == 0:
        return np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32)
    exact = pairs <= EXACT_PAIRS or min(len(known), len(queries)) < VECTORS_PER_CELL * CELLS_SEARCHED
    found, cosines = yield from (_exact if exact else _by_cells)(queries, known, count)
    rows, columns = np.nonzero(cosines > -np.inf)
    return rows, found[rows, columns].astype(np.intp), cosines[rows, columns]


def paired_cosines(vectors: Floats, first: Ints, others: Floats, second: Ints) -> Floats:
    """The dot product of `vectors[first]` and `others[second]`, row by row, without a full copy of either."""
    cosines = np.empty(len(first), np.float32)
    for start in range(0, len(first), ROWS_PER_BLOCK):
        block = slice(start, start + ROWS_PER_BLOCK)
        cosines[block] = np.einsum("nd,nd->n", vectors[first[block]], others[second[block]])
    return cosines


def _largest(values: Floats, count: int) -> tuple[Ints, Floats]:
    """The columns (n, count) of each row's largest values, and those values, in no order."""
    width = values.shape[1] // FOLDS
    if width <= 2 * count:
        columns = np.argpartition(values, -count, axis=1)[:, -count:]
        return columns, np.take_along_axis(values, columns, axis=1)
    # Maxima are far quicker than partitioning, so rows are folded, and only the best columns are unfolded again.
    folded = values[:, : width * FOLDS].reshape(len(values), FOLDS, width).max(axis=1)
    unfolded = (_largest(folded, count)[0][:, :, None] + width * np.arange(FOLDS)).reshape(len(values), -1)
    columns = np.hstack([unfolded, np.tile(np.arange(width * FOLDS, values.shape[1]), (len(values), 1))])
    candidates = np.take_along_axis(values, columns, axis=1)
    best = np.argpartition(candidates, -count, axis=1)[:, -count:]
    return np.take_along_axis(columns, best, axis=1), np.take_along_axis(candidates, best, axis=1)


def _exact(queries: Floats, known: Floats, count: int) -> Work[tuple[Ints, Floats]]:
    found, cosines = np.empty((len(queries), count), np.int32), np.empty((len(queries), count), np.float32)
    step = 1 + PAIRS_PER_BLOCK // len(known)
    for start in range(0, len(queries), step):
        block = slice(start, start + step)
        found[block], cosines[block] = _largest(queries[block] @ known.T, count)
        yield start / len(queries)
    return found, cosines


def _cell_centres(known: Floats) -> Work[Floats]:
    """Spherical k-means on a sample."""
    sample = np.ascontiguousarray(known[:: VECTORS_PER_CELL // KMEANS_SAMPLE_PER_CELL])
    centres = sample[::KMEANS_SAMPLE_PER_CELL].copy()
    for done in range(KMEANS_ROUNDS):
        cells, _ = yield from between(done / KMEANS_ROUNDS, (done + 1) / KMEANS_ROUNDS, _exact(sample, centres, 1))
        for cell, members in members_of(cells[:, 0]).items():
            centres[cell] = unit(sample[members].sum(axis=0))
    return centres


def _by_cells(queries: Floats, known: Floats, count: int) -> Work[tuple[Ints, Floats]]:
    """An inverted file: the best `count` of each query's nearest cell compete with the best few of the next cells."""
    centres = yield from between(0, 0.1, _cell_centres(known))
    probes, closeness = yield from between(0.1, 0.2, _exact(queries, centres, min(CELLS_SEARCHED, len(centres))))
    probes = np.take_along_axis(probes, np.argsort(-closeness, axis=1), axis=1)
    cells = probes if queries is known else (yield from between(0.2, 0.3, _exact(known, centres, 1)))[0]
    contents = members_of(cells[:, 0])
    shape = len(queries), count + BEST_PER_CELL * probes.shape[1]
    found, cosines = np.zeros(shape, np.int32), np.full(shape, -np.inf, np.float32)
    for cell, visits in members_of(probes.ravel()).items():
        if (members := contents.get(cell)) is None:
            continue
        vectors = known[members].T
        for part in np.array_split(visits, 1 + len(visits) * len(members) // PAIRS_PER_BLOCK):
            rows, ranks = np.divmod(part, probes.shape[1])
            block, home, kept = queries[rows] @ vectors, ranks == 0, min(count, len(members))
            best, cosines[rows[home], :kept] = _largest(block[home], kept)
            found[rows[home], :kept], block[home] = members[best], -np.inf
            for place in range(BEST_PER_CELL):
                best, column = block.argmax(axis=1), count + BEST_PER_CELL * ranks + place
                found[rows, column], cosines[rows, column] = members[best], block[np.arange(len(rows)), best]
                block[np.arange(len(rows)), best] = -np.inf
        yield 0.3 + 0.7 * cell / len(centres)
    best, cosines = _largest(cosines, count)
    return np.take_along_axis(found, best, axis=1), cosines
