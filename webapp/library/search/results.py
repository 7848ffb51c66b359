"""The files that a search finds."""

from collections.abc import Iterator
from typing import Any

from webapp.database import db, listed
from webapp.library.catalog import photos
from webapp.models import Face, File, Photo

PHOTOS_AT_A_TIME = 1000


def matching_files(where: Any, faces: list[int] | None = None) -> Iterator[File]:
    """One file for each matching photo, newest first. No cursor stays open, so a caller may take its time.

    With the ids of `faces`, only their photos are given, in that order.
    """
    ids = [row[0] for row in db.execute(photos.timeline(where).select(Photo.id))]
    if faces is not None:
        photo_of = dict(db.execute(Face.select(Face.id, Face.photo).where(Face.id.in_(listed(faces)))))
        matching = set(ids)
        ids = list(dict.fromkeys(photo_of[face] for face in faces if photo_of.get(face) in matching))
    for start in range(0, len(ids), PHOTOS_AT_A_TIME):
        some = ids[start : start + PHOTOS_AT_A_TIME]
        files = photos.best_files(some)
        yield from (files[photo_id] for photo_id in some if photo_id in files)
