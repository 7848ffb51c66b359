"""Taking age out of an embedding. Small children all look alike to a face network, and change fast.

Apparent age is only a means of comparing faces. It is never shown or exported.
"""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Ints, unit
from facecore.grouping import tuning
from facecore.grouping.summaries import AGE_OFFSET, sums_by_label

RIDGE = 1.5
YOUNGEST, OLDEST = 1.2, 3.8  # as log(age + AGE_OFFSET); the estimate is not to be trusted outside these
CHILD, ADULT = 2.4, 3.3  # likewise; growth is discounted in full below the first, and not at all above the second
ADULT_WEIGHT = 0.5


@dataclass(frozen=True)
class AgeModel:
    weights: Floats  # (d + 1,): a linear estimate of log(age + AGE_OFFSET), the constant last
    means: Floats  # (3, d): the mean embedding at each age, as a quadratic in that estimate
    whitening: Floats  # (d, d): shrinks the directions in which one person changes as they grow

    def log_ages(self, embeddings: Floats) -> Floats:
        return np.asarray(np.clip(embeddings @ self.weights[:-1] + self.weights[-1], YOUNGEST, OLDEST))

    def remove(self, embeddings: Floats) -> tuple[Floats, Floats]:
        """How each face (n, d) differs from others of its age, and the apparent ages (n,)."""
        log_ages = self.log_ages(embeddings)
        own = embeddings - _powers(log_ages) @ self.means
        youth = np.interp(log_ages, (CHILD, ADULT), (1, 0)).astype(np.float32)[:, None]
        return own + youth * (own @ self.whitening.astype(np.float32) - own), np.exp(log_ages) - AGE_OFFSET


def _powers(log_ages: Floats) -> Floats:
    return np.vander(log_ages - (YOUNGEST + OLDEST) / 2, 3).astype(np.float32)


def learn_ages(embeddings: Floats, people: Ints, ages: Floats, adults: Floats, adult_weights: Floats) -> AgeModel:
    """Learn from embeddings (n, d) of people at many ages.

    `adults` (m, d) are unlabelled faces from other cameras, which steady the mean.
    Their weights count each person once.
    """
    size, targets = embeddings.shape[1], np.log(ages + AGE_OFFSET)
    centred = embeddings - embeddings.mean(axis=0)
    slopes = np.linalg.solve(centred.T @ centred + RIDGE * np.eye(size), centred.T @ (targets - targets.mean()))
    weights = np.append(slopes, targets.mean() - embeddings.mean(axis=0) @ slopes).astype(np.float32)
    estimate = AgeModel(weights, np.empty(0), np.empty(0)).log_ages

    everyone = np.vstack([embeddings, adults])
    roots = np.sqrt(np.append(np.ones(len(embeddings)), ADULT_WEIGHT * adult_weights))[:, None]
    means = np.linalg.lstsq(_powers(estimate(everyone)) * roots, everyone * roots)[0].astype(np.float32)
    own = embeddings - _powers(estimate(embeddings)) @ means
    return AgeModel(weights, means, _whitening_within(own, people))


def _whitening_within(embeddings: Floats, people: Ints) -> Floats:
    """A symmetric matrix (d, d) that shrinks the directions in which one person's embeddings (n, d) differ.

    This is within-class covariance normalisation.
    """
    _, people, sizes = np.unique(people, return_inverse=True, return_counts=True)
    centres = sums_by_label(embeddings, (1 / sizes[people]).astype(np.float32), people, len(sizes))
    differences = unit((embeddings - centres[people])[sizes[people] > 1])
    prior = tuning.GROWTH_PRIOR * np.eye(embeddings.shape[1])
    variances, directions = np.linalg.eigh(differences.T @ differences + prior)
    scales = variances**-0.5
    return np.asarray(directions * (scales / scales.mean()) @ directions.T, np.float32)
