"""Working out what labels would change in the library. Nothing is written here."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from facecore.arrays import Floats
from facecore.geometry import areas, intersections, suppress_overlaps
from facecore.matching import pair_faces
from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.labels import Box, FaceLabel, Points
from webapp.library.core.names import LONGEST_NAME, clean_name, name_key
from webapp.library.exchange.label_matching import points_fit
from webapp.models import Face, NotPerson, Person, Photo

LISTED_TWICE = 0.8  # IoU
ROUNDING = 1.0  # pixels that a format with whole numbers may be off

Who = tuple[str, int | None]  # a name's key, and the cluster that tells namesakes apart within one file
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


@dataclass
class Step:
    """A face to add or change. `columns` may be empty where only the name changes."""

    photo_id: int
    face: Known | None
    columns: dict[str, Any]
    who: Who | None = None


@dataclass
class Plan:
    complete: bool = False  # the labels list every face
    overwrite: bool = False  # the labels win over what was decided in the library
    renamable: Container[int] = ()  # faces whose name may be replaced even so
    steps: list[Step] = field(default_factory=list)
    spellings: dict[Who, str] = field(default_factory=dict)
    bearers: dict[Who, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))  # who has those faces now
    guesses: list[tuple[int, Who]] = field(default_factory=list)  # by face id
    to_complete: list[int] = field(default_factory=list)
    overruled: list[int] = field(default_factory=list)  # ids of "not this person" answers
    counts: Counter[str] = field(default_factory=Counter)


def known_faces(photo_ids: Iterable[int]) -> dict[int, list[Known]]:
    query = """SELECT face.id, photo_id, x, y, width, height, points, clicked, status, face.forgotten,
        person_id, name_key FROM face LEFT JOIN person ON person.id = person_id WHERE photo_id IN """
    ids, faces = listed(photo_ids), defaultdict(list)
    for face_id, photo_id, x, y, width, height, points, *rest in db.execute_sql(query + ids.sql, ids.params):
        faces[photo_id].append(Known(face_id, photo_id, (x, y, width, height), points and json.loads(points), *rest))
    return faces


def make_plan(
    labels: dict[int, list[FaceLabel]],
    *,
    complete: bool = False,
    overwrite: bool = False,
    renamable: Container[int] = (),
) -> Plan:
    plan, faces = Plan(complete, overwrite, renamable), known_faces(labels)
    answers = NotPerson.select(NotPerson.face, Person.name_key, NotPerson.id).join(Person).switch().join(Face)
    refused = {row[:2]: row[2] for row in db.execute(answers.where(Face.photo.in_(listed(labels))))}
    for photo_id, listing in labels.items():
        own = _distinct([label for label in listing if not label.ignore])
        partners = _partners(own, faces[photo_id])
        for label, face in zip(own, partners, strict=True):
            _plan_face(plan, photo_id, label, face, refused)
        if complete:
            others = [face for face in faces[photo_id] if face not in partners]
            _plan_rejections(plan, photo_id, others, [label for label in listing if label.ignore])
    unfinished = Photo.select(Photo.id).where(Photo.id.in_(listed(plan.to_complete)), Photo.complete == 0)
    plan.to_complete = [row[0] for row in db.execute(unfinished)]
    return plan


def _boxes(things: list[FaceLabel] | list[Known]) -> Floats:
    return np.array([thing.box for thing in things], dtype=float).reshape(-1, 4)


def _distinct(labels: list[FaceLabel]) -> list[FaceLabel]:
    """Identical files are one photo, so a file that lists both has each face twice."""
    if len(labels) < 2:
        return labels
    named = np.array([bool(label.name) for label in labels], dtype=float)
    return [labels[index] for index in sorted(suppress_overlaps(_boxes(labels), named, LISTED_TWICE))]


def _partners(labels: list[FaceLabel], faces: list[Known]) -> list[Known | None]:
    """The face that each label marks. Doubtful and rejected boxes count only where no other does."""
    partners: list[Known | None] = [None] * len(labels)
    for statuses in (("proposed", "confirmed"), ("doubtful", "rejected")):
        candidates = [face for face in faces if face.status in statuses]
        free = [index for index, partner in enumerate(partners) if partner is None]
        if candidates and free:
            for index, position in pair_faces(_boxes(labels)[free], _boxes(candidates)):
                partners[free[index]] = candidates[position]
    return partners


def _plan_face(plan: Plan, photo_id: int, label: FaceLabel, face: Known | None, refused: Refusals) -> None:
    confirmed = label.confirmed or plan.complete
    if face and face.status == "rejected" and not (plan.overwrite and confirmed):
        plan.counts["kept"] += 1
        return
    step = Step(photo_id, face, _geometry(label, face, plan.overwrite) if confirmed or not face else {})
    if confirmed and (not face or face.status != "confirmed"):
        step.columns["verdict"] = "confirmed"
    if not face:
        step.columns |= {"source": "imported", "score": min(max(label.score, 0), 1)}
        step.columns["clicked"] = confirmed and bool(label.points)
    elif face.status == "doubtful":
        step.columns |= {"doubtful": False, "source": "imported"}
    kept = _plan_name(plan, step, label, refused)
    if step.columns or step.who:
        plan.steps.append(step)
        plan.counts["joined" if face else "added"] += 1
    plan.counts["named"] += bool(step.who)
    plan.counts["kept"] += kept
    plan.counts["unchanged"] += not (step.columns or step.who or kept)


def _geometry(label: FaceLabel, face: Known | None, overwrite: bool) -> dict[str, Any]:
    """The columns to take from the label: it wins over a detector, and a person's work wins over it."""
    columns: dict[str, Any] = {}
    slack = ROUNDING if face and face.status == "confirmed" else 0.005
    movable = not face or ((overwrite or face.status != "confirmed") and not label.box_is_estimate)
    if movable and (not face or _differ(label.box, face.box, slack)):
        columns |= {key: round(value, 2) for key, value in zip(("x", "y", "width", "height"), label.box, strict=True)}
    if label.points and (not face or overwrite or not face.clicked):
        if not face or not face.points or _differ(np.ravel(label.points), np.ravel(face.points), slack):
            columns |= {"points": [[round(x, 2), round(y, 2)] for x, y in label.points], "clicked": True}
    elif columns and face and face.points and not points_fit(face.points, label.box, margin=0.1):
        columns |= {"points": None, "clicked": False}
    return columns


