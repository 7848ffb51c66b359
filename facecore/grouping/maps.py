"""A map of faces in their leading spectral coordinates, and the cut that would part them if they were two people."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints

SHARPNESS, LEAST_SIMILARITY = 4, 0.1
EIGENVALUES = 12


@dataclass(frozen=True)
class SpectralMap:
    coordinates: Floats  # (n, 2), each axis from 0 to 1; the first is the Fiedler vector
    eigenvalues: Floats  # the smallest of the normalised Laplacian; there is one near 0 for each well separated cluster
    apart: Bools  # (n,): the smaller side of the best normalised cut along the first axis, which is its far end


def spectral_map(embeddings: Floats) -> SpectralMap:
    """The Laplacian eigenmap (Belkin and Niyogi, 2003) of two or more unit embeddings (n, d). It takes n³ steps."""
    similarity = np.maximum(embeddings @ embeddings.T, LEAST_SIMILARITY).astype(float) ** SHARPNESS
    np.fill_diagonal(similarity, 0)
    degrees = similarity.sum(axis=1)
    eigenvalues, vectors = np.linalg.eigh(np.eye(len(degrees)) - similarity / np.sqrt(np.outer(degrees, degrees)))
    coordinates = (vectors / np.sqrt(degrees)[:, None])[:, [1, min(2, len(degrees) - 1)]]

    order = np.argsort(coordinates[:, 0])
    near = np.cumsum(degrees[order])[:-1]
    crossing = near - 2 * np.cumsum(np.tril(similarity[np.ix_(order, order)]).sum(axis=1))[:-1]
    apart = np.argsort(order) > np.argmin(crossing / near + crossing / (degrees.sum() - near))
    if 2 * apart.sum() > len(apart):
        apart, coordinates = ~apart, -coordinates
    coordinates = (coordinates - coordinates.min(axis=0)) / np.maximum(np.ptp(coordinates, axis=0), 1e-12)
    return SpectralMap(coordinates, eigenvalues[:EIGENVALUES].clip(0), apart)


def grid_cells(coordinates: Floats, columns: int, rows: int) -> Ints:
    """A cell (n, 2) of its own for each point of the unit square, as near to it as the others allow.

    Faces of one person fall almost on one spot of a spectral map, where their pictures would hide each other.
    """
    size = np.array([columns, rows])
    cells = np.indices((columns, rows)).reshape(2, -1).T
    # Half by rank, so that one outlier does not press everyone else into a corner.
    ranks = np.argsort(np.argsort(coordinates, axis=0), axis=0) / max(len(coordinates) - 1, 1)
    wanted = (0.1 + 0.8 * (0.7 * coordinates + 0.3 * ranks)) * (size - 1)
    distances = ((wanted[:, None] - cells) ** 2).sum(axis=2)
    chosen = np.empty(len(wanted), np.intp)
    for point in np.argsort(-np.abs(coordinates[:, 0] - 0.5), kind="stable"):
        chosen[point] = distances[point].argmin()
        distances[:, chosen[point]] = np.inf
    return np.asarray(cells[chosen])
