"""The files that a search finds."""

from collections.abc import Iterator
from typing import Any

from webapp.database import db
from webapp.library.catalog import photos
from webapp.models import File, Photo

PHOTOS_AT_A_TIME = 1000


def matching_files(where: Any) -> Iterator[File]:
    """One file for each matching photo, newest first. No cursor stays open, so a caller may take its time."""
    ids = [row[0] for row in db.execute(photos.timeline(where).select(Photo.id))]
    for start in range(0, len(ids), PHOTOS_AT_A_TIME):
        some = ids[start : start + PHOTOS_AT_A_TIME]
        files = photos.best_files(some)
        yield from (files[photo_id] for photo_id in some if photo_id in files)
