"""Photos: where their files are, the timeline, hiding."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from peewee import ModelSelect, Tuple

from webapp.database import listed
from webapp.errors import UserError
from webapp.formats.images import OpenedPhoto, UnreadablePhoto, open_photo
from webapp.library.catalog import visible
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.models import Directory, File, Folder, Photo
from webapp.words import counted

BEST_FILE_LAST = (File.reachable, File.state == "read", File.role == "main", File.id.desc())


class OfflineError(UserError):
    """No file that holds the photo can be reached."""


def files_with_paths() -> ModelSelect[File]:
    """Files, joined so that `.path` costs no further query."""
    return File.select(File, Directory, Folder).join(Directory).join(Folder).switch(File)


def files_of(photo: Photo, limit: int) -> list[File]:
    return list(files_with_paths().where(File.photo == photo).order_by(File.id).limit(limit))


def best_files(photo_ids: Iterable[int]) -> dict[int, File]:
    """For each photo that has any, the file that stands for it: a reachable one, the first that was found."""
    files = files_with_paths().where(File.photo.in_(listed(photo_ids)))
    ranked = files.order_by(*BEST_FILE_LAST)
    return {file.photo_id: file for file in ranked if file.photo_id}


def is_as_read(file: File) -> bool:
    """Whether the file is there, and still holds the picture that the library knows."""
    try:
        status = file.path.stat()
    except OSError:
        return False
    unchanged = (status.st_size, status.st_mtime_ns) == (file.length, file.modified_ns)
    return unchanged and file.state == "read"


def main_file(photo: Photo) -> File:
    """A file that can be read now, and whose frame the faces are in."""
    for file in filter(is_as_read, files_with_paths().where(File.photo == photo, File.role == "main")):
        return file
    raise OfflineError("This photo is offline: its file cannot be reached, or has changed since the last scan.")


def open_original(photo: Photo) -> OpenedPhoto:
    if photo.duration is not None:
        raise UnreadablePhoto("This works on photos only, not on videos.")
    return open_photo(main_file(photo).path, *photo.pose)


def timeline(where: Any = True, after: Photo | None = None, *, hidden: bool = False) -> ModelSelect[Photo]:
    """The photos that match, newest first, from the one that follows `after`."""
    listable = (Photo.shown == 0) & (Photo.hidden == 1) if hidden else Photo.shown == 1
    query = Photo.select().where(listable, where).order_by(Photo.taken_at.desc(), Photo.id.desc())
    return query.where(Tuple(Photo.taken_at, Photo.id) < (str(after.taken_at), after.id)) if after else query


def neighbours(photo: Photo, where: Any = True) -> tuple[Photo | None, Photo | None]:
    """The photos before and after this one in the timeline."""
    newer = timeline(where).where(Tuple(Photo.taken_at, Photo.id) > (str(photo.taken_at), photo.id))
    return newer.order_by(Photo.taken_at, Photo.id).get_or_none(), timeline(where, photo).get_or_none()


def years() -> list[int]:
    """The years that have photos, newest first. One index look-up each, where DISTINCT would read every row."""
    found: list[int] = []
    while (photo := timeline(Photo.taken_at < f"{found[-1]:04}" if found else True).get_or_none()) and photo.taken_at:
        found.append(photo.taken_at.year)
    return found


def hold_frame(made: Changes, photo: Photo) -> None:
    """For a decision that adds or deletes boxes: their coordinates mean nothing once the picture has changed."""
    made.hold(Photo, Photo.id == photo.id, Photo.width, Photo.height, Photo.turn, Photo.picture_digest)


def set_hidden(photo_ids: Iterable[int], hidden: bool) -> None:
    chosen = visible.photos().select(Photo.id).where(Photo.id.in_(listed(photo_ids)))
    with decision("") as made:
        count = made.update(Photo, Photo.id.in_(chosen), hidden=hidden)
        made.label = f"{'Hid' if hidden else 'Showed'} {counted(count, 'photo')}"
