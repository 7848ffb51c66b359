"""Proposal sets: the boxes and scores of a user's own model, under a name.

Each proposal is tied to the face at its spot, which is what people judge. The proposal keeps the model's own box and
score, so the set can still be scored after the face has been corrected.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from peewee import NodeList, fn

from facecore.arrays import Floats
from facecore.geometry import pair_faces
from webapp.database import db, listed
from webapp.errors import NotFoundError, UserError
from webapp.formats.labels import MAX_COORDINATE, FaceLabel
from webapp.library.catalog import work
from webapp.library.catalog.faces import box_columns, boxes_of, geometry_columns, stored_landmarks
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.library.core.names import clean_name, name_key
from webapp.library.datasets import schemes
from webapp.library.datasets.rows import in_batches
from webapp.library.engines.registry import ROLES
from webapp.models import CoveredPhoto, Face, Photo, Proposal, ProposalSet
from webapp.words import counted

USUAL_THRESHOLD = 0.5
RESERVED_NAMES = (*ROLES["detector"], "drawn", "imported", "confirmed")  # a set's name also stands where these do


def listing() -> list[ProposalSet]:
    return list(ProposalSet.select().order_by(ProposalSet.id))


def size_in_words(one: ProposalSet) -> str:
    boxes = _faces(one)
    size = f"{counted(boxes.count(), 'box', 'boxes')} in {counted(_covered(one).count(), 'photo')}"
    return f"{size}, {boxes.where(Proposal.score >= one.threshold).count():,} above the threshold"


def find(name: str) -> ProposalSet | None:
    return next((one for one in listing() if name_key(one.name) == name_key(name)), None)


def named(name: str) -> ProposalSet:
    if found := find(name):
        return found
    raise NotFoundError(f"There is no proposal set called “{name}”.")


def find_or_make(made: Changes, name: str, threshold: float | None = None) -> ProposalSet:
    """The set with this name. The threshold is for a new one."""
    name = clean_name(name)
    if name_key(name) in RESERVED_NAMES:
        raise UserError(
            f"A proposal set cannot be called “{name}”, which already means something. Choose another name."
        )
    threshold = USUAL_THRESHOLD if threshold is None else _checked(threshold)
    return find(name) or ProposalSet.get_by_id(made.insert(ProposalSet, name=name, threshold=threshold))


def add(
    made: Changes,
    proposal_set: ProposalSet,
    labels: Mapping[int, Sequence[FaceLabel]],
    *,
    faces_are_given: bool = False,
) -> list[int]:
    """Replace the set's boxes on these photos, given by id. Returns the id of the face that each label is tied to.

    With `faces_are_given`, the faces came from the same file, and take no box or score from the set.
    """
    photo_ids, faces = listed(labels), defaultdict(list)
    for face in Face.select().where(Face.photo.in_(photo_ids)):
        faces[face.photo_id].append(face)
    ties = [(photo_id, *tie) for photo_id, own in labels.items() for tie in _tie(own, faces[photo_id])]
    complete = set(Photo.select(Photo.id).where(Photo.id.in_(photo_ids), Photo.complete == 1).scalars())
    new_faces = (
        {"photo": photo_id, **geometry_columns(label.box, label.points)}
        | _guess_columns(proposal_set, label.score, photo_id in complete)
        for photo_id, label, face_id in ties
        if not face_id
    )
    new_ids = iter(made.insert_many(Face, new_faces))
    by_face = {face_id or next(new_ids): label for _, label, face_id in ties}

    old_faces, own = [face.id for own in faces.values() for face in own], {"proposal_set": proposal_set.id}
    made.delete(Proposal, (Proposal.proposal_set == proposal_set) & Proposal.face.in_(listed(old_faces)))
    rows = ({**own, "face": face, "score": label.score, **box_columns(label.box)} for face, label in by_face.items())
    made.insert_many(Proposal, rows)
    covered = set(_covered(proposal_set).where(CoveredPhoto.photo.in_(photo_ids)).scalars())
    made.insert_many(CoveredPhoto, ({**own, "photo": photo_id} for photo_id in labels if photo_id not in covered))
    _guess_landmarks(made, by_face)
    if not faces_are_given:
        settle(made, old_faces)
    return list(by_face)


def _guess_landmarks(made: Changes, labels: Mapping[int, FaceLabel]) -> None:
    """Give a model's landmarks to the faces that its boxes are tied to, where they have none in that scheme."""
    marks = {face_id: label.landmarks for face_id, label in labels.items() if label.landmarks}
    adopted, guesses = cache(lambda names: schemes.adopt(made, names)), {}
    for face in list(Face.select().where(Face.id.in_(listed(marks)))):
        if not schemes.landmarks_of(face, scheme := adopted(marks[face.id].names)):
            own = {scheme.name: stored_landmarks(np.array(marks[face.id].points, float))}
            guesses[face.id] = {"landmark_guesses": (face.landmark_guesses or {}) | own}
    made.update_each(Face, guesses)


