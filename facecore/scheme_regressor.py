"""Any scheme's landmarks from a face's three points, by a cascade of local linear regressions.

It starts from the scheme's usual shape. As in Xiong and De la Torre (2013), each stage looks at the gradients around
the present guesses and moves them. Here each region of the face looks only at its own neighbourhood, so that a handful
of faces already teaches it something, and the cost has a bound however many points there are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from facecore.alignment import eye_frames, mapped
from facecore.arrays import Floats, Ints, Pixels
from facecore.patches import CELL, PATCH_DIRECTIONS, Stack
from facecore.picture import Picture
from facecore.schemes import Scheme, Shape, to_frame
from facecore.training import Arrays, TooLittleDataError, Training
from facecore.work import Progress

CHIP, CHIP_EYES = 144, 48  # pixels: the levelled square cut around a face, and the outer-eye distance in it
CHIP_TO_FRAME = np.array([[1 / CHIP_EYES, 0, -CHIP / CHIP_EYES / 2], [0, 1 / CHIP_EYES, -1.1], [0, 0, 1]])
PATCH = 16  # pixels
PATCH_FEATURES = (PATCH // CELL) ** 2 * PATCH_DIRECTIONS
SPANS = (0.7, 0.5, 0.4, 0.3)  # of each stage's patches, in outer-eye distances
MOST_PROBES, REGIONS, PROBES_PER_REGION = 72, 12, 8  # a probe is a point at which a patch is cut
LEAST_FACES, MOST_FACES = 3, 1000
STARTS_PER_FACE, MOST_STARTS = 40, 2400  # disturbed first guesses to learn from
THREE_POINT_NOISE = 0.03  # outer-eye distances: about a detector's error
SHAPE_NOISE, NOISE_REACH = 0.05, 0.25  # of a stage's span; points within this many outer-eye distances err together
RIDGE = 120.0


@dataclass(frozen=True)
class MarkedFaces:
    """The faces of one photo whose landmarks a person has placed."""

    open: Callable[[], Picture]
    three: Floats  # (n, 3, 2): outer eye corners and nose tip
    points: Floats  # (n, k, 2): the scheme's points; NaN where absent


@dataclass(frozen=True, eq=False)
class SchemeRegressor:
    shape: Shape
    probes: Ints  # (regions, m): the points whose patches each region looks at
    region_of: Ints  # (k,)
    stages: Floats  # (stages, k, m * PATCH_FEATURES + 1, 2): from its region's features to each point's move

    @classmethod
    def of_shape(cls, shape: Shape) -> "SchemeRegressor":
        """Looks at no pixels: it puts each point where the three points imply."""
        return cls(shape, np.empty((0, 0), int), np.zeros(len(shape.rest), int), np.empty((0, 0, 0, 2)))

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "SchemeRegressor":
        shape = Shape(arrays["rest"], arrays["with_nose"])
        return cls(shape, arrays["probes"], arrays["region_of"], arrays["stages"].astype(np.float32))

    def arrays(self) -> Arrays:
        regions = {"probes": self.probes, "region_of": self.region_of, "stages": self.stages.astype(np.float16)}
        return {"rest": self.shape.rest, "with_nose": self.shape.with_nose, **regions}

    def points_in(self, picture: Picture, three: Floats) -> Floats:
        """The landmarks (n, k, 2) of the faces with these three points (n, 3, 2); NaN for a point never yet seen."""
        guesses = self.shape.in_frame(three)
        if len(self.stages) and len(three):
            stack, which = Stack(_chips(picture, three)), np.arange(len(three))
            frames = eye_frames(_in_chips(three, three))
            for span, weights in zip(SPANS, self.stages, strict=True):
                features = _features(stack, which, mapped(frames, guesses), frames, self.probes, span)
                for region, inputs in enumerate(features):
                    own = self.region_of == region
                    guesses[:, own] += (inputs @ weights[own]).swapaxes(0, 1)
        return mapped(eye_frames(three), guesses)


def train(scheme: Scheme, photos: Sequence[MarkedFaces], seed: int = 0) -> Training[SchemeRegressor]:
    from threadpoolctl import threadpool_limits

    if sum(len(photo.three) for photo in photos) < LEAST_FACES:
        raise TooLittleDataError(f"Place the landmarks of at least {LEAST_FACES} faces first.")
    with threadpool_limits(1):  # on a busy machine, BLAS's threads spend most of their time waiting for each other
        return (yield from _train(scheme, photos, np.random.default_rng(seed)))


def _train(scheme: Scheme, photos: Sequence[MarkedFaces], random: np.random.Generator) -> Training[SchemeRegressor]:
    from sklearn.linear_model import ridge_regression

    chips, three, points = yield from _read(photos, scheme.mirror_order)
    shape = scheme.shape.fitted(three, points)
    usual = shape.in_frame(three).mean(axis=0)
    probes, region_of = _regions(usual)

    stack = Stack(chips)
    which = np.resize(random.permutation(len(chips)), min(MOST_STARTS, STARTS_PER_FACE * len(chips)))
    starts = three[which] + random.normal(0, THREE_POINT_NOISE * CHIP_EYES, (len(which), 3, 2))
    frames, guesses, truth = eye_frames(starts), shape.in_frame(starts), to_frame(starts, points[which])
    together = np.nan_to_num(np.exp(-((_distances(usual) / NOISE_REACH) ** 2) / 2))
    together /= np.maximum(np.linalg.norm(together, axis=1, keepdims=True), 1)
    stages = np.zeros((len(SPANS), len(scheme), probes.shape[1] * PATCH_FEATURES + 1, 2), np.float32)
    for stage, span in enumerate(SPANS):
        # Guesses on faces that it has learned are better than they will be on new ones: the noise makes up for it.
        guesses += together @ random.normal(0, SHAPE_NOISE * span, guesses.shape)
        for region, inputs in enumerate(_features(stack, which, mapped(frames, guesses), frames, probes, span)):
            yield Progress("Learning landmarks", 0.2 + 0.8 * (stage + region / len(probes)) / len(SPANS))
            own = region_of == region
            wanted = np.nan_to_num(truth[:, own] - guesses[:, own]).reshape(len(which), -1)  # absent points stay put
            weights = ridge_regression(inputs, wanted.astype(np.float32), RIDGE).T
            stages[stage, own] = weights.reshape(len(weights), -1, 2).swapaxes(0, 1)
            guesses[:, own] += (inputs @ weights).reshape(len(which), -1, 2)
    return SchemeRegressor(shape, probes, region_of, stages)


def errors(found: Floats, truth: Floats, three: Floats) -> Floats:
    """Each face's mean distance (n,) between found and true points (n, k, 2), in outer-eye distances.

    Points that either side lacks are passed over.
    """
    distances = np.linalg.norm(found - truth, axis=2) / np.linalg.norm(three[:, 1] - three[:, 0], axis=1)[:, None]
    return np.asarray(np.nansum(distances, axis=1) / np.maximum(np.isfinite(distances).sum(axis=1), 1))


def _read(photos: Sequence[MarkedFaces], mirror_order: list[int] | None) -> Training[tuple[Pixels, Floats, Floats]]:
    """The faces' chips, with their three points and landmarks in them; mirrored too, if the scheme allows it."""
    parts, count = [], 0
    for index, photo in enumerate(photos):
        if len(photo.three) and count < MOST_FACES:
            yield Progress("Reading photos", 0.2 * index / len(photos))
            in_chips = (_in_chips(photo.three, points) for points in (photo.three, photo.points))
            parts.append((_chips(photo.open(), photo.three), *in_chips))
            count += len(photo.three)
    chips, three, points = (np.concatenate(part) for part in zip(*parts, strict=True))
    if np.isnan(points).all():
        raise TooLittleDataError("Every landmark of these faces is marked as absent.")
    if mirror_order is None:
        return chips, three, points

    def with_mirrored(original: Floats, order: list[int]) -> Floats:
        return np.concatenate([original, original[:, order] * (-1, 1) + (CHIP, 0)])

    return (
        np.concatenate([chips, chips[..., ::-1]]),
        with_mirrored(three, [1, 0, 2]),
        with_mirrored(points, mirror_order),
    )


