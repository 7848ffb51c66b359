"""Training with bootstrapping (Sung and Poggio, 1998; Rowley, Baluja and Kanade, 1998).

It learns from augmented faces, and from non-faces of three sources: rejected boxes, photos and plain patterns.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice

import numpy as np
from PIL import Image

from facecore.arrays import Floats, Ints, Pixels
from facecore.detectors.window import features, rejection
from facecore.detectors.window.detector import WindowDetector
from facecore.detectors.window.network import Network, Samples
from facecore.detectors.window.pyramid import OFFSET_UNIT, Pyramid
from facecore.detectors.window.rejection import Rejection
from facecore.detectors.window.settings import Settings
from facecore.geometry import iou
from facecore.landmarks import LandmarkRegressor
from facecore.patches import Stack, boxes_of, chips, degraded, spots_of
from facecore.picture import Picture
from facecore.training import Example, TooLittleDataError, Training, on_every_core, within
from facecore.work import Progress

CHIP, CHIP_FACE = 64, 34  # pixels: the square kept around each face, and the face's height in it
SMALLEST_FACE = 16  # pixels; a smaller one teaches nothing
BACKGROUND_PIXELS = 250_000
MOST_BACKGROUNDS = 200  # scanning them in every round is most of a training's time
TILT = np.radians(9)

LEAST_FACES, LEAST_COMPLETE, LEAST_REJECTED = 10, 3, 10
VARIANTS, MOST_VARIANTS = 20, 60_000  # augmented windows in a round: of each face, of all faces
MOST_NEW_NON_FACES = 40_000  # in a round
VALIDATION_EVERY = 10
NOT_THE_FACE = 0.2  # IoU
HARDEST_KEPT = 48
MOST_CHECKS, TYPICAL_WORST = 30, -1.0  # photos kept out of bootstrapping; log-odds of their worst false window
BATCH = 256
DEFAULTS = Settings()


@dataclass(frozen=True)
class Background:
    """A small grey copy of a photo, to take non-faces from."""

    grey: Pixels
    boxes: Floats  # where it has faces, or may have

    def view(self, random: np.random.Generator) -> tuple[Picture, Floats]:
        """The photo and its faces at another size, perhaps mirrored or turned: new non-faces in every round."""
        size = np.maximum(np.round(np.array(self.grey.shape[::-1]) * random.uniform(0.8, 1.1)), 1).astype(int)
        pixels = np.asarray(Image.fromarray(self.grey).resize(tuple(size), Image.Resampling.BICUBIC))
        boxes = self.boxes * np.tile(size / self.grey.shape[::-1], 2)
        for axis in np.flatnonzero(random.random(2) < (0.5, 0.25)).tolist():
            pixels = np.flip(pixels, 1 - axis)
            boxes[:, axis] = size[axis] - boxes[:, axis] - boxes[:, axis + 2]
        if random.random() < 0.2:
            pixels, boxes = pixels.T, boxes[:, [1, 0, 3, 2]]
        return Picture.of(pixels), boxes


@dataclass(frozen=True)
class Material:
    faces: Pixels  # (n, CHIP, CHIP)
    rejected: Pixels  # (m, CHIP, CHIP)
    backgrounds: list[Background]


def read(examples: Sequence[Example], most_backgrounds: int = MOST_BACKGROUNDS) -> Training[Material]:
    """Open each photo once, and keep only what training needs of it. Completed photos become backgrounds first."""
    chosen = set(sorted(range(len(examples)), key=lambda index: not examples[index].complete)[:most_backgrounds])
    parts = yield from on_every_core(
        "Reading photos", lambda index: _material_of(examples[index], index in chosen), range(len(examples))
    )
    faces, rejected = np.concatenate([part.faces for part in parts]), np.concatenate([part.rejected for part in parts])
    return Material(faces, rejected, [background for part in parts for background in part.backgrounds])


def _material_of(example: Example, as_background: bool) -> Material:
    picture, spots = example.open(), spots_of(example.boxes)
    backgrounds = [_background(picture, example)] if as_background else []
    faces = chips(picture, spots[spots[:, 2] >= SMALLEST_FACE], CHIP, CHIP_FACE)
    return Material(faces, chips(picture, spots_of(example.rejected), CHIP, CHIP_FACE), backgrounds)


def _background(picture: Picture, example: Example) -> Background:
    scale = min(1, (BACKGROUND_PIXELS / np.prod(picture.size)) ** 0.5)
    grey, boxes = np.asarray(picture.resized(scale).convert("L")), example.boxes * scale
    if not example.complete:
        # It may have faces that nobody marked. The rest is worth having: on faces alone, the networks grow credulous.
        boxes = np.vstack([boxes, WindowDetector.starter().find(Picture.of(grey))[0]])
    return Background(grey, boxes)


def jittered(
    stack: Stack, which: Ints, size: tuple[int, int], face: float, reach: float, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Windows on chips, turned, shifted, resized and half of them mirrored, with the offsets (n, 3) to their faces.

    `reach` is the largest shift, in tenths of a face.
    """
    offsets = random.uniform(-reach, reach, (len(which), 3)) * np.array([1, 1, 1.3])
    angles = random.normal(0, TILT, len(which))
    heights = CHIP_FACE * np.exp(-OFFSET_UNIT * offsets[:, 2])
    shifts = (offsets[:, 0] + 1j * offsets[:, 1]) * np.exp(1j * angles) * OFFSET_UNIT * heights
    windows = stack.cut(which, CHIP / 2 - np.column_stack([shifts.real, shifts.imag]), heights / face, size, angles)
    mirrored = random.random(len(which)) < 0.5
    windows[mirrored] = windows[mirrored, :, ::-1]
    offsets[mirrored, 0] *= -1
    return windows, offsets.astype(np.float32)