def differing(name: str, boxes: Mapping[int, list[FaceLabel]]) -> dict[int, list[FaceLabel]]:
    """Those of the photos on which the set of this name does not have just these boxes already."""
    stored = on_photos(found, boxes) if boxes and (found := find(name)) else {}

    def is_same(photo_id: int) -> bool:
        old, new = np.column_stack(stored[photo_id]).tolist(), [[*each.box, each.score] for each in boxes[photo_id]]
        return len(old) == len(new) and (not old or np.allclose(sorted(old), sorted(new), 0, [0.011] * 4 + [1e-4]))

    return {photo_id: own for photo_id, own in boxes.items() if photo_id not in stored or not is_same(photo_id)}


def _tie(labels: Sequence[FaceLabel], faces: list[Face]) -> list[tuple[FaceLabel, int | None]]:
    """Each label with the id of the face at its spot, if any. The best scores choose first, as in scoring."""
    tied = {}
    groups = [face for face in faces if face.live], [face for face in faces if not face.live]
    for index in sorted(range(len(labels)), key=lambda index: -labels[index].score):
        for free in filter(None, groups):
            if pairs := pair_faces(np.array([labels[index].box], float), boxes_of(free)):
                tied[index] = free.pop(pairs[0][1]).id
                break
    return [(label, tied.get(index)) for index, label in enumerate(labels)]


def _guess_columns(proposal_set: ProposalSet, score: float, in_complete_photo: bool) -> dict[str, Any]:
    """A person has said that a complete photo has no other faces, so a new box there stays out of the album."""
    return {
        "source": proposal_set.name,
        "score": score,
        "doubtful": in_complete_photo or score < proposal_set.threshold,
    }


def detection(source: str, score: float | None, doubtful: bool, box: Iterable[float]) -> dict[str, Any]:
    """What a face keeps of the detector's own finding while it shows another box."""
    return {"source": source, "score": score, "doubtful": doubtful, "box": list(box)}


def settle(made: Changes, face_ids: Iterable[int]) -> None:
    """Let each face that nobody has judged show its best proposal, and drop a set's faces that have none left.

    A detector's face gives way to a proposal, unless that would take it out of the album. It comes back when the
    proposal falls below its threshold, or goes.
    """
    sets, ids = {one.id: one for one in listing()}, listed(face_ids)
    names = {one.name for one in sets.values()}
    proposals: dict[int, list[Proposal]] = defaultdict(list)
    for proposal in Proposal.select().where(Proposal.face.in_(ids)):
        proposals[proposal.face_id].append(proposal)
    open_to_guesses = Face.verdict.is_null() & Face.person.is_null() & (Face.source != "imported")
    orphans, changed = [], {}
    for face in Face.select(Face, Photo.id, Photo.complete).join(Photo).where(Face.id.in_(ids), open_to_guesses):
        found = face.detection if face.source in names else detection(face.source, face.score, face.doubtful, face.box)
        own = proposals[face.id]
        best = max(own, key=lambda one: (one.score >= sets[one.proposal_set_id].threshold, one.score), default=None)
        columns = _guess_columns(sets[best.proposal_set_id], best.score, face.photo.complete) if best else {}
        if best and not (columns["doubtful"] and found and not found["doubtful"]):
            changed[face.id] = columns | box_columns(best.box) | {"detection": found}
        elif found:
            shown = {name: found[name] for name in ("source", "score", "doubtful")}
            changed[face.id] = shown | box_columns(found["box"]) | {"detection": None}
        else:
            orphans.append(face.id)
    made.update_each(Face, changed)
    gone = Face.id.in_(listed(orphans))
    # The library's detector may have a box of its own at these spots.
    made.update(Photo, Photo.id.in_(Face.select(Face.photo).where(gone)) & (Photo.complete == 0), redetect=True)
    made.delete(Face, gone & ~work.on_face())


def set_threshold(
    proposal_set: ProposalSet, threshold: float, *, label: str = "", continues: int | None = None
) -> int | None:
    """Returns the id of the history entry. If it is cut short, setting the same threshold again completes it."""
    label = label or f"Set the threshold of {proposal_set.name} to {threshold:g}"
    with decision(label, continues=continues) as made:
        old = ProposalSet.get_by_id(proposal_set.id).threshold
        made.update(ProposalSet, ProposalSet.id == proposal_set.id, threshold=_checked(threshold))
    proposal_set.threshold, reaches = threshold, Proposal.score >= threshold
    outdated = (reaches != (Proposal.score >= old)) | (reaches == Face.doubtful)
    face_ids = _faces(proposal_set).join(Face).where(Face.verdict.is_null(), outdated).order_by(Face.id)
    return in_batches(label, list(face_ids.scalars()), settle, made.entry.id if made.entry else continues)