def _chips(picture: Picture, three: Floats) -> Pixels:
    cuts = (picture.cut(frame @ CHIP_TO_FRAME, (CHIP, CHIP)) for frame in eye_frames(three))
    return np.stack([np.asarray(Image.fromarray(cut).convert("L")) for cut in cuts])


def _in_chips(three: Floats, points: Floats) -> Floats:
    return np.asarray((to_frame(three, points) - CHIP_TO_FRAME[:2, 2]) * CHIP_EYES)


def _distances(points: Floats) -> Floats:
    return np.asarray(np.linalg.norm(points[:, None] - points, axis=2))


def _regions(usual: Floats) -> tuple[Ints, Ints]:
    """Each region's probes and each point's region, from the points' usual places (k, 2)."""
    known = np.flatnonzero(np.isfinite(usual).all(axis=1))
    distances = np.nan_to_num(_distances(usual), nan=np.inf)
    # Each next point is the furthest from those before it, so the first few of any number cover the face evenly.
    spread = [known[usual[known, 1].argmax()]]
    while len(spread) < min(MOST_PROBES, len(known)):
        spread.append(known[distances[np.ix_(known, spread)].min(axis=1).argmax()])
    sites = np.array(spread)
    centres = sites[: REGIONS if len(sites) > PROBES_PER_REGION else 1]
    nearest = np.argsort(distances[np.ix_(centres, sites)], axis=1)[:, :PROBES_PER_REGION]
    return sites[nearest], distances[centres].argmin(axis=0)


def _features(stack: Stack, which: Ints, points: Floats, frames: Floats, probes: Ints, span: float) -> list[Floats]:
    """For each region, the gradient histograms (n, m * PATCH_FEATURES + 1) around its probes among points (n, k, 2)."""
    sites, columns = np.unique(probes, return_inverse=True)
    by_site = stack.histograms(which, points[:, sites], span * frames[..., 0], PATCH)
    ones = np.ones((len(which), 1), np.float32)
    return [np.hstack([by_site[:, row].reshape(len(which), -1), ones]) for row in columns.reshape(probes.shape)]
