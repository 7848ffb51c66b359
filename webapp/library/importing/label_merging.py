"""What one label changes in the face that it marks. It wins over a model, and a person's work wins over it."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from webapp.formats.labels import FaceLabel, Landmarks
from webapp.library.core.names import LONGEST_NAME
from webapp.library.datasets import attributes
from webapp.library.importing.label_matching import points_fit
from webapp.library.importing.label_plan import Known, Plan, Refusals, Step, key_of, usable_key

ROUNDING = 1.0  # pixels that a format with whole numbers may be off
ECHO = 0.05  # pixels that a box is off after a trip through YOLO's fractions


def merge_face(plan: Plan, photo_id: int, label: FaceLabel, face: Known | None, refused: Refusals) -> None:
    options = plan.options
    vouched = options.complete or options.confirm
    if face and label.status_is_assumed and not vouched and _is_echo(label, face):
        plan.counts.update(unchanged=1, echoed=face.status != "confirmed")
        return
    confirmed = label.confirmed or vouched
    if face and face.status == "rejected" and not (options.overwrite and confirmed):
        plan.counts["kept"] += 1
        return
    step = Step(photo_id, face, _geometry(label, face, options.overwrite) if confirmed or not face else {})
    if confirmed and (not face or face.status != "confirmed"):
        step.columns["verdict"] = "confirmed"
    if not face:
        step.columns |= _new_columns(label) | {"clicked": confirmed and step.columns.get("clicked", False)}
    elif face.status == "doubtful":
        step.columns |= {"doubtful": False, "source": label.source or "imported"}
    kept = _merge_name(plan, step, label, refused)
    kept |= merge_landmarks(plan, step, label, confirmed) | _merge_attributes(plan, step, label)
    step.not_people = [
        name
        for name in label.not_people
        if (key := usable_key(name)) and not (face and _has_answer(face, key, refused))
    ]
    if step.changes_anything:
        plan.steps.append(step)
        plan.counts["joined" if face else "added"] += 1
    plan.counts["kept"] += kept
    plan.counts["unchanged"] += not (step.changes_anything or kept)


def _has_answer(face: Known, key: str, refused: Refusals) -> bool:
    return (face.id, key) in refused or face.name_key == key


def _new_columns(label: FaceLabel) -> dict[str, Any]:
    return {"source": (label.source or "imported")[:LONGEST_NAME], "score": min(max(label.score, 0), 1)}


def _is_echo(label: FaceLabel, face: Known) -> bool:
    """Whether a format without a status has only brought back what a model put into the library."""
    if label.box_is_estimate:
        same = label.points and face.points and not _differ(np.ravel(label.points), np.ravel(face.points), 0.5)
        return bool(same) and not face.clicked
    # YOLO cuts a box off at the photo's edges, so two of its edges are enough.
    edges = ((x, y, -x - width, -y - height) for x, y, width, height in (label.box, face.box))
    insets = sorted(given - own for given, own in zip(*edges, strict=True))
    return face.status != "confirmed" and insets[0] >= -ECHO and insets[1] <= ECHO


def merge_other_box(plan: Plan, photo_id: int, label: FaceLabel, face: Known | None) -> None:
    """A rejected or doubtful box. A rejection wins over a detector, and a person's work wins over it."""
    if not face:
        columns = {"verdict": "rejected"} if label.rejected else {"doubtful": True}
        step = Step(photo_id, None, _geometry(label, None, False) | _new_columns(label) | columns | {"clicked": False})
        _merge_attributes(plan, step, label)
        plan.steps.append(step)
    elif label.doubtful or face.status == "rejected":
        return
    elif (face.status == "confirmed" or face.person_id) and not plan.options.overwrite:
        plan.counts["kept"] += 1
        return
    else:
        plan.to_reject.append(face.id)
    plan.counts["rejections"] += 1


