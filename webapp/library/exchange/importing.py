"""Labels in: from a file that the user chose, or found with a photo during a scan."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Any

import xxhash

from webapp.database import db, listed
from webapp.formats.labels import FaceLabel
from webapp.library.catalog.people import bearers
from webapp.library.core.changes import Changes, replay
from webapp.library.core.history import decision
from webapp.library.core.names import name_columns
from webapp.library.exchange.label_matching import Matched
from webapp.library.exchange.label_plan import Known, Plan, Who, key_of, known_faces, make_plan
from webapp.models import Change, Embedding, Face, NotPerson, Person, Photo, SeenLabel
from webapp.words import counted


@dataclass(frozen=True)
class Report:
    """What an import did, or would do."""

    photos: int
    counts: Counter[str]
    new_people: list[str]
    problems: list[tuple[str, str]]

    @property
    def changes_anything(self) -> bool:
        return any(self.counts[key] for key in ("added", "joined", "rejected", "completed"))

    def lines(self) -> list[tuple[str, int]]:
        """The counts that are not zero, each with its meaning."""
        lines = [
            ("Photos matched", self.photos),
            ("Faces added", self.counts["added"]),
            ("Faces already found, now updated", self.counts["joined"]),
            ("Faces named", self.counts["named"]),
            ("Faces left to grouping, because several people have their name", self.counts["unclear"]),
            ("New people", len(self.new_people)),
            ("Other proposals rejected", self.counts["rejected"]),
            ("Photos marked complete", self.counts["completed"]),
            ("Faces that are the same already", self.counts["unchanged"]),
            ("Names that were only guesses, and stay so", self.counts["guessed"]),
            ("Faces where the library's own decision is kept", self.counts["kept"]),
        ]
        return [(words, count) for words, count in lines if count]


def preview(matched: Matched, *, complete: bool = False, overwrite: bool = False) -> Report:
    plan = make_plan(matched.labels, complete=complete, overwrite=overwrite)
    return _report(matched, plan, _existing_people(plan))


def import_labels(matched: Matched, source: str, *, complete: bool = False, overwrite: bool = False) -> Report:
    """One decision, so one undo takes it all back."""
    version = db.pragma("data_version")
    plan = make_plan(matched.labels, complete=complete, overwrite=overwrite)
    with decision(f"Imported {source} ({counted(len(matched.labels), 'photo')})") as made:
        if db.pragma("data_version") != version:  # a scan or another window wrote meanwhile
            plan = make_plan(matched.labels, complete=complete, overwrite=overwrite)
        people = _existing_people(plan)
        _apply(plan, people, made)
    return _report(matched, plan, people)


def absorb(photo: Photo, labels: list[FaceLabel]) -> None:
    """Take in the regions found with a photo. A name counts once, so an old one never comes back."""
    seen = {row.digest for row in SeenLabel.select().where(SeenLabel.photo == photo)}
    uses = Counter(map(key_of, labels))
    fresh = [label for label in labels if _digest(key_of(label), uses[key_of(label)]) not in seen]
    # Cameras and other programs store their own detections too; only a name shows that a person looked.
    fresh = [replace(label, confirmed=bool(key_of(label))) for label in fresh if key_of(label) or not photo.complete]
    if fresh:
        # A name that came from the other program, or went to it, may be corrected there.
        shared = {face.id for face in known_faces([photo.id])[photo.id] if _is_seen(face, seen)}
        plan = make_plan({photo.id: fresh}, renamable=shared)
        _apply(plan, _existing_people(plan), Changes())
    mark_seen(photo.id, labels)


def mark_seen(photo_id: int, labels: list[FaceLabel]) -> None:
    """Note these names as exchanged. Their places are left out, because turning the photo changes those."""
    uses = Counter(map(key_of, labels))
    rows = [(photo_id, _digest(key, use + 1)) for key, count in uses.items() for use in range(count)]
    db.cursor().executemany("INSERT OR IGNORE INTO seen_label (photo_id, digest) VALUES (?, ?)", rows)


def was_seen(photo_id: int, label: FaceLabel) -> bool:
    return SeenLabel.select().where(SeenLabel.photo == photo_id, SeenLabel.digest == _digest(key_of(label), 1)).exists()


def _digest(key: str, use: int) -> str:
    return xxhash.xxh3_64_hexdigest(f"{use} {key}".encode())


def _is_seen(face: Known, seen: set[str]) -> bool:
    return bool(face.name_key and _digest(face.name_key, 1) in seen)


def _report(matched: Matched, plan: Plan, people: dict[Who, int | None]) -> Report:
    counts = plan.counts + Counter(completed=len(plan.to_complete))
    unclear = sum(bool(step.who and step.who in people and not people[step.who]) for step in plan.steps)
    counts.update(unclear=unclear, named=-unclear)
    return Report(len(matched.labels), counts, sorted(_newcomers(plan, people).values()), matched.problems)


def _existing_people(plan: Plan) -> dict[Who, int | None]:
    """Whom the library already has. Namesakes that the file tells apart are never given the same person.

    None stands for a name that several people bear, where nothing says which is meant.
    """
    people: dict[Who, int | None] = {who: counts.most_common(1)[0][0] for who, counts in plan.bearers.items()}
    named = {key: list(bearers(key).select(Person.id).scalars()) for key, _ in plan.spellings}
    taken, uses = set(people.values()), Counter(key for key, cluster in plan.spellings if cluster is not None)
    for who in plan.spellings.keys() - people.keys():
        key, cluster = who
        if named[key] and (cluster is None or (uses[key] == 1 and named[key][0] not in taken)):
            people[who] = named[key][0] if len(named[key]) == 1 else None
    return people


def _newcomers(plan: Plan, people: dict[Who, int | None]) -> dict[Who, str]:
    return {step.who: plan.spellings[step.who] for step in plan.steps if step.who and step.who not in people}


def _apply(plan: Plan, people: dict[Who, int | None], changes: Changes) -> None:
    newcomers = _newcomers(plan, people)
    people = people | dict(
        zip(newcomers, changes.insert_many(Person, map(name_columns, newcomers.values())), strict=True)
    )
    changes.delete(NotPerson, NotPerson.id.in_(listed(plan.overruled)))
    for step in plan.steps:
        if step.who and people[step.who]:
            step.columns["person_id"] = people[step.who]
    changes.insert_many(Face, ({"photo": step.photo_id, **step.columns} for step in plan.steps if not step.face))
    _update_faces({step.face.id: step.columns for step in plan.steps if step.face}, changes)
    changes.update(Photo, Photo.id.in_(listed(plan.to_complete)), complete=True)
    _loosen_guesses([step.face.id for step in plan.steps if step.face and step.who], changes)
    if plan.steps:  # guesses alone make no decision
        guesses = {face: {"guess_id": people[who], "grouped": True} for face, who in plan.guesses if people.get(who)}
        _update_faces(guesses, changes)


def _loosen_guesses(named: list[int], changes: Changes) -> None:
    """Have the rest of these faces' unnamed groups grouped again, so that the names spread to them."""
    were_in = Face.select(Face.guess).where(Face.id.in_(listed(named)))
    groups = [
        row[0] for row in db.execute(Person.select(Person.id).where(Person.id.in_(were_in), Person.name.is_null()))
    ]
    if groups:
        changes.update(Face, Face.guess.in_(listed(groups)), guess=None, grouped=False)


def _update_faces(updates: dict[int, dict[str, Any]], changes: Changes) -> None:
    """One recorded step for each set of columns, however many faces there are."""
    # An embedding follows the points. Where only the box moves it stays true, which spares decoding the photo again.
    reframed = [face_id for face_id, columns in updates.items() if "x" in columns and "points" not in columns]
    fields = (Embedding.face, Embedding.model, Embedding.quality, Embedding.vector)
    embeddings = db.execute(Embedding.select(*fields).where(Embedding.face.in_(listed(reframed)))).fetchall()
    alike = defaultdict(list)
    for face_id, columns in updates.items():
        values = (Face._meta.columns[column].db_value(value) for column, value in columns.items())
        alike[tuple(columns)].append([face_id, *values])
    for names, after in alike.items():
        current = Face.select(Face.id, *(Face._meta.columns[name] for name in names))
        before = [list(row) for row in db.execute(current.where(Face.id.in_(listed(row[0] for row in after))))]
        step = Change(table_name="face", columns=list(names), before=before, after=after)
        replay(step, before, after)
        changes.steps.append(step)
    insert = "INSERT OR IGNORE INTO embedding (face_id, model, quality, vector) VALUES (?, ?, ?, ?)"
    db.cursor().executemany(insert, embeddings)
