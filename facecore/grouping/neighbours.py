"""Nearest neighbours by cosine, a block at a time, so that no dense matrix of a large album is ever held."""

from typing import Any

import numpy as np

from facecore.arrays import Floats, Ints
from facecore.work import Work

FEW_PAIRS = 10_000_000  # numpy compares these in less time than faiss takes to import
EXACT_PAIRS = 500_000_000
PAIRS_PER_BLOCK = 20_000_000
VECTORS_PER_CELL, CELLS_SEARCHED = 200, 24


def nearest(queries: Floats, known: Floats, count: int) -> Work[tuple[Ints, Ints, Floats]]:
    """Link each unit vector of (n, d) to the `count` most like it in (m, d): query, known and cosine of each link.

    The search is exact up to EXACT_PAIRS comparisons. Beyond that it looks only in the k-means cells near each query.
    """
    count, pairs = min(count, len(known)), len(queries) * len(known)
    if pairs == 0:
        return np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32)
    if pairs <= FEW_PAIRS:
        everything = queries @ known.T
        found = np.argpartition(everything, -count, axis=1)[:, -count:]
        cosines = np.take_along_axis(everything, found, axis=1)
    else:
        exact = pairs <= EXACT_PAIRS or len(known) < VECTORS_PER_CELL * CELLS_SEARCHED
        index = yield from _index(known, exact)
        step = 1 + PAIRS_PER_BLOCK // (len(known) if exact else VECTORS_PER_CELL * CELLS_SEARCHED)
        found, cosines = np.empty((len(queries), count), np.intp), np.empty((len(queries), count), np.float32)
        for start in range(0, len(queries), step):
            yield start / len(queries)
            block = slice(start, start + step)
            cosines[block], found[block] = index.search(queries[block], count)
    rows, columns = np.nonzero(found >= 0)
    return rows, found[rows, columns], cosines[rows, columns]


def _index(known: Floats, exact: bool) -> Work[Any]:
    import faiss

    size = known.shape[1]
    # In cells, candidates are found by 4-bit codes and then ranked by their true cosines.
    layout = "Flat" if exact else f"IVF{len(known) // VECTORS_PER_CELL},PQ{size // 2}x4fs,RFlat"
    index = faiss.index_factory(size, layout, faiss.METRIC_INNER_PRODUCT)
    if not exact:
        cells = faiss.extract_index_ivf(index)
        cells.cp.niter, cells.cp.max_points_per_centroid, cells.nprobe = 4, 40, CELLS_SEARCHED
        yield 0
        index.train(known)
        yield 0
    index.add(known)
    return index
