"""Merging labels with the faces that their photos have. A label wins over a model, and a person's work over a label."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from facecore.geometry import areas, intersections
from webapp.database import db, listed
from webapp.formats.labels import FaceLabel, Landmarks, PhotoLabels, points_fit
from webapp.library.catalog import faces, objections
from webapp.library.core.changes import Changes
from webapp.library.core.names import LONGEST_NAME
from webapp.library.datasets import attributes, schemes
from webapp.library.exchange.rows import FaceRow, boxes_of, partners, refusals_by_face, rows_by_photo
from webapp.library.exchange.selection import option
from webapp.library.identities import audit
from webapp.library.importing.names import People, Who, key_of, who_is
from webapp.models import Embedding, Face, NotPerson, Person, Photo

ROUNDING = 1.0  # pixels that a format with whole numbers may be off
ECHO = 0.05  # pixels that a box is off after a trip through YOLO's fractions


@dataclass(frozen=True)
class ImportOptions:
    complete: bool = option(False, "The labels list every face: reject other proposals on their photos.")
    overwrite: bool = option(False, "Let the labels replace names, boxes and rejections decided here.")
    confirm: bool = option(False, "A person has checked the boxes: confirm those with scores too.")
    proposals: str | None = option(None, "Put all the boxes into this proposal set, and confirm none.", "NAME", str)
    threshold: float | None = option(None, "The score below which the set's boxes are doubtful.", "SCORE", float)


@dataclass
class _Edit:
    """A face to add or change. People and schemes may not exist yet, so they are kept apart from the columns."""

    face: FaceRow
    columns: dict[str, Any] = field(default_factory=dict)
    who: Who | None = None
    not_people: list[Who] = field(default_factory=list)
    landmarks: list[tuple[str, Landmarks]] = field(default_factory=list)  # each with its column
    kept: bool = False  # a decision in the library stands against the label


class Merge:
    """What the labels of some photos change. That is worked out and counted at once, and written by `write`."""

    def __init__(
        self, photos: Mapping[int, PhotoLabels], people: People, options: ImportOptions, renamable: Container[int] = ()
    ) -> None:
        self._people, self._options, self._renamable = people, options, renamable
        self.counts: Counter[str] = Counter()
        self.left_out: Counter[str] = Counter()
        self.giving_way: list[int] = []  # the ids of faces for which the labels have a proposal set's box
        self._edits: list[_Edit] = []
        self._guesses: dict[int, Who] = {}  # by face id
        self._overruled: list[int] = []  # the ids of "not this person" answers
        self._to_reject: list[int] = []
        self._to_complete: list[int] = []
        self._answers = refusals_by_face(photos)
        self._scheme_names = cache(lambda: {one.point_names: name for name, one in schemes.by_name().items()})
        stored = rows_by_photo(photos)
        finished = set(Photo.select(Photo.id).where(Photo.id.in_(listed(photos)), Photo.complete == 1).scalars())
        for photo_id, photo in photos.items():
            labels, ignored = ([one for one in photo.faces if one.ignore == ignore] for ignore in (False, True))
            self.left_out["an area to ignore, such as a crowd"] += len(ignored)
            marked = {label: stored[photo_id][face] for label, face in partners(labels, stored[photo_id]).items()}
            for index, label in enumerate(labels):
                self._merge(label, marked.get(index) or FaceRow(0, photo_id))
            of_sets = {index: face for index, face in marked.items() if labels[index].source in photo.proposal_sets}
            self.giving_way += [face.id for index, face in of_sets.items() if face.source != labels[index].source]
            if not photo.is_crop and (options.complete or (photo.complete and photo_id not in finished)):
                self._reject([face for face in stored[photo_id] if face not in marked.values()], ignored)
                self._to_complete += [] if ignored or photo_id in finished else [photo_id]
        self.counts["completed"] = len(self._to_complete)

    def _merge(self, label: FaceLabel, face: FaceRow) -> None:
        vouched = self._options.complete or self._options.confirm
        verdict = "confirmed" if label.confirmed or (vouched and label.live) else label.rejected and "rejected"
        if face.id and label.status_is_assumed and not vouched and _is_echo(label, face):
            self.counts.update(unchanged=1, echoed=face.status != "confirmed")
            return
        # A proposal says nothing against a verdict, except against a rejection.
        disputed = face.verdict and face.verdict != verdict and (verdict or (label.live and not face.live))
        if disputed and not (self._options.overwrite and verdict):
            self.counts["kept"] += 1
            return
        edit = _Edit(face, self._geometry(label, face, verdict) if verdict or not face.id else {})
        if verdict and face.verdict != verdict:
            edit.columns["verdict"] = verdict
            self._to_reject += [face.id] if face.id and label.rejected else []
        if not face.id:
            edit.columns |= {"score": min(max(label.score, 0), 1), "doubtful": label.doubtful}
        if not face.id or (face.status == "doubtful" and label.live):
            edit.columns |= {"source": (label.source or "imported")[:LONGEST_NAME], "doubtful": label.doubtful}
        if label.left_out and not (face.left_out or face.verdict):
            edit.columns |= {"left_out": True, "doubtful": True}
        self._merge_name(edit, label)
        self._merge_answers(edit, label)
        self._merge_landmarks(edit, label, decided=bool(verdict))
        self._merge_attributes(edit, label)
        if edit.columns or edit.who or edit.not_people or edit.landmarks:
            self._edits.append(edit)
            self.counts["rejections" if not label.live else "joined" if face.id else "added"] += 1
        elif not edit.kept:
            self.counts["unchanged"] += label.live
        self.counts["kept"] += edit.kept

    def _geometry(self, label: FaceLabel, face: FaceRow, verdict: object) -> dict[str, Any]:
        overwrite, columns = self._options.overwrite, dict[str, Any]()
        slack = ROUNDING if face.verdict else 0.005
        movable = (overwrite or not face.verdict) and not label.box_is_estimate
        if not face.id or (movable and _differ(label.box, face.box, slack)):
            columns |= faces.box_columns(label.box)
        placed = bool(verdict) and not label.points_are_guess
        if label.points and (not face.clicked or (overwrite and placed)):
            if not face.points or _differ(np.ravel(label.points), np.ravel(face.points), slack):
                columns["points"] = [[round(x, 2), round(y, 2)] for x, y in label.points]
            if placed != face.clicked and ("points" in columns or not face.verdict):
                columns["clicked"] = placed
        elif columns and face.points and not points_fit(face.points, label.box, margin=0.1):
            columns |= {"points": None, "clicked": False}
        return columns

    def _merge_name(self, edit: _Edit, label: FaceLabel) -> None:
        face, who = edit.face, who_is(label)
        if not who:
            self.left_out["a name that the library cannot hold"] += bool(label.name)
            unnamed = label.cluster is not None and not face.id
            self.left_out["a cluster without a name, since faces are grouped anew"] += unnamed
            return
        against = [one.id for one in self._answers[face.id] if self._people.means(who, one.person, one.name)]
        has_name = face.person and face.name
        may_replace = self._options.overwrite and who.key and not label.suggested  # or its own files disagree
        if label.name_is_guess or not label.confirmed:
            self.counts["guessed"] += bool(who.key) and not has_name
            self._guesses |= {face.id: who} if face.id and not face.person else {}
        elif face.person and self._people.means(who, face.person, face.name):
            return
        elif face.forgotten or ((against or (has_name and face.id not in self._renamable)) and not may_replace):
            edit.kept = True
        elif self._people.is_unclear(who):
            self.counts["unclear"] += 1
        else:
            edit.who = self._people.wanted(who)
            self._overruled += against
            self.counts["named"] += bool(who.key)

    def _merge_answers(self, edit: _Edit, label: FaceLabel) -> None:
        face = edit.face
        answered = {key_of(one.name) for one in self._answers[face.id]} | {key_of(face.name if face.person else "")}
        for key in set(map(key_of, label.not_people)) - answered:
            if who := self._people.only_bearer(key):
                edit.not_people.append(self._people.wanted(who))
                self.counts["refusals"] += 1
            else:
                self.left_out["a “not this person” answer whose name means nobody, or several people"] += 1

    def _merge_landmarks(self, edit: _Edit, label: FaceLabel, *, decided: bool) -> None:
        for landmarks in filter(None, (label.landmarks, *label.other_landmarks)):
            name = self._scheme_names().get(landmarks.names)
            placed, guessed = ((stored or {}).get(name) for stored in (edit.face.landmarks, edit.face.landmark_guesses))
            if landmarks is label.landmarks and (label.landmarks_are_guess or not decided):
                edit.landmarks += [] if placed or guessed else [("landmark_guesses", landmarks)]
            elif not placed or (np.abs(np.subtract(placed, landmarks.points)) > (ROUNDING, ROUNDING, 0)).any():
                stands = bool(placed) and not self._options.overwrite
                edit.landmarks += [] if stands else [("landmarks", landmarks)]
                edit.kept |= stands
        self.counts["landmarks"] += bool(edit.landmarks)

    def _merge_attributes(self, edit: _Edit, label: FaceLabel) -> None:
        own, said = edit.face.attributes or {}, attributes.as_text
        # A format that has only text gives back 25 as "25", which is no change.
        news = {
            key: value for key, value in label.attributes.items() if key not in own or said(own[key]) != said(value)
        }
        if taken := {key: value for key, value in news.items() if self._options.overwrite or key not in own}:
            edit.columns["attributes"] = own | taken
            self.counts["attributes"] += 1
        edit.kept |= len(taken) < len(news)

    def _reject(self, others: list[FaceRow], ignored: list[FaceLabel]) -> None:
        """The boxes that a complete photo's labels lack. What the file or a reviewer left open stays open."""
        statuses = ("proposed", "doubtful") if self._options.complete else ("proposed",)
        undecided = [face for face in others if face.status in statuses and not (face.person or face.left_out)]
        boxes, spared = boxes_of(undecided), boxes_of(ignored)
        is_spared = (intersections(boxes, spared) > 0.3 * np.minimum.outer(areas(boxes), areas(spared))).any(axis=1)
        self._to_reject += (rejected := [undecided[index].id for index in np.flatnonzero(~is_spared)])
        self.counts["rejected"] += len(rejected)

    def write(self, made: Changes) -> None:
        ids, scheme_name = self._people.make_newcomers(made), cache(lambda names: schemes.adopt(made, names).name)
        if self.counts["named"]:
            audit.request()
        made.delete(NotPerson, NotPerson.id.in_(listed(self._overruled)))
        for edit in self._edits:
            edit.columns |= {"person_id": ids[edit.who]} if edit.who else {}
            for column, landmarks in edit.landmarks:
                by_scheme = edit.columns.setdefault(column, getattr(edit.face, column) or {})
                by_scheme[scheme_name(landmarks.names)] = faces.stored_landmarks(np.array(landmarks.points, float))
        attributes.define_from(
            made, [edit.columns["attributes"] for edit in self._edits if "attributes" in edit.columns]
        )
        new, old = ([edit for edit in self._edits if bool(edit.face.id) == known] for known in (False, True))
        face_ids = made.insert_many(Face, ({"photo": edit.face.photo, **edit.columns} for edit in new))
        faces.reject_within(made, self._to_reject)
        _update_faces({edit.face.id: edit.columns for edit in old if edit.columns}, made)
        for face_id, edit in zip(face_ids + [edit.face.id for edit in old], new + old, strict=True):
            for who in edit.not_people:
                made.insert(NotPerson, face=face_id, person=ids[who])
                made.update(Face, (Face.id == face_id) & (Face.guess == ids[who]), guess=None, grouped=False)
        made.update(Photo, Photo.id.in_(listed(self._to_complete)), complete=True)
        # The rest of a named face's unnamed group is grouped again, so that the name spreads to it.
        groups = Person.id.in_(listed(edit.face.guess for edit in old if edit.who and edit.face.guess))
        made.update(
            Face,
            Face.guess.in_(Person.select(Person.id).where(groups, Person.name.is_null())),
            guess=None,
            grouped=False,
        )
        if self._edits:  # guesses alone make no decision
            guesses = {
                face: {"guess_id": ids[who], "grouped": True} for face, who in self._guesses.items() if who in ids
            }
            barred = {face for face, _ in objections.among((face, new["guess_id"]) for face, new in guesses.items())}
            made.update_each(Face, {face: columns for face, columns in guesses.items() if face not in barred})


