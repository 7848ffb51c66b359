"""A correction to another detector's scores, learned from which of its proposals were confirmed or rejected.

It is a logistic regression that starts from the detector's own score, so with little evidence it changes little.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from facecore.arrays import Bools, Floats, probability
from facecore.detections import Detections
from facecore.detectors import Detector
from facecore.detectors.window import WindowDetector
from facecore.detectors.window.features import describe
from facecore.geometry import pair_up
from facecore.patches import chips, spots_of
from facecore.picture import Picture
from facecore.training import Example, TooLittleDataError, Training, load_arrays, on_every_core, save_arrays, within
from facecore.work import Progress

LEAST_EACH = 5  # judged proposals: faces, and others
SHARPNESS = 2.0  # a detector's scores understate how sure it is; this turns their log-odds into real ones
LOOKS = 0.3  # scales the many appearance features down, so that the penalty holds them back most
SOLVER_STEPS = 12


class Rescored(Detector):
    def __init__(self, detector: Detector, weights: Floats) -> None:
        self.detector, self.weights = detector, weights
        self.name, self.threshold = detector.name, detector.threshold

    @classmethod
    def load(cls, path: Path, detector: Detector) -> "Rescored":
        return cls(detector, load_arrays(path)["weights"])

    def save(self, path: Path) -> None:
        save_arrays(path, {"weights": self.weights})

    def detect(self, picture: Picture) -> Detections:
        return self._rescored(picture, self.detector.detect(picture))

    def has_closer_pass(self, picture: Picture) -> bool:
        return self.detector.has_closer_pass(picture)

    def detect_closer(self, picture: Picture, known: Floats) -> Detections:
        return self._rescored(picture, self.detector.detect_closer(picture, known))

    def upright_turn(self, picture: Picture, faces: Detections) -> int:
        # The votes of the faces are weighed by the detector's own scores.
        return self.detector.upright_turn(picture, self.detector.detect(picture))

    def is_plainly_upright(self, faces: Detections) -> bool:
        return self.detector.is_plainly_upright(faces)

    def _rescored(self, picture: Picture, found: Detections) -> Detections:
        if not len(found):
            return found
        scores = probability(_log_odds(found.scores) + _features(picture, found) @ self.weights / SHARPNESS)
        return replace(found, scores=scores)[np.argsort(-scores, kind="stable")]

    def with_five_points(self, picture: Picture, faces: Detections) -> Detections:
        return self.detector.with_five_points(picture, faces)

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        return self.detector.points_in(picture, boxes)


def train(examples: Sequence[Example], detector: Detector) -> Training[Rescored]:
    """Learn from those of the detector's proposals that the examples judge. Nothing in it is random."""
    photos = yield from within(0, 0.9, on_every_core("Reading photos", partial(_judged, detector), examples))
    judged = [photo for photo in photos if photo]
    faces, proposals = sum(int(photo[2].sum()) for photo in judged), sum(len(photo[2]) for photo in judged)
    if min(faces, proposals - faces) < LEAST_EACH:
        raise TooLittleDataError(
            f"There is too little to learn from: confirm at least {LEAST_EACH} of the detector's boxes and reject at "
            f"least {LEAST_EACH}. The training photos have {faces} and {proposals - faces}; the doubtful boxes in "
            "Review are the quickest way to more."
        )
    features, scores, is_face = (np.concatenate(column) for column in zip(*judged, strict=True))
    prior = SHARPNESS * (_log_odds(scores) - _log_odds(np.array(detector.threshold)))
    weights = np.zeros(features.shape[1])
    for step in range(SOLVER_STEPS):
        odds = prior + features @ weights
        loss = np.logaddexp(0, np.where(is_face, -odds, odds)).mean()
        yield Progress("Learning", 0.9 + 0.1 * step / SOLVER_STEPS, loss=float(loss))
        # Newton's method under a unit Gaussian prior; half steps, as whole ones overshoot on separable data.
        chances = probability(odds)
        curvature = (features.T * (chances * (1 - chances))) @ features + np.eye(len(weights))
        weights -= np.linalg.solve(curvature, features.T @ (chances - is_face) + weights) / 2
    return Rescored(detector, weights)


def _judged(detector: Detector, example: Example) -> tuple[Floats, Floats, Bools] | None:
    """The features, scores and truth of the proposals in one photo that are known to be faces or not."""
    picture = example.open()
    found = detector.detect(picture)
    is_face, known = np.zeros(len(found), bool), np.full(len(found), example.complete)
    known[[index for index, _ in pair_up(found.boxes, example.rejected)]] = True
    is_face[[index for index, _ in pair_up(found.boxes, example.boxes)]] = True
    known |= is_face
    return (_features(picture, found[known]), found.scores[known], is_face[known]) if known.any() else None


def _features(picture: Picture, found: Detections) -> Floats:
    """For each proposal: a constant, its score, size and shape, the window networks' opinion, and its looks."""
    second = WindowDetector.starter()
    (width, height), spots = second.settings.size, spots_of(found.boxes)
    margin = (height - width) // 2
    windows = chips(picture, spots, height, second.settings.face)[..., margin : margin + width].astype(np.float32)
    size, shape = np.log(spots[:, 2] / min(picture.size) * 10), np.log(found.boxes[:, 3] / found.boxes[:, 2])
    opinion, looks = second.vote(windows)[:, 0] / 4, LOOKS * describe(windows, gradients=True)
    return np.column_stack([np.ones(len(found)), _log_odds(found.scores), size, shape, opinion, looks])


def _log_odds(scores: Floats) -> Floats:
    scores = scores.clip(0.001, 0.999)
    return np.asarray(np.log(scores / (1 - scores)))
