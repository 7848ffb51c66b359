"""Grouping as Veino (2004) did it, with a dense matrix and a given number of groups. For comparison only."""

import numpy as np

from facecore.arrays import Floats, Ints, Pixels, unit

COMPONENTS = 20


def pixel_coordinates(crops: Pixels) -> Floats:
    """Face-space coordinates (n, k) of RGB crops (n, h, w, 3): grey, scaled to sum to 1, on their own eigenfaces."""
    from sklearn.decomposition import PCA

    grey = crops.mean(axis=3).reshape(len(crops), -1) + 1e-6
    pca = PCA(min(COMPONENTS, len(crops)), random_state=0)
    return np.asarray(pca.fit_transform(grey / grey.sum(axis=1, keepdims=True)))


def gaussian_similarity(coordinates: Floats) -> Floats:
    """Similarities (n, n) of 0-1, on the scale of the distance within which a tenth of all pairs lie."""
    from scipy.spatial.distance import pdist, squareform

    squared = pdist(coordinates, "sqeuclidean")
    return np.asarray(np.exp(-squareform(squared) / max(np.quantile(squared, 0.1), 1e-30)))


def kmeans_groups(coordinates: Floats, count: int) -> Ints:
    """A group (n,) for each row; fewer than `count` groups if there are fewer distinct rows."""
    from sklearn.cluster import KMeans

    distinct = len(np.unique(coordinates, axis=0))
    return np.asarray(KMeans(min(count, distinct), n_init=5, random_state=0).fit_predict(coordinates))


def spectral_groups(similarity: Floats, count: int) -> Ints:
    """k-means on the leading eigenvectors of the normalised similarities (Ng, Jordan and Weiss, 2002)."""
    roots = np.sqrt(similarity.sum(axis=1))
    leading = np.linalg.eigh(similarity / np.outer(roots, roots))[1][:, -count:]
    return kmeans_groups(unit(leading), count)