def _differ(first: Iterable[float], second: Iterable[float], slack: float) -> bool:
    return any(abs(one - other) > slack for one, other in zip(first, second, strict=True))


def _plan_name(plan: Plan, step: Step, label: FaceLabel, refused: Refusals) -> bool:
    """Returns whether a decision in the library stands against the label's name."""
    key, face = key_of(label), step.face
    if not key or not label.name:
        return False
    who = key, label.cluster
    if label.name_is_guess or not label.confirmed:
        plan.counts["guessed"] += not (face and face.name_key)
        if face and not face.person_id and (face.id, key) not in refused:
            plan.guesses.append((face.id, who))
        return False
    plan.spellings.setdefault(who, label.name[:LONGEST_NAME])
    if face and face.person_id and face.name_key == key:
        plan.bearers[who][face.person_id] += 1
        return False
    decided = face and ((face.name_key and face.id not in plan.renamable) or (face.id, key) in refused)
    if (decided and not plan.overwrite) or (face and face.forgotten):
        return True
    if face and (face.id, key) in refused:
        plan.overruled.append(refused[face.id, key])
    step.who = who
    return False


def key_of(label: FaceLabel) -> str:
    """The key that the label's name would have in the library; empty if it has no usable name."""
    try:
        return name_key(clean_name((label.name or "")[:LONGEST_NAME]))
    except UserError:
        return ""


def _plan_rejections(plan: Plan, photo_id: int, others: list[Known], ignored: list[FaceLabel]) -> None:
    undecided = [face for face in others if face.status in ("proposed", "doubtful") and not face.person_id]
    # What lies on an area that the file itself leaves open stays open, and so does the photo.
    shared = intersections(_boxes(undecided), _boxes(ignored))
    spared = (shared > 0.3 * np.minimum.outer(areas(_boxes(undecided)), areas(_boxes(ignored)))).any(axis=1)
    for face in (face for face, is_spared in zip(undecided, np.ravel(spared), strict=True) if not is_spared):
        plan.steps.append(Step(photo_id, face, {"verdict": "rejected"}))
        plan.counts["rejected"] += 1
    if not ignored:
        plan.to_complete.append(photo_id)
