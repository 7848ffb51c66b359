"""Learning the colour model, the eigenface fit and the threshold from annotated photos."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from PIL import Image

from facecore.alignment import box_mask, boxes_from_points, face_mask, face_rectangles, points_from_boxes
from facecore.arrays import Floats
from facecore.detectors.faceness.colour import AB_RANGES, SHRINK, ColourModel, chroma, has_colour
from facecore.detectors.faceness.detector import FacenessDetector, Maps, working_image
from facecore.detectors.faceness.fit import FITS, Basis, Fit, face_windows, points_of, pyramid, scaled
from facecore.detectors.faceness.settings import Settings
from facecore.geometry import iou
from facecore.landmarks import LandmarkRegressor
from facecore.metrics import detection_curve, match
from facecore.training import Example, TooLittleDataError, Training, on_every_core, within
from facecore.work import Progress

FEWEST_FACES = 10
MOST_PHOTOS = 1500
MOST_BACKGROUNDS = 300  # photos kept in memory for their colours and non-faces
MOST_CHECKS = 100  # of those, set aside to learn the threshold on
FACE_VALUES = 4_000_000  # faces are jittered into up to MOST_VARIANTS variants, until they fill about this many pixels
MOST_VARIANTS = 8
JITTER = 0.03  # outer-eye distances
OTHERS_PER_PHOTO = 150
NOT_A_FACE_IOU = 0.2
DEFAULTS = Settings()


@dataclass(frozen=True)
class _Background:
    """A working image in which every upright face is known."""

    image: Image.Image
    boxes: Floats


@dataclass(frozen=True)
class _Samples:
    """What training keeps of one photo."""

    faces: Floats  # prepared windows
    rejected: Floats
    background: _Background | None = None
    skin: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))  # a and b
    not_skin: Floats = field(default_factory=lambda: np.empty((0, 2), np.float32))


def train(examples: Sequence[Example], settings: Settings = DEFAULTS, seed: int = 0) -> Training[FacenessDetector]:
    count = sum(len(example.boxes) for example in examples)
    if count < FEWEST_FACES:
        raise TooLittleDataError(
            f"Training needs at least {FEWEST_FACES} confirmed faces, and has {count}. Confirm more in review."
        )
    random = np.random.default_rng(seed)
    shuffled = [examples[index] for index in random.permutation(len(examples))]
    chosen = sorted(shuffled, key=lambda example: (not len(example.boxes), not example.complete))[:MOST_PHOTOS]
    landmarks = yield from within(0, 0.05, LandmarkRegressor.starter().adapting(chosen, seed))
    variants = int(np.clip(FACE_VALUES // (2 * count * np.prod(settings.window_shape)), 1, MOST_VARIANTS))
    randoms = random.spawn(len(chosen))

    def read(index: int) -> _Samples:
        return _samples(chosen[index], landmarks, settings, variants, index < MOST_BACKGROUNDS, randoms[index])

    by_photo = yield from within(0.05, 0.3, on_every_core("Reading photos", read, range(len(chosen))))
    backgrounds = [samples.background for samples in by_photo if samples.background]
    checks = backgrounds[: max(1, min(MOST_CHECKS, len(backgrounds) // 3))]
    fit = yield from within(0.3, 0.8, _learn_fit(by_photo, backgrounds[len(checks) :] or checks, settings, random))
    skin, not_skin = np.vstack([each.skin for each in by_photo]), np.vstack([each.not_skin for each in by_photo])
    detector = FacenessDetector(ColourModel.count(AB_RANGES, skin, not_skin), fit, landmarks)
    return (yield from within(0.8, 1, _learn_threshold(detector, checks)))


def _samples(
    example: Example,
    landmarks: LandmarkRegressor,
    settings: Settings,
    variants: int,
    with_background: bool,
    random: np.random.Generator,
) -> _Samples:
    picture, points = example.open(), example.points.copy()
    unknown = np.isnan(points).any(axis=(1, 2))
    points[unknown] = landmarks.points_in(picture, example.boxes[unknown])
    jittered = np.tile(points, (variants, 1, 1))
    jittered += random.normal(0, JITTER, jittered.shape) * face_rectangles(jittered)[:, 2, None, None]
    windows = face_windows(picture, jittered, settings)
    mirrored = windows.reshape(-1, *settings.window_shape)[:, :, ::-1].reshape(windows.shape)
    samples = _Samples(
        np.vstack([windows, mirrored]), face_windows(picture, points_from_boxes(example.rejected), settings)
    )
    if not with_background:
        return samples
    image, scale = working_image(picture, settings)
    if has_colour(image):
        colours = chroma(image, settings.even_lighting)
        size, shrink = (colours.shape[1], colours.shape[0]), scale / SHRINK
        skin, not_skin = face_mask(size, points * shrink), ~box_mask(size, example.boxes * shrink)
        samples = replace(samples, skin=colours[skin], not_skin=colours[not_skin])
    if example.complete:
        return replace(samples, background=_Background(image, example.boxes * scale))
    # It may hold faces that nobody has marked, but upside down it holds no upright ones.
    return replace(samples, background=_Background(image.rotate(180), np.empty((0, 4))))


def _learn_fit(
    by_photo: Sequence[_Samples], backgrounds: Sequence[_Background], settings: Settings, random: np.random.Generator
) -> Training[Fit]:
    """Start from non-faces taken at random, then add in each round those that the fit so far takes for faces."""
    yield Progress("Finding the eigenfaces", 0)
    faces, others = np.vstack([samples.faces for samples in by_photo]), [samples.rejected for samples in by_photo]
    basis = Basis.of(scaled(faces, settings), settings.components)
    rounds, fit = settings.bootstrap_rounds + 1, None
    for number in range(rounds):
        photos = backgrounds[number % 2 :: 2] or backgrounds
        stage = "Looking for its own mistakes" if fit else "Collecting non-faces"
        jobs = [(photo, fit, settings, own) for photo, own in zip(photos, random.spawn(len(photos)), strict=True)]
        search = on_every_core(stage, lambda job: _non_faces(*job), jobs)
        others += yield from within(number / rounds, (number + 1) / rounds, search)
        if not sum(map(len, others)):
            raise TooLittleDataError("Training needs photos that show more than a face. Confirm faces in wider shots.")
        fit = FITS[settings.fit].learn(basis, settings, faces, np.vstack(others))
    assert fit is not None
    return fit


def _non_faces(photo: _Background, fit: Fit | None, settings: Settings, random: np.random.Generator) -> Floats:
    """The windows away from any face that `fit` likes best, or without one, a random few."""
    found, odds = [np.empty((0, np.prod(settings.window_shape)), np.float32)], [np.empty(0)]
    for level in pyramid(photo.image, replace(settings, tilt=0)):
        places = fit.worth_a_look(level) if fit else random.integers(np.prod(level.grid.shape[:2]), size=50)
        windows = level.windows(places)
        log_odds = fit.log_odds(windows) if fit else random.random(len(places))
        best = np.argsort(-log_odds)[: OTHERS_PER_PHOTO // 2]
        boxes = boxes_from_points(points_of(level.centres(places[best]), np.tile(level.across, (len(best), 1))))
        best = best[iou(boxes, photo.boxes).max(axis=1, initial=0) < NOT_A_FACE_IOU]
        found.append(windows[best])
        odds.append(log_odds[best])
    return np.vstack(found)[np.argsort(-np.concatenate(odds))[:OTHERS_PER_PHOTO]]


def _learn_threshold(detector: FacenessDetector, photos: Sequence[_Background]) -> Training[FacenessDetector]:
    scan = partial(Maps.of, colours=detector.colours, fit=detector.fit)
    scans = yield from on_every_core("Learning the threshold", scan, [photo.image for photo in photos])

    def tried(cut: float) -> tuple[float, float, float]:
        """Recall, threshold and cut, at the lowest threshold that keeps within the false boxes allowed."""
        found = (replace(detector, cut=cut).faces_in(maps) for maps in scans)
        curve = detection_curve([match(p.boxes, f.boxes, f.scores) for p, f in zip(photos, found, strict=True)])
        last = np.count_nonzero(curve.false_per_photo <= detector.settings.false_per_photo) - 1
        return float(curve.recall[last]), float(min(curve.thresholds[last], 1)), cut

    cuts = [0.0]
    if detector.settings.finding == "components":
        cuts = np.quantile([maps.combined.max() for maps in scans], 0.5) * np.linspace(0.1, 0.9, 9)
    _, threshold, cut = max(tried(float(cut)) for cut in cuts)
    return replace(detector, threshold=threshold, cut=cut)
