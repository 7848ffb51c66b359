"""A map of faces in their leading spectral coordinates, and the cut that would part them if they were two people."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints

SHARPNESS, LEAST_SIMILARITY = 4, 0.1
EIGENVALUES = 16
FILLED, ASPECT, ROWS = 0.6, 2.5, (3, 8)  # the share of a grid's cells that hold a face, and its shape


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


@dataclass(frozen=True)
class MapLayout:
    """A map as a grid, in which no face hides another. On a true map one person's faces fall almost on one spot."""

    rows: int
    sides: list[list[int | None]]  # on each side of the cut, the face in each cell, column after column
    apart: set[int]  # the faces beyond the cut


def laid_out(drawn: SpectralMap, *, cut: bool = True) -> MapLayout:
    count = len(drawn.apart)
    rows = int(np.clip(np.ceil(np.sqrt(count / FILLED / ASPECT)), *ROWS))
    sides = [np.flatnonzero(~drawn.apart), np.flatnonzero(drawn.apart)] if cut else [np.arange(count)]
    return MapLayout(
        rows, [_cells(drawn.coordinates, faces, rows) for faces in sides], set(np.flatnonzero(drawn.apart).tolist())
    )


def _cells(coordinates: Floats, faces: Ints, rows: int) -> list[int | None]:
    """Give each face the free cell that is nearest to its place, the outermost first."""
    columns, places = int(np.ceil(len(faces) / FILLED / rows)), coordinates[faces].copy()
    places[:, 0] = (places[:, 0] - places[:, 0].min()) / max(np.ptp(places[:, 0]), 1e-12)
    # Partly by rank, so that one outlier does not press everyone else into a corner.
    ranks = np.argsort(np.argsort(places, axis=0), axis=0) / max(len(faces) - 1, 1)
    wanted = (places + ranks) / 2 * (columns - 1, rows - 1) if len(faces) > 1 else np.array([[0, rows // 2]])
    distances = ((wanted[:, None] - np.indices((columns, rows)).reshape(2, -1).T) ** 2).sum(axis=2).astype(float)
    cells: list[int | None] = [None] * (columns * rows)
    for face in np.argsort(-np.abs(ranks[:, 0] - 0.5), kind="stable"):
        cell = distances[face].argmin()
        cells[cell], distances[:, cell] = int(faces[face]), np.inf
    return cells
