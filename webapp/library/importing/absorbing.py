"""Labels that a scan finds with a photo: in its sidecar, in its own metadata or in Picasa's file."""

from collections import Counter
from dataclasses import replace

import xxhash

from webapp.database import db
from webapp.formats.labels import FaceLabel
from webapp.library.core.changes import Changes
from webapp.library.importing.label_pairing import make_plan
from webapp.library.importing.label_plan import Known, key_of, known_faces, usable_key
from webapp.library.importing.label_writing import People, apply
from webapp.models import Photo, SeenLabel


def absorb(photo: Photo, labels: list[FaceLabel]) -> None:
    """Take in the regions found with a photo. A name counts once, so an old one never comes back."""
    seen = {row.digest for row in SeenLabel.select().where(SeenLabel.photo == photo)}
    uses = Counter(map(key_of, labels))
    fresh = [label for label in labels if _digest(key_of(label), uses[key_of(label)]) not in seen]
    # Cameras and other programs store their own detections too; only a name shows that a person looked.
    fresh = [
        replace(label, confirmed=bool(key_of(label)) and not label.name_is_guess)
        for label in fresh
        if key_of(label) or not photo.complete
    ]
    if fresh:
        # A name that came from the other program, or went to it, may be corrected there.
        shared = {face.id for face in known_faces([photo.id])[photo.id] if _is_seen(face, seen)}
        plan = make_plan({photo.id: fresh}, renamable=shared)
        people = People(fresh)
        people.look_up(plan)
        apply(plan, people, Changes())
    mark_seen(photo.id, labels)


def mark_seen(photo_id: int, labels: list[FaceLabel]) -> None:
    """Note these names as exchanged. Their places are left out, because turning the photo changes those."""
    uses = Counter(map(key_of, labels))
    rows = [(photo_id, _digest(key, use + 1)) for key, count in uses.items() for use in range(count)]
    db.cursor().executemany("INSERT OR IGNORE INTO seen_label (photo_id, digest) VALUES (?, ?)", rows)


def was_seen(photo_id: int, label: FaceLabel) -> bool:
    return SeenLabel.select().where(SeenLabel.photo == photo_id, SeenLabel.digest == _digest(key_of(label), 1)).exists()


def new_names(photo_id: int, names: list[str]) -> list[str]:
    """The names that no region of the photo has had. As a tag, one that was corrected or forgotten would come back."""
    rows = db.execute_sql("SELECT digest FROM seen_label WHERE photo_id = ?", (photo_id,)) if names else []
    seen = {row[0] for row in rows}
    return [name for name in names if not (seen and _digest(usable_key(name), 1) in seen)]


def _digest(key: str, use: int) -> str:
    return xxhash.xxh3_64_hexdigest(f"{use} {key}".encode())


def _is_seen(face: Known, seen: set[str]) -> bool:
    return bool(face.name_key and _digest(face.name_key, 1) in seen)
