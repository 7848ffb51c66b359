"""Counting a detector's finds, misses and false boxes on completed photos."""

import time
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from peewee import JOIN, SQL, fn

from facecore.arrays import Floats
from facecore.detectors import Detector
from facecore.metrics import COCO_IOUS, Curve, Matches, average_precision, detection_curve, match_at, match_faces
from webapp.database import db, listed
from webapp.library.catalog import previews
from webapp.library.core.slices import Steps
from webapp.library.datasets import proposals
from webapp.library.lab.contenders import Contender, candidates
from webapp.library.lab.memory import Experiment
from webapp.library.learning import examples
from webapp.library.learning.examples import PhotoExample
from webapp.models import Face, Photo, Proposal, ProposalSet

MOST_PHOTOS = 200


@dataclass(frozen=True)
class Outcome:
    photo: Photo
    truth: Floats
    boxes: Floats
    matches: Matches
    seconds: float | None  # not known for a proposal set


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
    def seconds_per_photo(self) -> float | None:
        seconds = [outcome.seconds for outcome in self.outcomes if outcome.seconds is not None]
        return float(np.median(seconds)) if seconds else None

    @cached_property
    def average_precisions(self) -> Floats:
        """At each of COCO's overlaps, from 0.5 to 0.95."""
        by_photo = [match_at(o.truth, o.boxes, o.matches.scores, COCO_IOUS) for o in self.outcomes]
        return np.array([average_precision(matches) for matches in zip(*by_photo, strict=True)])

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


def completed(held_out_only: bool, most: int = MOST_PHOTOS, where: Any = True) -> list[PhotoExample]:
    """Photos in which every face is marked; those held out from training come first."""
    split = examples.annotated(where)
    return [e for e in split.held_out + ([] if held_out_only else split.training) if e.complete][:most]


def evaluate(
    experiment: Experiment, name: Hashable, detector: Detector, photos: Sequence[PhotoExample]
) -> Steps[Evaluation]:
    """One step for each photo. Boxes are remembered under `name`, and matched anew with today's annotations."""
    outcomes = []
    for example in photos:
        key = name, previews.photo_key(example.photo)
        boxes, scores, seconds = yield from experiment.step(key, partial(_timed, detector, example))
        truth = example.boxes
        outcomes.append(Outcome(example.photo, truth, boxes, match_faces(truth, boxes, scores), seconds))
    return Evaluation(outcomes, detector.threshold)


def of_set(proposal_set: ProposalSet) -> Evaluation | None:
    """A set's stored boxes on the completed photos that it covers; None if there are none. It needs no pixels."""
    chosen = list(_completed_and_covered(proposal_set))
    return _of_set(proposal_set, chosen) if chosen else None


def _of_set(proposal_set: ProposalSet, chosen: Sequence[Photo]) -> Evaluation:
    """A box finds the face that it is tied to, so the mistakes are those that Review shows."""
    own = (Proposal.face == Face.id) & (Proposal.proposal_set + 0 == proposal_set.id)
    proposed = Proposal.x, Proposal.y, Proposal.width, Proposal.height, Proposal.score
    query = Face.select(Face.photo, Face.status == "confirmed", Face.x, Face.y, Face.width, Face.height, *proposed)
    query = query.join(Proposal, JOIN.LEFT_OUTER, on=own).where(Face.photo.in_(listed(photo.id for photo in chosen)))
    rows, outcomes = defaultdict(list), []
    for photo_id, *row in db.execute(query):
        rows[photo_id].append(row)
    for photo in chosen:
        table = np.array(rows[photo.id], float).reshape(-1, 10)  # NaN where the set has no box for a face
        faces, boxes = table[table[:, 0] == 1], table[~np.isnan(table[:, 9])]
        matches = Matches(np.nan_to_num(faces[:, 9], nan=-np.inf), boxes[:, 9], boxes[:, 0] == 0)
        outcomes.append(Outcome(photo, faces[:, 1:5], boxes[:, 5:9], matches, None))
    return Evaluation(outcomes, proposal_set.threshold)


def _completed_and_covered(proposal_set: ProposalSet) -> Any:
    # Forgetting a person takes the set's boxes on them away, which would then count as misses.
    changed = fn.EXISTS(Face.select().where(Face.photo == Photo.id, Face.flagged + Face.forgotten > 0))
    return Photo.select().where(
        Photo.shown == 1, Photo.complete == 1, ~changed, proposals.covers(proposal_set, Photo.id)
    )


def side_by_side(
    experiment: Experiment, contenders: Sequence[Contender], held_out_only: bool
) -> Steps[dict[Contender, Evaluation]]:
    """All on the same completed photos, which every set among them covers. Empty if there are none."""
    sets = [each.proposal_set for each in contenders if each.proposal_set]
    covered: Any = SQL("1")
    for one in sets:
        covered &= proposals.covers(one, Photo.id)
    if sets and len(sets) == len(contenders):  # nothing has to be run, so there is no limit
        photos, everything = [], _completed_and_covered(sets[0]).where(covered)
        chosen = [photo for photo in everything if not held_out_only or examples.is_held_out(photo)]
    else:
        photos = completed(held_out_only, where=covered)
        chosen = [example.photo for example in photos]
    experiment.steps = (len(contenders) - len(sets)) * len(photos)
    results = {}
    for each in contenders if chosen else ():
        if each.proposal_set:
            results[each] = _of_set(each.proposal_set, chosen)
        else:
            results[each] = yield from evaluate(experiment, each, each.load(experiment.library), photos)
    return results


def _timed(detector: Detector, example: PhotoExample) -> tuple[Floats, Floats, float]:
    start = time.perf_counter()
    return *candidates(detector, example.open()), time.perf_counter() - start
