"""Carrying out a plan: finding or making the people whom labels name, and writing the faces."""

import json
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

from webapp.database import db, listed
from webapp.formats.labels import FaceLabel
from webapp.formats.orientation import orient_size, turned
from webapp.library.catalog.faces import carried, reject_within, stored_landmarks
from webapp.library.catalog.likeness import in_pixels, orientation_matrix
from webapp.library.catalog.people import bearers
from webapp.library.core.changes import Changes
from webapp.library.core.names import name_columns, name_key
from webapp.library.datasets import attributes, proposals, schemes
from webapp.library.importing.label_plan import Plan, Step, Who, key_of
from webapp.models import Embedding, Face, NotPerson, Person, Photo


class People:
    """Whom the names in one file mean. Namesakes that the file tells apart are never given the same person."""

    def __init__(self, labels: Iterable[FaceLabel]) -> None:
        self.found: dict[Who, int | None] = {}  # None for a name that several bear, where nothing says which is meant
        self.newcomers: dict[Who, str] = {}  # their spellings; empty for an unnamed group
        self._taken: set[int | None] = set()
        decided = (label for label in labels if label.confirmed and not label.name_is_guess)
        whos = {(key_of(label), label.cluster) for label in decided if label.name}
        self._clusters = Counter(key for key, cluster in whos if cluster is not None)
        self._bearers = cache(lambda key: list(bearers(key).select(Person.id).scalars()) if key else [])

    def is_unclear(self, label: FaceLabel) -> bool:
        """Whether it takes the faces, and not just the name, to tell who is meant."""
        key = key_of(label)
        return self._clusters[key] > 1 or len(self._bearers(key)) > 1 if key else label.group_is_decided

    def learn(self, known: dict[Who, Counter[int]]) -> None:
        """`known` says who has the labelled faces now."""
        for who, counts in known.items():
            if who not in self.found and who not in self.newcomers:
                self.found[who] = counts.most_common(1)[0][0]
                self._taken.add(self.found[who])

    def look_up(self, plan: Plan) -> None:
        self.learn(plan.bearers)
        for who in (step.who for step in plan.steps):
            if who and who not in self.found and who not in self.newcomers:
                (key, cluster), named = who, self._bearers(who[0])
                if named and (cluster is None or (self._clusters[key] == 1 and named[0] not in self._taken)):
                    self.found[who] = named[0] if len(named) == 1 else None
                else:
                    self.newcomers[who] = plan.spellings[who]
        named = [step.who for step in plan.steps if step.who and step.who[0]]
        unclear = sum(who in self.found and not self.found[who] for who in named)
        plan.counts.update(unclear=unclear, named=len(named) - unclear)

    def make_newcomers(self, plan: Plan, changes: Changes) -> None:
        missing = list(dict.fromkeys(step.who for step in plan.steps if step.who and step.who not in self.found))
        rows = (name_columns(self.newcomers[who]) if who[0] else {"name": None} for who in missing)
        self.found.update(zip(missing, changes.insert_many(Person, rows), strict=True))


def apply(plan: Plan, people: People, changes: Changes) -> dict[int, list[str]]:
    """Returns the "not this person" answers by face id, which wait until everyone in the file exists."""
    people.make_newcomers(plan, changes)
    changes.delete(NotPerson, NotPerson.id.in_(listed(plan.overruled)))
    for step in plan.steps:
        if step.who and people.found[step.who]:
            step.columns["person_id"] = people.found[step.who]
    _add_landmarks(plan.steps, changes)
    if values := [step.columns["attributes"] for step in plan.steps if "attributes" in step.columns]:
        attributes.define_from(changes, values)
    new = [step for step in plan.steps if not step.face]
    ids = changes.insert_many(Face, ({"photo": step.photo_id, **step.columns} for step in new))
    _update_faces({step.face.id: step.columns for step in plan.steps if step.face and step.columns}, changes)
    if plan.to_reject:
        reject_within(changes, plan.to_reject)
    if plan.to_complete:
        changes.update(Photo, Photo.id.in_(listed(plan.to_complete)), complete=True)
    _loosen_guesses([step.face.id for step in plan.steps if step.face and step.who], changes)
    if plan.steps:  # guesses alone make no decision
        guessed = ((face, people.found.get(who)) for face, who in plan.guesses)
        _update_faces({face: {"guess_id": person, "grouped": True} for face, person in guessed if person}, changes)
    written = [*zip(ids, new, strict=True), *((step.face.id, step) for step in plan.steps if step.face)]
    return {face_id: step.not_people for face_id, step in written if step.not_people}


def _add_landmarks(steps: list[Step], changes: Changes) -> None:
    scheme_name = cache(lambda point_names: schemes.adopt(changes, point_names).name)
    for step in steps:
        for column, landmarks in step.landmarks:
            stored = json.loads(getattr(step.face, column, None) or "{}")
            rows = stored_landmarks(np.array(landmarks.points, float))
            step.columns.setdefault(column, stored)[scheme_name(landmarks.names)] = rows


def refuse_people(answers: dict[int, list[str]], changes: Changes) -> int:
    """Write "not this person" answers. Returns how many name nobody, or several people."""
    named = cache(lambda key: list(bearers(key).select(Person.id).scalars()))
    wanted = [(face, named(name_key(name))) for face, names in answers.items() for name in names]
    rows = {(face, people[0]) for face, people in wanted if len(people) == 1}
    changes.insert_many(NotPerson, ({"face": face, "person": person} for face, person in sorted(rows)))
    for face, person in rows:
        changes.update(Face, (Face.id == face) & (Face.guess == person), guess=None, grouped=False)
    return len(wanted) - len(rows)


def turn(changes: Changes, photo: Photo, quarters: int, *, is_guess: bool = False) -> None:
    """Turn a photo clockwise with its boxes. The scan then looks for the faces that lay on their side."""
    orientation, size = turned(1, quarters), (photo.width, photo.height)
    width, height = orient_size(size, orientation)
    matrix = in_pixels(orientation_matrix(orientation), size, (width, height))
    changes.update_each(Face, {face.id: carried(face, matrix) for face in Face.select().where(Face.photo == photo)})
    proposals.carry(changes, photo, matrix)
    frame = {"turn": (photo.turn + quarters) % 4, "width": width, "height": height}
    source = "faces" if is_guess else "user"
    changes.update(Photo, Photo.id == photo.id, **frame, turn_source=source, redetect=not photo.complete)


def _loosen_guesses(named: list[int], changes: Changes) -> None:
    """Have the rest of these faces' unnamed groups grouped again, so that the names spread to them."""
    were_in = Face.select(Face.guess).where(Face.id.in_(listed(named)))
    unnamed = Person.select(Person.id).where(Person.id.in_(were_in), Person.name.is_null())
    if named and (groups := list(unnamed.scalars())):
        changes.update(Face, Face.guess.in_(listed(groups)), guess=None, grouped=False)


def _update_faces(updates: dict[int, dict[str, Any]], changes: Changes) -> None:
    if not updates:
        return
    # An embedding follows the points. Where only the box moves it stays true, which spares decoding the photo again.
    reframed = [face_id for face_id, columns in updates.items() if "x" in columns and "points" not in columns]
    fields = (Embedding.face, Embedding.model, Embedding.quality, Embedding.vector)
    embeddings = db.execute(Embedding.select(*fields).where(Embedding.face.in_(listed(reframed)))).fetchall()
    changes.update_each(Face, updates)
    insert = "INSERT OR IGNORE INTO embedding (face_id, model, quality, vector) VALUES (?, ?, ?, ?)"
    db.cursor().executemany(insert, embeddings)
