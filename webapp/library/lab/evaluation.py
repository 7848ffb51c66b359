"""Counting a detector's finds, misses and false boxes on completed photos."""

import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from facecore.arrays import Floats
from facecore.detectors import Detector
from facecore.metrics import Curve, Matches, detection_curve, match
from webapp.database import listed
from webapp.library.catalog import previews
from webapp.library.core.slices import Steps
from webapp.library.lab.contenders import Contender, candidates
from webapp.library.lab.memory import Experiment
from webapp.library.learning import examples
from webapp.library.learning.examples import PhotoExample
from webapp.models import Photo

MOST_PHOTOS = 200


@dataclass(frozen=True)
class Case:
    photo: Photo
    example: PhotoExample


@dataclass(frozen=True)
class Outcome:
    photo: Photo
    truth: Floats
    boxes: Floats
    matches: Matches
    seconds: float


@dataclass(frozen=True)
class Mistake:
    photo: Photo
    box: Floats
    score: float | None  # None for a face that no box came near


@dataclass(frozen=True)
class Tally:
    photo: Photo
    faces: int
    found: int
    false: int


@dataclass(frozen=True)
class Evaluation:
    outcomes: list[Outcome]
    threshold: float

    def at(self, threshold: float | None) -> "Evaluation":
        return self if threshold is None else replace(self, threshold=threshold)

    @cached_property
    def curve(self) -> Curve:
        return detection_curve([outcome.matches for outcome in self.outcomes])

    @property
    def recall(self) -> float:
        return self.curve.at(self.threshold)[0]

    @property
    def false_per_photo(self) -> float:
        return self.curve.at(self.threshold)[1]

    @property
    def faces(self) -> int:
        return sum(len(outcome.truth) for outcome in self.outcomes)

    @property
    def seconds_per_photo(self) -> float:
        return float(np.median([outcome.seconds for outcome in self.outcomes]))

    def tallies(self) -> list[Tally]:
        """Most mistakes first."""
        at = self.threshold
        rows = (
            Tally(o.photo, len(o.truth), int(o.matches.found_at(at).sum()), int(o.matches.false_at(at).sum()))
            for o in self.outcomes
        )
        return sorted(rows, key=lambda row: row.found - row.faces - row.false)

    def misses(self) -> list[Mistake]:
        """Largest first, since those are the ones that it should have found."""
        missed = [
            Mistake(o.photo, box, float(score) if np.isfinite(score) else None)
            for o in self.outcomes
            for box, score in zip(o.truth, o.matches.face_scores, strict=True)
            if score < self.threshold
        ]
        return sorted(missed, key=lambda mistake: -mistake.box[3])

    def false_boxes(self) -> list[Mistake]:
        """Surest first."""
        false = [
            Mistake(o.photo, o.boxes[index], float(o.matches.scores[index]))
            for o in self.outcomes
            for index in np.flatnonzero(o.matches.false_at(self.threshold))
        ]
        return sorted(false, key=lambda mistake: -(mistake.score or 0))


def cases(chosen: Sequence[PhotoExample], most: int) -> list[Case]:
    photos = {p.id: p for p in Photo.select().where(Photo.id.in_(listed(e.photo_id for e in chosen[:most])))}
    return [Case(photos[example.photo_id], example) for example in chosen if example.photo_id in photos]


def completed(held_out_only: bool, most: int = MOST_PHOTOS) -> list[Case]:
    """Photos in which every face is marked; those held out from training come first."""
    split = examples.annotated()
    return cases([e for e in split.held_out + ([] if held_out_only else split.training) if e.complete], most)


def evaluate(experiment: Experiment, name: Hashable, detector: Detector, photos: Sequence[Case]) -> Steps[Evaluation]:
    """One step for each photo. Boxes are remembered under `name`, and matched anew with today's annotations."""
    outcomes = []
    for case in photos:
        key = name, previews.photo_key(case.photo)
        boxes, scores, seconds = yield from experiment.step(key, partial(_timed, detector, case.example))
        truth = case.example.boxes
        outcomes.append(Outcome(case.photo, truth, boxes, match(truth, boxes, scores), seconds))
    return Evaluation(outcomes, detector.threshold)


def side_by_side(
    experiment: Experiment, contenders: Sequence[Contender], photos: Sequence[Case]
) -> Steps[dict[Contender, Evaluation]]:
    """Empty if there are no photos."""
    experiment.steps = len(contenders) * len(photos)
    results = {}
    for each in contenders if photos else ():
        results[each] = yield from evaluate(experiment, each, each.load(experiment.library), photos)
    return results


def _timed(detector: Detector, example: PhotoExample) -> tuple[Floats, Floats, float]:
    start = time.perf_counter()
    return *candidates(detector, example.open()), time.perf_counter() - start
