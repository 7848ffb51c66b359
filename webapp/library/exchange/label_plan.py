"""Working out what labels would change in the library's faces. Nothing is written here."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Floats
from facecore.geometry import areas, intersections, suppress_overlaps
from facecore.matching import pair_faces
from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.labels import Box, FaceLabel, Landmarks, Points
from webapp.library.core.names import LONGEST_NAME, clean_name, name_key
from webapp.library.datasets import attributes, schemes
from webapp.library.exchange.import_options import ImportOptions
from webapp.library.exchange.label_matching import points_fit
from webapp.models import Face, NotPerson, Person, Photo

LISTED_TWICE = 0.8  # IoU
ROUNDING = 1.0  # pixels that a format with whole numbers may be off
ECHO = 0.05  # pixels that a box is off after a trip through YOLO's fractions

Who = tuple[str, int | None]  # a name's key, and the cluster that tells namesakes and unnamed groups apart in one file
Refusals = dict[tuple[int, str], int]  # the id of each "not this person", by face id and name key


class Known(NamedTuple):
    """A face of the library; lighter than a model, since an import may look at all of them."""

    id: int
    photo_id: int
    box: Box
    points: Points | None
    clicked: bool
    status: str
    forgotten: bool
    person_id: int | None
    name_key: str | None
    # These three are still JSON, since few imports need them.
    landmarks: str | None
    landmark_guesses: str | None
    attributes: str | None


@dataclass
class Step:
    """A face to add or change. `columns` may be empty where only the name or the landmarks change."""

    photo_id: int
    face: Known | None
    columns: dict[str, Any]
    who: Who | None = None
    landmarks: list[tuple[str, Landmarks]] = field(default_factory=list)  # each with its column
    not_people: list[str] = field(default_factory=list)

    @property
    def changes_anything(self) -> bool:
        return bool(self.columns or self.who or self.landmarks or self.not_people)


@dataclass
class Plan:
    options: ImportOptions
    renamable: Container[int] = ()  # faces whose name may be replaced, whatever the options
    steps: list[Step] = field(default_factory=list)
    spellings: dict[Who, str] = field(default_factory=dict)
    bearers: dict[Who, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))  # who has those faces now
    guesses: list[tuple[int, Who]] = field(default_factory=list)  # by face id
    to_reject: list[int] = field(default_factory=list)  # face ids
    to_complete: list[int] = field(default_factory=list)
    overruled: list[int] = field(default_factory=list)  # ids of "not this person" answers
    counts: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def changes_anything(self) -> bool:
        return bool(self.steps or self.to_reject or self.to_complete)

    @cached_property
    def scheme_names(self) -> dict[tuple[str, ...], str]:
        return {scheme.point_names: name for name, scheme in schemes.by_name().items()}


def known_faces(photo_ids: Iterable[int]) -> dict[int, list[Known]]:
    query = """SELECT face.id, photo_id, x, y, width, height, points, clicked, status, face.forgotten, person_id,
        name_key, landmarks, landmark_guesses, attributes
        FROM face LEFT JOIN person ON person.id = person_id WHERE photo_id IN """
    ids, faces = listed(photo_ids), defaultdict(list)
    for face_id, photo_id, x, y, width, height, points, *rest in db.execute_sql(query + ids.sql, ids.params):
        faces[photo_id].append(Known(face_id, photo_id, (x, y, width, height), points and json.loads(points), *rest))
    return faces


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
                    _plan_face(plan, photo_id, label, face, refused)
                else:
                    _plan_other_box(plan, photo_id, label, face)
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
            _plan_landmarks(plan, step := Step(photo_id, by_id[face_id], {}), label, confirmed=False)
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


def _plan_face(plan: Plan, photo_id: int, label: FaceLabel, face: Known | None, refused: Refusals) -> None:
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
    kept = _plan_name(plan, step, label, refused)
    kept |= _plan_landmarks(plan, step, label, confirmed) | _plan_attributes(plan, step, label)
    step.not_people = [
        name for name in label.not_people if (key := _key(name)) and not (face and _has_answer(face, key, refused))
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


def _plan_other_box(plan: Plan, photo_id: int, label: FaceLabel, face: Known | None) -> None:
    """A rejected or doubtful box. A rejection wins over a detector, and a person's work wins over it."""
    if not face:
        columns = {"verdict": "rejected"} if label.rejected else {"doubtful": True}
        step = Step(photo_id, None, _geometry(label, None, False) | _new_columns(label) | columns | {"clicked": False})
        _plan_attributes(plan, step, label)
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


def _plan_landmarks(plan: Plan, step: Step, label: FaceLabel, confirmed: bool) -> bool:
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


def _plan_attributes(plan: Plan, step: Step, label: FaceLabel) -> bool:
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


def _plan_name(plan: Plan, step: Step, label: FaceLabel, refused: Refusals) -> bool:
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


def key_of(label: FaceLabel) -> str:
    """The key that the label's name would have in the library; empty if it has no usable name."""
    return _key(label.name) if label.name else ""


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    try:
        return name_key(clean_name(name[:LONGEST_NAME]))
    except UserError:
        return ""


def _plan_rejections(plan: Plan, others: list[Known], ignored: list[FaceLabel]) -> None:
    undecided = [face for face in others if face.status in ("proposed", "doubtful") and not face.person_id]
    if undecided and ignored:
        # What lies on an area that the file itself leaves open stays open, and so does the photo.
        shared = intersections(_boxes(undecided), _boxes(ignored))
        spared = (shared > 0.3 * np.minimum.outer(areas(_boxes(undecided)), areas(_boxes(ignored)))).any(axis=1)
        undecided = [face for face, is_spared in zip(undecided, np.ravel(spared), strict=True) if not is_spared]
    plan.to_reject += [face.id for face in undecided]
    plan.counts["rejected"] += len(undecided)
