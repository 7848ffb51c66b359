"""The space in which one album's faces are compared, and how alike two of one person are there."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facecore.arrays import Floats, Ints, unit
from facecore.embedders.face_space import face_space

Projection = Callable[[Floats], Floats]

SFACE_MEAN = Path(__file__).with_name("sface_mean.npy")
MEAN_SAMPLE = 2000
MEAN_PRIOR = 50  # an album's own mean face counts for half once it shows this many people
SMALL_ALBUM = 2000  # faces
LONG_BURST = 5  # photos
STEADY_SIZE, FAMILIAR_SIZE = 10, 50  # faces, past which a group's size changes the bar no more


def centred(vectors: Floats, names: Ints) -> Projection:
    """Subtract the album's mean person, who is SFace's usual one until the album shows enough people."""
    sample, usual = vectors[:: 1 + len(vectors) // MEAN_SAMPLE], np.load(SFACE_MEAN)
    around_usual = unit(sample - usual)
    weights = 1 / np.maximum((around_usual @ around_usual.T > SFACE.join).sum(axis=1), 1)
    mean = ((weights @ sample + MEAN_PRIOR * usual) / (weights.sum() + MEAN_PRIOR)).astype(np.float32)
    return lambda faces: unit(faces - mean)


@dataclass(frozen=True)
class Scale:
    """What an embedder's cosines mean."""

    fit: Callable[[Floats, Ints], Projection]  # from an album's vectors (n, d) and its named people (n,), or -1
    join: float  # two lone faces of usual quality in a small album are one person above this
    spread: float  # the standard deviation of the cosine between strangers: the unit of every other constant

    def margin(self, cosines: Any, sizes: tuple[Any, Any], qualities: tuple[Any, Any], album: int) -> Floats:
        """By how many spreads the cosine between two groups' centres clears the bar for being one person.

        Both groups' numbers of faces and mean qualities are given, as numbers or arrays, and the album's faces.
        """
        smaller, larger = np.minimum(*sizes), np.maximum(*sizes)
        bar = (
            0.6 * np.log(np.minimum(smaller, STEADY_SIZE))  # averaging draws one person's centres together
            - 0.1 * np.log(np.minimum(larger, FAMILIAR_SIZE))  # someone seen often is likely to be seen again
            + 1.2 * (qualities[0] * qualities[1] - 0.5)  # one person's clear faces are very alike
            + 0.8 * (1 - qualities[0]) * (1 - qualities[1])  # blurred faces resemble each other
            + 0.2 * np.log(max(album / SMALL_ALBUM, 1))  # the more people, the more lookalikes
        )
        return np.asarray((cosines - self.join) / self.spread - bar)

    def independent(self, sizes: Any, squared_means: Any) -> Floats:
        """How many separate sightings groups are worth, from the squared lengths of their mean vectors.

        The faces of a burst are nearly one vector, and tell little more than one of them does.
        """
        usual = self.join + self.spread  # the cosine between two sightings of one person
        sightings = (1 - usual) / np.maximum(squared_means - usual, 1e-3)
        return np.asarray(np.clip(sightings, np.maximum(sizes / LONG_BURST, 1), sizes))


SFACE = Scale(centred, join=0.41, spread=0.1)
EIGENFACES = Scale(lambda vectors, names: face_space(vectors, names).project, join=0.57, spread=0.05)
SCALES = {"sface": SFACE, "eigenfaces": EIGENFACES}


def content_order(vectors: Floats) -> Ints:
    """An order that depends on the vectors (n, d) alone, and so not on the order in which files were read."""
    return np.lexsort(vectors[:, :3].T)
