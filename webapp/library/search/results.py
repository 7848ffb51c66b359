"""The files that a search finds."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from webapp.database import db
from webapp.formats.filenames import fold, safe_name
from webapp.library.catalog import photos
from webapp.models import File, Photo
from webapp.words import readable

PHOTOS_AT_A_TIME = 1000


def matching_files(where: Any) -> Iterator[File]:
    """One file for each matching photo, newest first. No cursor stays open, so a caller may take its time."""
    ids = [row[0] for row in db.execute(photos.timeline(where).select(Photo.id))]
    for start in range(0, len(ids), PHOTOS_AT_A_TIME):
        some = ids[start : start + PHOTOS_AT_A_TIME]
        files = photos.best_files(some)
        yield from (files[photo_id] for photo_id in some if photo_id in files)


def originals(where: Any) -> Iterator[tuple[str, Path | bytes]]:
    """The matching files under names that are safe to unpack, and a list of any that cannot be reached."""
    taken: set[str] = set()
    offline = []
    for file in matching_files(where):
        if not os.access(file.path, os.R_OK):
            offline.append(readable(file.relative_path))
            continue
        stem, suffix = safe_name(file.path.stem), file.path.suffix
        name = f"{stem}{suffix}" if fold(stem + suffix) not in taken else f"{stem} ({file.id}){suffix}"
        taken.add(fold(name))
        yield name, file.path
    if offline:
        yield "offline photos.txt", "\n".join(offline).encode()