def _geometry(label: FaceLabel, face: Known | None, overwrite: bool) -> dict[str, Any]:
    """The columns to take from the label: it wins over a detector, and a person's work wins over it."""
    columns: dict[str, Any] = {}
    slack = ROUNDING if face and face.status == "confirmed" else 0.005
    movable = not face or ((overwrite or face.status != "confirmed") and not label.box_is_estimate)
    if movable and (not face or _differ(label.box, face.box, slack)):
        columns |= {key: round(value, 2) for key, value in zip(("x", "y", "width", "height"), label.box, strict=True)}
    placed = not label.points_are_guess
    if label.points and (not face or (overwrite and placed) or not face.clicked):
        if not face or not face.points or _differ(np.ravel(label.points), np.ravel(face.points), slack):
            columns |= {"points": [[round(x, 2), round(y, 2)] for x, y in label.points], "clicked": placed}
    elif columns and face and face.points and not points_fit(face.points, label.box, margin=0.1):
        columns |= {"points": None, "clicked": False}
    return columns


def _differ(first: Iterable[float], second: Iterable[float], slack: float) -> bool:
    return any(abs(one - other) > slack for one, other in zip(first, second, strict=True))


def merge_landmarks(plan: Plan, step: Step, label: FaceLabel, confirmed: bool) -> bool:
    """Returns whether landmarks that a person placed in the library stand against the label's."""
    kept = False
    for landmarks in filter(None, (label.landmarks, *label.other_landmarks)):
        is_guess = landmarks is label.landmarks and (label.landmarks_are_guess or not confirmed)
        placed, guessed = (
            json.loads(stored or "{}").get(plan.scheme_names.get(landmarks.names))
            for stored in ((step.face.landmarks, step.face.landmark_guesses) if step.face else (None, None))
        )
        if is_guess:
            step.landmarks += [] if placed or guessed else [("landmark_guesses", landmarks)]
        elif not placed or _landmarks_differ(placed, landmarks):
            kept |= bool(placed and not plan.options.overwrite)
            step.landmarks += [] if placed and not plan.options.overwrite else [("landmarks", landmarks)]
    plan.counts["landmarks"] += bool(step.landmarks)
    return kept


def _landmarks_differ(stored: list[list[float]], landmarks: Landmarks) -> bool:
    offsets = np.abs(np.subtract(stored, landmarks.points))
    return bool(offsets[:, :2].max() > ROUNDING or offsets[:, 2].any())


def _merge_attributes(plan: Plan, step: Step, label: FaceLabel) -> bool:
    """Returns whether a value that was set in the library stands against the label's."""
    if not label.attributes:
        return False
    own, said = json.loads(step.face.attributes or "{}") if step.face else {}, attributes.as_text
    # A format that has only text gives back 25 as "25", which is no change.
    news = {key: value for key, value in label.attributes.items() if key not in own or said(own[key]) != said(value)}
    taken = {key: value for key, value in news.items() if plan.options.overwrite or key not in own}
    if taken:
        step.columns["attributes"] = own | taken
        plan.counts["attributes"] += 1
    return len(taken) < len(news)


def _merge_name(plan: Plan, step: Step, label: FaceLabel, refused: Refusals) -> bool:
    """Returns whether a decision in the library stands against the label's name."""
    key, face = key_of(label), step.face
    if not key and not (label.group_is_decided and label.cluster is not None):
        plan.left_out["a name that the library cannot hold"] += bool(label.name)
        plan.left_out["a cluster without a name, since faces are grouped anew"] += (
            label.cluster is not None and not face
        )
        return False
    who = key, label.cluster
    if label.name_is_guess or not label.confirmed:
        plan.counts["guessed"] += bool(key) and not (face and face.name_key)
        if face and not face.person_id and (face.id, key) not in refused:
            plan.guesses.append((face.id, who))
        return False
    plan.spellings.setdefault(who, (label.name or "")[:LONGEST_NAME] if key else "")
    if face and face.person_id and (face.name_key or "") == key:
        plan.bearers[who][face.person_id] += 1
        return False
    decided = face and ((face.name_key and face.id not in plan.renamable) or (face.id, key) in refused)
    if (decided and not (plan.options.overwrite and key)) or (face and face.forgotten):
        return True
    if face and (face.id, key) in refused:
        plan.overruled.append(refused[face.id, key])
    step.who = who
    return False