def _is_echo(label: FaceLabel, face: FaceRow) -> bool:
    """Whether a format without a status has only brought back what a model put into the library."""
    if label.box_is_estimate:
        same = label.points and face.points and not _differ(np.ravel(label.points), np.ravel(face.points), 0.5)
        return bool(same) and not face.clicked
    # YOLO cuts a box off at the photo's edges, so two of its edges are enough.
    edges = ((x, y, -x - width, -y - height) for x, y, width, height in (label.box, face.box))
    insets = sorted(given - own for given, own in zip(*edges, strict=True))
    return face.status != "confirmed" and insets[0] >= -ECHO and insets[1] <= ECHO


def _differ(first: Iterable[float], second: Iterable[float], slack: float) -> bool:
    return any(abs(one - other) > slack for one, other in zip(first, second, strict=True))


def _update_faces(updates: dict[int, dict[str, Any]], made: Changes) -> None:
    """An embedding follows the points. Where only the box moves it stays true, and the photo need not be read."""
    reframed = [face_id for face_id, columns in updates.items() if "x" in columns and "points" not in columns]
    fields = (Embedding.face, Embedding.model, Embedding.quality, Embedding.vector)
    embeddings = db.execute(Embedding.select(*fields).where(Embedding.face.in_(listed(reframed)))).fetchall()
    made.update_each(Face, updates)
    insert = "INSERT OR IGNORE INTO embedding (face_id, model, quality, vector) VALUES (?, ?, ?, ?)"
    db.cursor().executemany(insert, embeddings)
