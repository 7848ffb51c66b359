"""How well faces were found, and how well they were grouped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.geometry import iou, same_face

SAME_FACE_IOU = 0.3  # loose, because people and detectors draw boxes to different conventions
COCO_IOUS = np.linspace(0.5, 0.95, 10)


@dataclass(frozen=True)
class Matches:
    """One photo's found boxes against its true ones."""

    face_scores: Floats  # (true,): the score of the box that found each face; -inf if none did
    scores: Floats  # (found,)
    false: Bools  # (found,): the box marks no face, or one that a better box had found

    def found_at(self, threshold: float) -> Bools:
        return self.face_scores >= threshold

    def false_at(self, threshold: float) -> Bools:
        return self.false & (self.scores >= threshold)


def match(truth: Floats, boxes: Floats, scores: Floats, least_iou: float = SAME_FACE_IOU) -> Matches:
    """Give each of boxes (m, 4), best score first, the free true box (n, 4) that it overlaps most."""
    return match_at(truth, boxes, scores, np.array([least_iou]))[0]


def match_at(truth: Floats, boxes: Floats, scores: Floats, least_ious: Floats) -> list[Matches]:
    """`match` for several least overlaps at once."""
    return _match(iou(boxes, truth), scores, least_ious)


def match_faces(truth: Floats, boxes: Floats, scores: Floats) -> Matches:
    """`match`, where a box finds any face that it marks by the rule of `same_face`, however tight or loose it is."""
    return _match(same_face(boxes, truth) * (1 + iou(boxes, truth)), scores, np.ones(1))[0]


def _match(overlaps: Floats, scores: Floats, least_ious: Floats) -> list[Matches]:
    (boxes, truth), tries = overlaps.shape, np.arange(len(least_ious))
    face_scores, false = np.full((len(tries), truth), -np.inf), np.ones((len(tries), boxes), dtype=bool)
    order = np.argsort(-scores, kind="stable")
    for box in order[overlaps.max(axis=1, initial=0)[order] >= least_ious.min()]:
        free = np.where(face_scores > -np.inf, 0, overlaps[box])
        faces = free.argmax(axis=1)
        found = free[tries, faces] >= least_ious
        face_scores[found, faces[found]], false[found, box] = scores[box], False
    return [Matches(one, scores, other) for one, other in zip(face_scores, false, strict=True)]


@dataclass(frozen=True)
class Curve:
    """Recall against false boxes per photo, as the threshold falls from infinity through every score."""

    thresholds: Floats
    recall: Floats
    false_per_photo: Floats

    def at(self, threshold: float) -> tuple[float, float]:
        """Recall and false boxes per photo when boxes that score `threshold` or more are kept."""
        index = np.count_nonzero(self.thresholds >= threshold) - 1
        return float(self.recall[index]), float(self.false_per_photo[index])

    def recall_within(self, false_per_photo: float) -> float:
        return float(self.recall[self.false_per_photo <= false_per_photo].max())


def detection_curve(photos: Sequence[Matches]) -> Curve:
    faces = np.concatenate([[], *(photo.face_scores for photo in photos)])
    false = np.concatenate([[], *(photo.scores[photo.false] for photo in photos)])
    thresholds = np.unique(np.concatenate([faces[np.isfinite(faces)], false, [np.inf]]))[::-1]
    found, wrong = (len(scores) - np.searchsorted(np.sort(scores), thresholds) for scores in (faces, false))
    return Curve(thresholds, found / max(len(faces), 1), wrong / max(len(photos), 1))


def average_precision(photos: Sequence[Matches]) -> float:
    """The area under the precision-recall curve, sampled at 101 recalls as COCO does; 0 if there are no faces.

    Boxes with equal scores count together, so the result does not depend on their order.
    """
    curve, faces = detection_curve(photos), sum(len(photo.face_scores) for photo in photos)
    found, false = curve.recall[1:] * faces, curve.false_per_photo[1:] * len(photos)
    best_from_here = np.maximum.accumulate((found / (found + false))[::-1])[::-1]
    return float(np.append(best_from_here, 0)[np.searchsorted(curve.recall[1:], np.linspace(0, 1, 101))].mean())


@dataclass(frozen=True)
class GroupingScores:
    precision: float  # BCubed (Bagga and Baldwin, 1998): of the faces in a face's group, the share of its own person
    recall: float  # of the faces of a face's person, the share in its own group
    strays: int  # faces in a group that is mostly someone else
    fixes: int  # the single-face removals and merges that would make the groups right

    @property
    def f(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall)


def grouping_scores(people: Ints, groups: Ints) -> GroupingScores:
    """Compare groups (n,) with the true people (n,), n > 0. A face whose group is negative stands alone."""
    groups = np.where(groups < 0, -1 - np.arange(len(groups)), groups)
    _, people, per_person = np.unique(people, return_inverse=True, return_counts=True)
    _, groups, per_group = np.unique(groups, return_inverse=True, return_counts=True)
    (person, group), shared = np.unique(np.stack([people, groups]), axis=1, return_counts=True)
    largest = np.zeros_like(per_group)
    np.maximum.at(largest, group, shared)
    strays = len(people) - int(largest.sum())
    return GroupingScores(
        precision=float((shared**2 / per_group[group]).sum() / len(people)),
        recall=float((shared**2 / per_person[person]).sum() / len(people)),
        strays=strays,
        fixes=2 * strays + len(per_group) - len(per_person),
    )