def _checked(threshold: float) -> float:
    if not abs(threshold) <= MAX_COORDINATE:
        raise UserError("The threshold must be a number, such as 0.5.")
    return threshold


def remove(proposal_set: ProposalSet) -> None:
    """Its boxes go, except those about which a person has decided something."""

    def remove_boxes(made: Changes, face_ids: list[int]) -> None:
        made.delete(Proposal, (Proposal.proposal_set + 0 == proposal_set.id) & Proposal.face.in_(listed(face_ids)))
        settle(made, face_ids)

    def uncover(made: Changes, photo_ids: list[int]) -> None:
        own = CoveredPhoto.proposal_set == proposal_set
        made.delete(CoveredPhoto, own & CoveredPhoto.photo.in_(listed(photo_ids)))

    label = f"Removed the proposal set {proposal_set.name}"
    entry_id = in_batches(label, sorted(_faces(proposal_set).scalars()), remove_boxes)
    entry_id = in_batches(label, list(_covered(proposal_set).scalars()), uncover, entry_id)
    with decision(label, continues=entry_id) as made:
        remove_boxes(made, list(_faces(proposal_set).scalars()))  # an import may have added some meanwhile
        made.delete(ProposalSet, ProposalSet.id == proposal_set.id)


def _faces(proposal_set: ProposalSet) -> Any:
    return Proposal.select(Proposal.face).where(Proposal.proposal_set == proposal_set)


def _covered(proposal_set: ProposalSet) -> Any:
    return CoveredPhoto.select(CoveredPhoto.photo).where(CoveredPhoto.proposal_set == proposal_set)


def has_proposal() -> Any:
    """The condition that some set has a box for a face."""
    return fn.EXISTS(Proposal.select().where(Proposal.face == Face.id))


def covers(proposal_set: ProposalSet, photo_id: Any) -> Any:
    """The condition that the set's model was run on a photo, whether or not it found anything."""
    return fn.EXISTS(_covered(proposal_set).where(CoveredPhoto.photo == photo_id))


def score_of_face(proposal_set: ProposalSet) -> Any:
    """The set's score for the face of a query on `Face`; null where it has no box."""
    own = Proposal.alias()
    return NodeList([own.select(own.score).where(own.face == Face.id, own.proposal_set == proposal_set)])


def disagreement(proposal_set: ProposalSet, other: ProposalSet | None) -> Any:
    """The condition that just one of two sets takes a face for one, in a photo that both were run on.

    With None for `other`, the confirmed faces stand in its place.
    """

    def says_yes(one: ProposalSet) -> Any:
        return fn.COALESCE(score_of_face(one), -MAX_COORDINATE - 1) >= one.threshold

    # Most faces are agreed on, so that is asked first.
    if other is None:
        return (says_yes(proposal_set) != (Face.status == "confirmed")) & covers(proposal_set, Face.photo)
    return (says_yes(proposal_set) != says_yes(other)) & covers(proposal_set, Face.photo) & covers(other, Face.photo)


def of_faces(face_ids: Iterable[int]) -> dict[int, dict[str, float]]:
    """For each of the faces that has proposals, their scores by the name of the set."""
    query = Proposal.select(Proposal.face, ProposalSet.name, Proposal.score).join(ProposalSet)
    scores: dict[int, dict[str, float]] = {}
    for face_id, name, score in db.execute(query.where(Proposal.face.in_(listed(face_ids)))):
        scores.setdefault(face_id, {})[name] = score
    return scores


def on_photos(proposal_set: ProposalSet, photo_ids: Iterable[int]) -> dict[int, tuple[Floats, Floats]]:
    """The set's own boxes (n, 4) and scores (n,), best first, for those of the photos that it covers."""
    wanted = listed(photo_ids)
    rows: dict[int, list[Any]] = {p: [] for p in _covered(proposal_set).where(CoveredPhoto.photo.in_(wanted)).scalars()}
    query = Proposal.select(Face.photo, Proposal.x, Proposal.y, Proposal.width, Proposal.height, Proposal.score)
    query = query.join(Face).where(Proposal.proposal_set + 0 == proposal_set.id, Face.photo.in_(wanted))
    for photo_id, *row in db.execute(query.order_by(Proposal.score.desc())):
        rows[photo_id].append(row)
    tables = {photo_id: np.array(own, float).reshape(-1, 5) for photo_id, own in rows.items()}
    return {photo_id: (table[:, :4], table[:, 4]) for photo_id, table in tables.items()}