def plain_patterns(count: int, size: tuple[int, int], random: np.random.Generator) -> Floats:
    """Non-faces (n, h, w) that photos may lack: flat patches, noise and straight edges."""
    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(-1, 1, size[1]))
    angle, place, dark, light = random.random((4, count, 1, 1))
    kind = np.arange(count)[:, None, None] % 3
    edges = x * np.cos(2 * np.pi * angle) + y * np.sin(2 * np.pi * angle) > place - 0.5
    pattern = np.select([kind == 1, kind == 2], [random.random((count, *x.shape)), edges])
    return np.asarray(255 * (dark + (light - dark) * pattern), np.float32)


def turned_over(windows: Floats, random: np.random.Generator) -> Floats:
    """Non-faces (n, h, w), some of them mirrored and some flipped."""
    mirrored, flipped = random.random((2, len(windows), 1, 1)) < np.array([0.5, 0.1]).reshape(2, 1, 1, 1)
    windows = np.where(mirrored, windows[..., ::-1], windows)
    return np.where(flipped, windows[:, ::-1], windows)


@dataclass
class _Ensemble:
    """Networks that see the same kind of window, and the non-faces gathered for them."""

    networks: list[Network]
    bases: Sequence[Network | None]
    size: tuple[int, int]
    face: float
    reach: float
    describe: Callable[[Floats], Floats]
    non_faces: list[Pixels] = field(default_factory=list)

    def cut(self, pyramid: Pyramid, spots: Floats) -> Pixels:
        return pyramid.cut(spots, self.size, self.face).round().astype(np.uint8)


def train(examples: Sequence[Example], settings: Settings = DEFAULTS, seed: int = 0) -> Training[WindowDetector]:
    """Learn from the examples' faces, their rejected boxes, and whatever else their completed photos show."""
    complete = sum(example.complete for example in examples)
    _check_enough(sum(len(e.boxes) for e in examples), complete, sum(len(e.rejected) for e in examples))
    material = yield from within(0, 0.1, read(examples))
    _check_enough(len(material.faces), complete, len(material.rejected))
    landmarks = yield from within(0.1, 0.15, LandmarkRegressor.starter().adapting(examples, seed))
    starter = WindowDetector.starter() if settings.from_starter else None
    base = starter if starter and starter.settings.shape == settings.shape else None
    return (yield from within(0.15, 1, bootstrap(material, settings, landmarks, base, seed)))


def _check_enough(faces: int, complete: int, rejected: int) -> None:
    wanted = []
    if faces < LEAST_FACES:
        wanted.append(f"confirm at least {LEAST_FACES - faces} more clear faces")
    if complete < LEAST_COMPLETE and rejected < LEAST_REJECTED:
        wanted.append(
            f"mark {LEAST_COMPLETE - complete} more photos as complete or reject {LEAST_REJECTED - rejected} more boxes"
        )
    if wanted:
        raise TooLittleDataError(f"There is too little to learn from: {', and '.join(wanted)}.")


