"""Making a plan, by pairing each photo's labels with the faces that it has. Nothing is written here."""

from collections.abc import Container, Mapping

import numpy as np

from facecore.arrays import Floats
from facecore.geometry import areas, intersections, suppress_overlaps
from facecore.matching import pair_faces
from webapp.database import db, listed
from webapp.formats.labels import FaceLabel
from webapp.library.importing.import_options import ImportOptions
from webapp.library.importing.label_merging import merge_face, merge_landmarks, merge_other_box
from webapp.library.importing.label_plan import Known, Plan, Step, known_faces
from webapp.models import Face, NotPerson, Person, Photo

LISTED_TWICE = 0.8  # IoU


def make_plan(
    labels: Mapping[int, list[FaceLabel]],
    options: ImportOptions | None = None,
    *,
    complete: Container[int] = (),
    renamable: Container[int] = (),
) -> Plan:
    """`complete` has the photos of which the labels themselves say that every face is marked."""
    plan, faces = Plan(options or ImportOptions(), renamable), known_faces(labels)
    answers = NotPerson.select(NotPerson.face, Person.name_key, NotPerson.id).join(Person).switch().join(Face)
    refused = {row[:2]: row[2] for row in db.execute(answers.where(Face.photo.in_(listed(labels))))}
    finished = set(Photo.select(Photo.id).where(Photo.id.in_(listed(labels)), Photo.complete == 1).scalars())
    for photo_id, listing in labels.items():
        ignored, others = [label for label in listing if label.ignore], faces[photo_id]
        plan.left_out["an area to ignore, such as a crowd"] += len(ignored)
        # Faces choose their partners first, because a rejected box may be a second box on one of them.
        for live in (True, False):
            own = [label for label in listing if not label.ignore and live != (label.rejected or label.doubtful)]
            own = _distinct(own) if live else own
            partners = _partners(own, others, live)
            for label, face in zip(own, partners, strict=True):
                if live:
                    merge_face(plan, photo_id, label, face, refused)
                else:
                    merge_other_box(plan, photo_id, label, face)
            others = [face for face in others if face not in partners]
        if plan.options.complete or (photo_id in complete and photo_id not in finished):
            _plan_rejections(plan, others, ignored)
            plan.to_complete += [] if ignored or photo_id in finished else [photo_id]
    plan.counts["completed"] = len(plan.to_complete)
    return plan


def plan_guessed_landmarks(labels: Mapping[int, list[FaceLabel]], face_ids: Mapping[int, list[int]]) -> Plan:
    """Give a model's landmarks to the faces that its boxes were tied to, where they have none."""
    plan = Plan(ImportOptions())
    with_landmarks = [photo_id for photo_id, own in labels.items() if any(label.landmarks for label in own)]
    for photo_id, faces in known_faces(with_landmarks).items():
        by_id = {face.id: face for face in faces}
        for label, face_id in zip(labels[photo_id], face_ids[photo_id], strict=True):
            merge_landmarks(plan, step := Step(photo_id, by_id[face_id], {}), label, confirmed=False)
            plan.steps += [step] if step.changes_anything else []
    return plan


def _boxes(things: list[FaceLabel] | list[Known]) -> Floats:
    return np.array([thing.box for thing in things], dtype=float).reshape(-1, 4)


def _distinct(labels: list[FaceLabel]) -> list[FaceLabel]:
    """Identical files are one photo, so a file that lists both has each face twice. The fuller label is kept."""
    if len(labels) < 2:
        return labels
    fullness = [4 * bool(label.name) + 2 * label.confirmed + bool(label.points or label.landmarks) for label in labels]
    return [
        labels[index] for index in sorted(suppress_overlaps(_boxes(labels), np.array(fullness, float), LISTED_TWICE))
    ]


def _partners(labels: list[FaceLabel], faces: list[Known], live: bool) -> list[Known | None]:
    """The face that each label marks. Faces of the other kind, live or not, count only where no other does."""
    partners: list[Known | None] = [None] * len(labels)
    for wanted in (live, not live) if labels else ():
        candidates = [face for face in faces if (face.status in ("proposed", "confirmed")) == wanted]
        free = [index for index, partner in enumerate(partners) if partner is None]
        if candidates and free:
            for index, position in pair_faces(_boxes(labels)[free], _boxes(candidates)):
                partners[free[index]] = candidates[position]
    return partners


def _plan_rejections(plan: Plan, others: list[Known], ignored: list[FaceLabel]) -> None:
    undecided = [face for face in others if face.status in ("proposed", "doubtful") and not face.person_id]
    if undecided and ignored:
        # What lies on an area that the file itself leaves open stays open, and so does the photo.
        shared = intersections(_boxes(undecided), _boxes(ignored))
        spared = (shared > 0.3 * np.minimum.outer(areas(_boxes(undecided)), areas(_boxes(ignored)))).any(axis=1)
        undecided = [face for face, is_spared in zip(undecided, np.ravel(spared), strict=True) if not is_spared]
    plan.to_reject += [face.id for face in undecided]
    plan.counts["rejected"] += len(undecided)
