"""Normalised cuts (Shi and Malik, 2000), made in all pieces of a sparse graph at once."""

from typing import Any

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping import tuning
from facecore.grouping.faces import pair_keys, renumbered
from facecore.work import Work

WALK_STEPS = 40
MOST_ROUNDS = 24


def graph_of(first: Ints, second: Ints, weights: Floats, size: int) -> Any:
    """A symmetric sparse matrix from links that may be given in one direction or in both."""
    from scipy.sparse import csr_array

    graph = csr_array((weights, (first, second)), shape=(size, size))
    return graph.maximum(graph.T)


def pieces(graph: Any, photos: Ints) -> Work[Ints]:
    """A label (n,) for each node, after cutting every piece in two for as long as it seems to hold two people.

    It does if it has a weak cut, or if more than a few of its nodes share `photos` (n,) with others of them.
    """
    from scipy.sparse.csgraph import connected_components

    labels, nodes = np.zeros(graph.shape[0], np.intp), np.arange(graph.shape[0])
    for done in range(MOST_ROUNDS):
        count, piece = connected_components(graph, directed=False)
        labels[nodes] = labels.max(initial=0) + 1 + piece
        if count == len(nodes):
            break
        side, cuts = weakest_cuts(graph, piece)
        links = graph.tocoo()
        links.data[side[links.row] != side[links.col]] = 0
        sizes, in_photos = np.bincount(piece), np.bincount(np.unique(pair_keys(piece, photos[nodes])) >> 32)
        is_mixed = (sizes - in_photos) * tuning.FACES_PER_OBJECTION**2 > sizes
        again = np.flatnonzero(((cuts < tuning.WEAK_CUT) | is_mixed)[piece])
        if not len(again):
            break
        graph, nodes = links.tocsr()[again][:, again], nodes[again]
        graph.eliminate_zeros()
        yield done / MOST_ROUNDS
    return renumbered(labels)


def weakest_cuts(graph: Any, piece: Ints) -> tuple[Bools, Floats]:
    """Each node's side (n,) of the best cut along its piece's Fiedler vector, and each piece's normalised cut (k,).

    `piece` (n,) numbers the connected pieces from 0. A piece of one node has an infinite cut.
    """
    degrees = np.maximum(graph.sum(axis=1, dtype=float), 1e-9)
    order = np.lexsort((fiedler_vectors(graph, piece, degrees), piece))
    rank, sorted_piece = np.argsort(order), piece[order]
    starts = np.searchsorted(sorted_piece, np.arange(piece.max() + 1))
    # Moving a node to the near side cuts its links to later nodes and mends those to earlier ones.
    links = graph.tocoo()
    crossing = np.bincount(rank[links.row], links.data * np.sign(rank[links.col] - rank[links.row]), len(piece))
    near = np.cumsum(degrees[order])
    near -= (near - degrees[order])[starts][sorted_piece]
    far = np.bincount(piece, degrees)[sorted_piece] - near
    cuts = np.cumsum(crossing) * (1 / np.maximum(near, 1e-9) + 1 / np.maximum(far, 1e-9))
    cuts[starts - 1] = np.inf  # after a piece's last node
    best = np.lexsort((cuts, sorted_piece))[starts]
    return rank <= best[piece], cuts[best]


def fiedler_vectors(graph: Any, piece: Ints, degrees: Floats) -> Floats:
    """Each piece's second eigenvector of the random-walk Laplacian, side by side (n,), by power iteration.

    Where several eigenvalues are near zero the result mixes their vectors, which serves as well for a cut.
    """
    volumes = np.bincount(piece, degrees)
    values = np.random.default_rng(0).standard_normal(len(piece))
    for _ in range(WALK_STEPS):
        values = values + 2 * (graph @ values) / degrees  # a lazy walk, or negative eigenvalues would win
        values -= (np.bincount(piece, values * degrees) / volumes)[piece]
        values /= np.sqrt(np.bincount(piece, values**2) + 1e-30)[piece]
    return values
