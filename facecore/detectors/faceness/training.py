"""Learning the colour model, the eigenface fit and the threshold from annotated photos."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from facecore.alignment import boxes_from_points, points_from_boxes
from facecore.arrays import Floats
from facecore.detectors.faceness.colour import AB_RANGES, SHRINK, ColourModel, chroma, has_colour
from facecore.detectors.faceness.detector import FacenessDetector, working_image
from facecore.detectors.faceness.fit import FITS, Basis, Fit, scaled
from facecore.detectors.faceness.histograms import Histograms
from facecore.detectors.faceness.maps import Maps
from facecore.detectors.faceness.pyramid import face_windows, points_of, pyramid
from facecore.detectors.faceness.settings import Settings
from facecore.geometry import iou
from facecore.landmarks import LandmarkRegressor
from facecore.masks import box_mask, face_mask, face_rectangles
from facecore.metrics import detection_curve, match
from facecore.training import Example, Progress, TooLittleDataError, Training, within

FEWEST_FACES = 10
MOST_PHOTOS = 1500
MOST_BACKGROUNDS = 200  # photos kept in memory for their colours and non-faces
MOST_CHECKS = 50  # of those, set aside to learn the threshold on
FACE_VALUES = 4_000_000  # faces are shaken into up to MOST_COPIES copies, until they fill about this many pixels
MOST_COPIES = 8
SHAKE = 0.03  # outer-eye distances
OTHERS_PER_PHOTO = 150
NOT_A_FACE_IOU = 0.2


@dataclass(frozen=True)
class _Background:
    """A working image in which every upright face is known."""

    image: Image.Image
    boxes: Floats


@dataclass
class _Material:
    faces: list[Floats] = field(default_factory=list)
    rejected: list[Floats] = field(default_factory=list)
    skin: list[Floats] = field(default_factory=lambda: [np.empty((0, 2), np.float32)])
    not_skin: list[Floats] = field(default_factory=lambda: [np.empty((0, 2), np.float32)])
    backgrounds: list[_Background] = field(default_factory=list)


def train(
    examples: Sequence[Example],
    settings: Settings = Settings(),  # noqa: B008 (frozen)
    seed: int = 0,
) -> Training[FacenessDetector]:
    count = sum(len(example.boxes) for example in examples)
    if count < FEWEST_FACES:
        raise TooLittleDataError(
            f"Training needs at least {FEWEST_FACES} confirmed faces, and has {count}. Confirm more in review."
        )
    random = np.random.default_rng(seed)
    shuffled = [examples[index] for index in random.permutation(len(examples))]
    chosen = sorted(shuffled, key=lambda example: (not len(example.boxes), not example.complete))[:MOST_PHOTOS]
    landmarks = LandmarkRegressor.adapted(chosen, seed)
    material = yield from within(0, 0.3, _read(chosen, landmarks, settings, random))

    checks = material.backgrounds[: max(1, min(MOST_CHECKS, len(material.backgrounds) // 4))]
    backgrounds = material.backgrounds[len(checks) :] or checks
    fit = yield from within(0.3, 0.8, _learn_fit(material, backgrounds, settings, random))
    colours = ColourModel(Histograms.count(AB_RANGES, np.concatenate(material.skin), np.concatenate(material.not_skin)))
    return (yield from within(0.8, 1, _learn_threshold(FacenessDetector(colours, fit, landmarks, 0, 0), checks)))


def _read(
    examples: Sequence[Example], landmarks: LandmarkRegressor, settings: Settings, random: np.random.Generator
) -> Training[_Material]:
    material = _Material()
    values = sum(len(example.boxes) for example in examples) * np.prod(settings.window_shape)
    copies = int(np.clip(FACE_VALUES // (2 * values), 1, MOST_COPIES))
    for index, example in enumerate(examples):
        yield Progress("Reading photos", index / len(examples))
        picture, points = example.open(), example.points.copy()
        unknown = np.isnan(points).any(axis=(1, 2))
        points[unknown] = landmarks.points_in(picture, example.boxes[unknown])
        shaken = np.tile(points, (copies, 1, 1))
        shaken += random.normal(0, SHAKE, shaken.shape) * face_rectangles(shaken)[:, 2, None, None]
        windows = face_windows(picture, shaken, settings)
        material.faces += [windows, windows.reshape(-1, *settings.window_shape)[:, :, ::-1].reshape(windows.shape)]
        material.rejected.append(face_windows(picture, points_from_boxes(example.rejected), settings))
        if index >= MOST_BACKGROUNDS:
            continue
        image, scale = working_image(picture, settings)
        if has_colour(image):
            colours = chroma(image, settings.even_lighting)
            size = colours.shape[1], colours.shape[0]
            material.skin.append(colours[face_mask(size, points * scale / SHRINK)])
            material.not_skin.append(colours[~box_mask(size, example.boxes * scale / SHRINK)])
        if example.complete:
            material.backgrounds.append(_Background(image, example.boxes * scale))
        else:
            # It may hold faces that nobody has marked, but upside down it holds no upright ones.
            material.backgrounds.append(_Background(image.rotate(180), np.empty((0, 4))))
    return material


def _learn_fit(
    material: _Material, backgrounds: Sequence[_Background], settings: Settings, random: np.random.Generator
) -> Training[Fit]:
    """Start from non-faces taken at random, then add in each round those that the fit so far takes for faces."""
    yield Progress("Finding the eigenfaces", 0)
    faces, others = np.vstack(material.faces), list(material.rejected)
    basis = Basis.of(scaled(faces, settings), settings.components)
    rounds, fit = settings.bootstrap_rounds + 1, None
    for round_number in range(rounds):
        photos = backgrounds[round_number % 2 :: 2] or backgrounds
        for index, photo in enumerate(photos):
            stage = "Looking for its own mistakes" if fit else "Collecting non-faces"
            yield Progress(stage, (round_number + index / len(photos)) / rounds)
            others.append(_non_faces(photo, fit, settings, random))
        if not sum(map(len, others)):
            raise TooLittleDataError("Training needs photos that show more than a face. Confirm faces in wider shots.")
        fit = FITS[settings.fit].learn(basis, settings, faces, np.vstack(others))
    assert fit is not None
    return fit


def _non_faces(photo: _Background, fit: Fit | None, settings: Settings, random: np.random.Generator) -> Floats:
    """The windows away from any face that `fit` likes best, or without one, a random few."""
    found, liking = [np.empty((0, np.prod(settings.window_shape)), np.float32)], [np.empty(0)]
    for level in pyramid(photo.image, replace(settings, tilt=0)):
        places = fit.worth_a_look(level) if fit else random.integers(np.prod(level.grid.shape[:2]), size=50)
        windows = level.windows(places)
        log_odds = fit.log_odds(windows) if fit else random.random(len(places))
        best = np.argsort(-log_odds)[: OTHERS_PER_PHOTO // 2]
        boxes = boxes_from_points(points_of(level.centres(places[best]), np.tile(level.across, (len(best), 1))))
        best = best[iou(boxes, photo.boxes).max(axis=1, initial=0) < NOT_A_FACE_IOU]
        found.append(windows[best])
        liking.append(log_odds[best])
    return np.vstack(found)[np.argsort(-np.concatenate(liking))[:OTHERS_PER_PHOTO]]


def _learn_threshold(detector: FacenessDetector, photos: Sequence[_Background]) -> Training[FacenessDetector]:
    scans = []
    for index, photo in enumerate(photos):
        yield Progress("Learning the threshold", index / len(photos))
        scans.append(Maps.of(photo.image, detector.colours, detector.fit))

    def tried(cut: float) -> tuple[float, float, float]:
        """Recall, threshold and cut, at the lowest threshold that keeps within the false boxes allowed."""
        found = (replace(detector, cut=cut).faces_in(scan) for scan in scans)
        curve = detection_curve([match(p.boxes, f.boxes, f.scores) for p, f in zip(photos, found, strict=True)])
        last = np.count_nonzero(curve.false_per_photo <= detector.settings.false_per_photo) - 1
        return float(curve.recall[last]), float(min(curve.thresholds[last], 1)), cut

    cuts = [0.0]
    if detector.settings.finding == "components":
        cuts = np.quantile([scan.combined.max() for scan in scans], 0.5) * np.linspace(0.1, 0.9, 9)
    _, threshold, cut = max(tried(float(cut)) for cut in cuts)
    return replace(detector, threshold=threshold, cut=cut)
