"""Photos: where their files are, the timeline, hiding."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from peewee import ModelSelect

from webapp.database import listed
from webapp.errors import UserError
from webapp.formats.stills.images import OpenedPhoto, UnreadablePhoto, open_photo
from webapp.library.catalog import visible
from webapp.library.catalog.timeline import following, newer, older
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.models import Directory, File, Folder, Photo
from webapp.words import counted, photos_and_videos

BEST_FILE_LAST = (File.holds_main(), File.reachable, File.state == "read", File.id.desc())


class OfflineError(UserError):
    """No file that holds the photo can be reached."""


def files_with_paths() -> ModelSelect[File]:
    """Files, joined so that `.path` costs no further query."""
    return File.select(File, Directory, Folder).join(Directory).join(Folder).switch(File)


def files_of(photo: Photo, limit: int) -> list[File]:
    return list(files_with_paths().where(File.photo == photo, File.state != "excluded").order_by(File.id).limit(limit))


def best_files(photo_ids: Iterable[int]) -> dict[int, File]:
    """For each photo that has any, the file that stands for it: of its main rendition, reachable, and found first."""
    files = files_with_paths().where(File.photo.in_(listed(photo_ids)))
    ranked = files.order_by(File.state != "excluded", *BEST_FILE_LAST)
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
    for file in filter(is_as_read, files_with_paths().where(File.photo == photo, File.digest == photo.digest)):
        return file
    raise OfflineError("This photo is offline: its file cannot be reached, or has changed since the last scan.")


def open_original(photo: Photo) -> OpenedPhoto:
    if photo.duration is not None:
        raise UnreadablePhoto("This works on photos only, not on videos.")
    return open_photo(main_file(photo).path, *photo.pose)


def in_list(*, hidden: bool = False) -> Any:
    """The condition that a photo is in the timeline, or else in the list of hidden photos."""
    return (Photo.shown == 0) & (Photo.hidden == 1) & visible.photo_in_reach() if hidden else Photo.shown == 1


def timeline(where: Any = True, after: Photo | None = None, *, hidden: bool = False) -> ModelSelect[Photo]:
    """The photos that match, newest first and then the undated ones, from the one that follows `after`."""
    query = Photo.select().where(in_list(hidden=hidden), where).order_by(Photo.taken_at.desc(), Photo.id.desc())
    return query.where(following(after)) if after else query


def count_in_words(listing: ModelSelect[Photo]) -> str:
    return photos_and_videos(listing.count(), listing.where(Photo.duration.is_null(False)).count())


def neighbours(photo: Photo, where: Any = True, *, hidden: bool = False) -> tuple[Photo | None, Photo | None]:
    """The photos before and after this one in the timeline, or among the hidden ones."""
    before, after = (next(iter(side(timeline(where, hidden=hidden), photo, 1)), None) for side in (newer, older))
    return before, after


def hold_frame(made: Changes, photo: Photo) -> None:
    """For a decision that adds or deletes boxes: their coordinates mean nothing once the picture has changed."""
    made.hold(Photo, Photo.id == photo.id, Photo.width, Photo.height, Photo.turn, Photo.picture_digest)


def set_hidden(photo_ids: Iterable[int], hidden: bool) -> None:
    chosen = visible.photos().select(Photo.id).where(Photo.id.in_(listed(photo_ids)))
    with decision("") as made:
        count = made.update(Photo, Photo.id.in_(chosen), hidden=hidden)
        made.label = f"{'Hid' if hidden else 'Showed'} {counted(count, 'photo')}"


def toggle_favourite(photo_ids: Iterable[int]) -> None:
    """Mark the photos as favourites, or take the mark off if all of them have it."""
    chosen = visible.photos().select(Photo.id).where(Photo.id.in_(listed(photo_ids)))
    with decision("") as made:
        marking = chosen.where(Photo.favourite == 0).exists()
        count = counted(made.update(Photo, Photo.id.in_(chosen), favourite=marking), "photo")
        made.label = f"Added {count} to the favourites" if marking else f"Took {count} out of the favourites"
