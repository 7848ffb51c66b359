"""Three landmarks from a face's box, by a cascade of linear regressions (Xiong and De la Torre, 2013).

Each stage looks at the gradients around the present guesses, turned so that the eyes are level, and moves the guesses.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from facecore.alignment import eye_frames, points_from_boxes
from facecore.arrays import Floats, Ints, Pixels
from facecore.patches import CELL, PATCH_DIRECTIONS, Stack, blurred, boxes_of, chips, spots_of
from facecore.picture import Picture
from facecore.training import Example, Training, load_arrays
from facecore.work import Progress

STARTER = Path(__file__).with_name("landmarks.npz")
CHIP, CHIP_FACE = 96, 52  # pixels: the square cut around a face, and the face's height in it
PATCH = 20  # pixels
SPANS = (1.5, 1.2, 0.9, 0.7, 0.6)  # of each stage's patches, in outer-eye distances
INPUTS = 3 * (PATCH // CELL) ** 2 * PATCH_DIRECTIONS + 1
LARGEST_MOVE = 0.3  # outer-eye distances in one stage, so that a box without a face still gets sane points
USUAL = points_from_boxes(boxes_of(np.array([[CHIP / 2, CHIP / 2, CHIP_FACE]])))
LEAST_FACES, MOST_FACES, STARTS = 10, 1000, 4000  # to learn from; first guesses in all
RIDGE = 120.0


@dataclass(frozen=True, eq=False)
class LandmarkRegressor:
    stages: Floats  # (stages, INPUTS, 6): from features to moves in the face's own frame

    @staticmethod
    @cache
    def starter() -> "LandmarkRegressor":
        """The model that ships with the package."""
        return LandmarkRegressor(**load_arrays(STARTER))

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        """The landmarks (n, 3, 2) of the faces in boxes (n, 4)."""
        if not len(boxes):
            return np.empty((0, 3, 2))
        spots = spots_of(boxes)
        points = self.refined(chips(picture, spots, CHIP, CHIP_FACE), np.repeat(USUAL, len(boxes), axis=0), len(SPANS))
        return np.asarray(spots[:, None, :2] + (points - CHIP / 2) * spots[:, None, 2:] / CHIP_FACE)

    def refined(self, grey: Pixels, points: Floats, stages: int = 2) -> Floats:
        """Better landmarks (n, 3, 2) in grey cuts (n, h, w) with faces about CHIP_FACE high.

        Only the last `stages` run: two are enough for guesses that are already near.
        """
        stack, which = Stack(grey), np.arange(len(grey))
        for span, weights in zip(SPANS[-stages:], self.stages[-stages:], strict=True):
            points = _moved(points, _features(stack, which, points, span) @ weights)
        return points

    def adapting(self, examples: Sequence[Example], seed: int = 0) -> Training["LandmarkRegressor"]:
        """Learn what this regressor gets wrong on the examples' known points. With too few, it stays as it is."""
        from sklearn.linear_model import ridge_regression

        if sum(np.isfinite(example.points).all(axis=(1, 2)).sum() for example in examples) < LEAST_FACES:
            return self
        random = np.random.default_rng(seed)
        cuts, truth = yield from _read(examples)
        stack = Stack(cuts)
        which = np.resize(random.permutation(len(cuts)), min(STARTS, 10 * len(cuts)))
        points, truth, stages = _first_guesses(len(which), random), truth[which], []
        for index, (span, weights) in enumerate(zip(SPANS, self.stages, strict=True)):
            yield Progress("Learning landmarks", 0.3 + 0.7 * index / len(SPANS))
            features = _features(stack, which, points, span, random).astype(float)
            wanted = np.linalg.solve(eye_frames(points)[..., :2], (truth - points).swapaxes(1, 2)).reshape(-1, 6)
            stages.append(weights + ridge_regression(features, wanted - features @ weights, RIDGE).T)
            # Guesses on faces that it has learned are better than they will be on new ones: the noise makes up for it.
            points = _moved(points, features @ stages[-1] + random.normal(0, 0.04, wanted.shape))
        return LandmarkRegressor(np.array(stages, np.float32))


def _read(examples: Sequence[Example]) -> Training[tuple[Pixels, Floats]]:
    """Chips of the faces with known points, and those points in them: as they are, blurred, and both mirrored."""
    cuts, places, count = [], [], 0
    for index, example in enumerate(examples):
        known = np.isfinite(example.points).all(axis=(1, 2))
        if known.any() and count < MOST_FACES:
            yield Progress("Learning landmarks", 0.3 * index / len(examples))
            spots = spots_of(example.boxes[known])
            cuts.append(chips(example.open(), spots, CHIP, CHIP_FACE))
            places.append((example.points[known] - spots[:, None, :2]) * CHIP_FACE / spots[:, None, 2:] + CHIP / 2)
            count += len(spots)
    sharp, points = np.concatenate(cuts), np.concatenate(places)
    both = np.concatenate([sharp, blurred(blurred(blurred(sharp.astype(np.float32)))).astype(np.uint8)])
    mirrored = points[:, [1, 0, 2]] * np.array([-1, 1]) + np.array([CHIP, 0])
    return np.concatenate([both, both[..., ::-1]]), np.concatenate([points, points, mirrored, mirrored])


def _first_guesses(count: int, random: np.random.Generator) -> Floats:
    """The usual points (n, 3, 2), as far off as a detector's boxes and tilted heads put them."""
    turns = np.exp(random.normal(0, 0.1, (count, 1)) + 1j * random.normal(0, 0.15, (count, 1)))
    turned = ((USUAL - CHIP / 2) @ np.array([1, 1j])) * turns
    shifts = random.normal(0, 0.05 * CHIP_FACE, (count, 1, 2))
    return np.asarray(np.stack([turned.real, turned.imag], axis=2) + CHIP / 2 + shifts)


def _features(
    stack: Stack, which: Ints, points: Floats, span: float, random: np.random.Generator | None = None
) -> Floats:
    """Gradient histograms (n, INPUTS) around the points; with `random`, of degraded patches."""
    histograms = stack.histograms(which, points, span * (points[:, 1] - points[:, 0]), PATCH, random)
    return np.column_stack([histograms.reshape(len(points), -1), np.ones(len(points))])


def _moved(points: Floats, moves: Floats) -> Floats:
    moves = np.clip(moves, -LARGEST_MOVE, LARGEST_MOVE).reshape(-1, 2, 3)
    return np.asarray(points + (eye_frames(points)[..., :2] @ moves).swapaxes(1, 2))