def bootstrap(
    material: Material, settings: Settings, landmarks: LandmarkRegressor, base: WindowDetector | None, seed: int
) -> Training[WindowDetector]:
    """Train on random non-faces; then, round by round, add the detector's own false boxes and train on."""
    random = np.random.default_rng(seed)
    detector = _untrained(settings, landmarks, random)
    if base:
        detector = replace(detector, networks=deepcopy(base.networks), rejection=deepcopy(base.rejection))
    ensembles = _ensembles(detector, base)
    shuffled = [material.backgrounds[index] for index in random.permutation(len(material.backgrounds))]
    aside = min(MOST_CHECKS, len(shuffled) // 6) if settings.rounds else 0
    checks, material = shuffled[:aside], replace(material, backgrounds=shuffled[aside:])
    # A trained base makes mistakes worth learning from at once, and needs no round of random non-faces.
    rounds = [False] * (not base or not settings.rounds) + [True] * settings.rounds
    share = 0.95 / len(rounds)
    for number, trained in enumerate(rounds):
        start = number * share
        mining = _gather(material, detector, ensembles, trained, random)
        yield from within(start, start + 0.4 * share, mining)
        stage = f"Learning, round {number + 1} of {len(rounds)}"
        for ensemble in ensembles[1:]:
            for _ in _fit(ensemble, material, "adam", DEFAULTS.epochs, random):
                yield Progress(stage, start + 0.5 * share)
        for done, loss, validation_loss in _fit(ensembles[0], material, settings.algorithm, settings.epochs, random):
            yield Progress(stage, start + (0.6 + 0.4 * done) * share, loss=loss, validation_loss=validation_loss)
    if checks:
        yield from within(0.95, 1, _calibrate(detector, checks, random))
    return replace(detector, hardest=_hardest(detector, ensembles[0].non_faces))


def _untrained(settings: Settings, landmarks: LandmarkRegressor, random: np.random.Generator) -> WindowDetector:
    blank = np.zeros((1, settings.height, settings.width), np.uint8)
    inputs = features.describe(blank.astype(np.float32), settings.gradients).shape[1]
    networks = [Network.random(inputs, settings.hidden, settings.units, random) for _ in range(settings.networks)]
    stages = (Network.random(rejection.INPUTS, hidden, "relu", random) for hidden in (0, rejection.HIDDEN))
    return WindowDetector(settings, networks, Rejection(*stages) if settings.rejection else None, landmarks, blank[:0])


def _ensembles(detector: WindowDetector, base: WindowDetector | None) -> list[_Ensemble]:
    """The voting networks' ensemble, then the rejection stages' if there are any."""
    settings = detector.settings
    describe = partial(features.describe, gradients=settings.gradients)
    bases = base.networks if base else [None] * settings.networks
    ensembles = [_Ensemble(detector.networks, bases, settings.size, settings.face, 0.6, describe)]
    if stages := detector.rejection:
        earlier = [base.rejection.linear, base.rejection.network] if base and base.rejection else [None] * 2
        networks = [stages.linear, stages.network]
        ensembles.append(_Ensemble(networks, earlier, rejection.SIZE, rejection.FACE, 1.0, rejection.describe))
    return ensembles


def _gather(
    material: Material, detector: WindowDetector, ensembles: list[_Ensemble], trained: bool, random: np.random.Generator
) -> Training[None]:
    """Add non-faces from every photo: the detector's mistakes once it is trained, random ones before."""
    each = max(1, min(VARIANTS * len(material.faces), MOST_NEW_NON_FACES) // max(1, len(material.backgrounds)))

    def non_faces(job: tuple[Background, np.random.Generator]) -> list[Pixels]:
        background, random = job
        picture, faces = background.view(random)
        pyramid = Pyramid(picture, detector.settings)
        if trained:
            chosen = _mistakes(detector, pyramid, each, faces, random)
        else:
            chosen = [_clear_of(faces, _random_spots(picture.size, each, random))] * len(ensembles)
        return [ensemble.cut(pyramid, spots) for ensemble, spots in zip(ensembles, chosen, strict=True)]

    jobs = list(zip(material.backgrounds, random.spawn(len(material.backgrounds)), strict=True))
    for found in (yield from on_every_core("Looking for false boxes", non_faces, jobs)):
        for ensemble, windows in zip(ensembles, found, strict=True):
            ensemble.non_faces.append(windows)


def _mistakes(
    detector: WindowDetector, pyramid: Pyramid, count: int, faces: Floats, random: np.random.Generator
) -> list[Floats]:
    """For each ensemble, the spots away from the faces that its networks take most readily for one."""
    windows, candidates = detector.rejection.survivors(pyramid) if detector.rejection else (None, None)
    hardest = _clear_of(faces, detector.scan(pyramid, candidates)[0])[:count]
    if windows is None:
        return [hardest]
    # The stages must rank all that reaches them, so they get a cross-section and not only the hardest.
    return [hardest, random.permutation(_clear_of(faces, windows)[: 4 * count])[:count]]


def _random_spots(size: tuple[int, int], count: int, random: np.random.Generator) -> Floats:
    heights = rejection.FACE * (min(size) / rejection.FACE) ** (random.random(count) ** 2)
    return np.column_stack([random.random((count, 2)) * size, heights])


def _clear_of(faces: Floats, spots: Floats) -> Floats:
    return np.asarray(spots[(iou(boxes_of(spots), faces) < NOT_THE_FACE).all(axis=1)])


def _fit(
    ensemble: _Ensemble, material: Material, algorithm: str, epochs: int, random: np.random.Generator
) -> Iterator[tuple[float, float, float]]:
    """Train the ensemble's networks side by side. Yields the share done, and their mean losses, for each epoch."""
    samples = _samples(ensemble, material, random)
    pairs = zip(ensemble.networks, ensemble.bases, strict=True)
    runs = [network.learn(samples, algorithm, epochs, random, base) for network, base in pairs]
    epoch = 0
    while losses := [loss for run in runs if (loss := next(run, None))]:
        epoch += 1
        loss, validation_loss = np.mean(losses, axis=0).tolist()
        yield epoch / epochs, loss, validation_loss


def _samples(ensemble: _Ensemble, material: Material, random: np.random.Generator) -> Samples:
    """Freshly augmented faces and non-faces. All variants of a face are on one side of the validation split."""
    chips = Stack(np.concatenate([material.faces, material.rejected]))
    which = np.resize(random.permutation(len(chips)), min(VARIANTS * len(chips), MOST_VARIANTS))
    non_faces = np.concatenate(
        [*ensemble.non_faces, plain_patterns(len(which) // 50 + 3, ensemble.size, random)],
        dtype=np.uint8,
        casting="unsafe",
    )
    total, inputs = len(which) + len(non_faces), len(ensemble.networks[0].weights[0])
    described, offsets = np.empty((total, inputs), np.float32), np.zeros((total, 3), np.float32)
    for start in range(0, len(which), BATCH):
        batch = slice(start, min(start + BATCH, len(which)))
        windows, offsets[batch] = jittered(chips, which[batch], ensemble.size, ensemble.face, ensemble.reach, random)
        described[batch] = ensemble.describe(degraded(windows, random))
    for start in range(0, len(non_faces), BATCH):
        windows = turned_over(non_faces[start : start + BATCH].astype(np.float32), random)
        described[len(which) + start :][:BATCH] = ensemble.describe(degraded(windows, random))
    is_face = np.pad(which < len(material.faces), (0, len(non_faces)))
    sources = np.concatenate([which, np.arange(len(non_faces))])
    return Samples(described, is_face, offsets, sources % VALIDATION_EVERY == 0)


def _calibrate(detector: WindowDetector, checks: list[Background], random: np.random.Generator) -> Training[None]:
    """Lower the networks' answers until the worst false window of a typical unseen photo is short of a face.

    Faces are far commoner in training than in a scan, and the fewer the photos, the more the networks presume on that.
    """

    def worst(view: tuple[Picture, Floats]) -> float:
        spots, outputs = detector.scan(Pyramid(view[0], detector.settings))
        return float(outputs[(iou(boxes_of(spots), view[1]) < NOT_THE_FACE).all(axis=1), 0].max(initial=-np.inf))

    views = [background.view(random) for background in islice(cycle(checks), MOST_CHECKS)]
    typical = np.median((yield from on_every_core("Checking the threshold", worst, views)))
    for network in detector.networks:
        network.lower(max(0.0, float(typical) - TYPICAL_WORST))


def _hardest(detector: WindowDetector, non_faces: list[Pixels]) -> Pixels:
    """Of each photo's worst false box in each round, those that the finished networks still like best."""
    worst = [windows[0] for windows in non_faces if len(windows)]
    if not worst:
        return detector.hardest
    windows = np.stack(worst)
    return np.asarray(windows[np.argsort(-detector.vote(windows.astype(np.float32))[:, 0])[:HARDEST_KEPT]])
