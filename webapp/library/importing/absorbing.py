"""Labels that a scan finds with a photo: in its sidecar, in its own metadata or in Picasa's file."""

from collections import Counter
from dataclasses import replace

import xxhash

from webapp.database import db
from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.library.core.changes import Changes
from webapp.library.exchange.rows import rows_by_photo
from webapp.library.importing.matching import listed_once
from webapp.library.importing.merging import ImportOptions, Merge
from webapp.library.importing.names import People, key_of
from webapp.models import Photo


def absorb(photo: Photo, labels: list[FaceLabel]) -> None:
    """Take in the regions found with a photo. A name counts once, so an old one never comes back."""
    seen, uses = _seen(photo.id), Counter(key_of(label.name) for label in labels)
    # Cameras and other programs store their own detections too; only a name shows that a person looked.
    fresh = [
        replace(label, confirmed=bool(key) and not label.name_is_guess)
        for label in labels
        if _digest(key := key_of(label.name), uses[key]) not in seen and (key or not photo.complete)
    ]
    if fresh:
        # A name that came from the other program, or went to it, may be corrected there.
        named = (face for face in rows_by_photo([photo.id])[photo.id] if face.person and face.name)
        shared = {face.id for face in named if _digest(key_of(face.name), 1) in seen}
        photos = {photo.id: PhotoLabels("", faces=listed_once(fresh, [], ""))}
        Merge(photos, People(photos, {}), ImportOptions(), shared).write(Changes())
    mark_seen(photo.id, labels)


def mark_seen(photo_id: int, labels: list[FaceLabel]) -> None:
    """Note these names as exchanged. Their places are left out, because turning the photo changes those."""
    uses = Counter(key_of(label.name) for label in labels)
    rows = [(photo_id, _digest(key, use + 1)) for key, count in uses.items() for use in range(count)]
    db.cursor().executemany("INSERT OR IGNORE INTO seen_label (photo_id, digest) VALUES (?, ?)", rows)


def was_seen(photo_id: int, label: FaceLabel) -> bool:
    return _digest(key_of(label.name), 1) in _seen(photo_id)


def new_names(photo_id: int, names: list[str]) -> list[str]:
    """The names that no region of the photo has had. As a tag, one that was corrected or forgotten would come back."""
    seen = _seen(photo_id) if names else ()
    return [name for name in names if _digest(key_of(name), 1) not in seen]


def _seen(photo_id: int) -> set[str]:
    return {row[0] for row in db.execute_sql("SELECT digest FROM seen_label WHERE photo_id = ?", (photo_id,))}


def _digest(key: str, use: int) -> str:
    return xxhash.xxh3_64_hexdigest(f"{use} {key}".encode())
