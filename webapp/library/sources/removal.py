"""Taking a folder out of the library."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from peewee import ModelSelect, fn

from facecore.work import Progress, run_slice
from webapp.database import db, listed
from webapp.library.catalog import previews
from webapp.library.core import settings
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library, safety_copy_path
from webapp.library.identities import index
from webapp.library.sources import subtrees
from webapp.library.sources.folders import BEING_REMOVED, being_removed, set_excluded
from webapp.models import Directory, Face, File, Folder, Photo

FILES_PER_TRANSACTION = 400


@dataclass(frozen=True)
class Loss:
    """What removing a folder would take out of the library."""

    photos: int
    originals: int  # photos that stay, but only as another folder's copy
    confirmed: int
    named: int
    rejected: int
    favourites: int
    dated: int
    captioned: int
    hidden: int


def _only_in(folder: Folder) -> ModelSelect[File]:
    """The ids of photos that have no file in another folder."""
    photos = File.select(File.photo).join(Directory).where(File.photo.is_null(False)).group_by(File.photo)
    return photos.having(fn.MIN(Directory.folder == folder.id) == 1)


def loss_from_removing(folder: Folder) -> Loss:
    lost = _only_in(folder)
    mains = lost.switch(File).join(Photo).where(File.digest == Photo.digest, File.photo.not_in(lost))
    judged = fn.TOTAL(Face.verdict == "confirmed"), fn.COUNT(Face.person), fn.TOTAL(Face.verdict == "rejected")
    marked = fn.TOTAL(Photo.favourite), fn.COUNT(Photo.set_date), fn.COUNT(Photo.set_caption), fn.TOTAL(Photo.hidden)
    queries = Face.select(*judged).where(Face.photo.in_(lost)), Photo.select(*marked).where(Photo.id.in_(lost))
    return Loss(lost.count(), mains.count(), *(int(cell) for query in queries for cell in db.execute(query).fetchone()))


def covering(library: Library, folder: Folder) -> Folder | None:
    """The nearest other folder of the library that this one lies in."""
    staying = Folder.select().where(Folder.id.not_in(being_removed()))
    above = [other for other in staying if Path(other.path) in Path(folder.path).parents]
    return None if Path(folder.path) == library.uploads else max(above, key=lambda other: len(other.path), default=None)


def remove(library: Library, folder: Folder) -> None:
    """Take a folder and the work on its photos out of the library, for good. No photo file is changed or deleted.

    If it lies in another of the library's folders, it becomes a subfolder of that one, and nothing is lost. What does
    not fit in one slice is left to the scan.
    """
    if outer := covering(library, folder):
        with db.atomic():
            top, parent = subtrees.top_of(folder), subtrees.directory_at(outer, Path(folder.path).parent)
            subtrees.move(top, parent, Path(folder.path).name)
            Folder.delete().where(Folder.id == folder.id).execute()
            if parent.excluded:
                set_excluded(Directory.get_by_id(top.id), True)
        return
    if Path(folder.path) == library.uploads and library.uploads.exists():
        # These may be the only copies. Left in place, they would come back with the next upload.
        library.uploads.rename(safety_copy_path(library, "removing-uploads", ""))
        library.uploads.mkdir()
    with db.atomic():
        Directory.update(excluded=True, due=False).where(Directory.folder == folder).execute()
        settings.put(BEING_REMOVED, [*being_removed(), folder.id])
    with closing(finish_removals(library)) as steps:
        run_slice(steps)


def finish_removals(library: Library) -> Steps[None]:
    """A few hundred files to a transaction, so that nobody's save waits long."""
    removed: list[Photo] = []
    try:
        while waiting := being_removed():
            files = File.select(File.id, File.photo).join(Directory).where(Directory.folder == waiting[0])
            done, total = 0, files.count()
            while batch := db.execute(files.limit(FILES_PER_TRANSACTION)).fetchall():
                removed += _remove_files(batch, waiting[0])
                yield Progress("Removing a folder", done := done + len(batch), max(done, total))
            with db.atomic():
                Folder.delete().where(Folder.id == waiting[0]).execute()
                settings.put(BEING_REMOVED, [other for other in being_removed() if other != waiting[0]] or None)
    finally:
        previews.discard(library, removed)
        if removed:
            index.unload()


def _remove_files(batch: list[tuple[int, int | None]], folder_id: int) -> list[Photo]:
    """Delete these (file, photo) rows, and return the photos that went with them."""
    elsewhere = File.select().join(Directory).where(File.photo == Photo.id, Directory.folder != folder_id)
    theirs = Photo.id.in_(listed(photo for _, photo in batch if photo)) & ~fn.EXISTS(elsewhere)
    with db.atomic():
        photos = list(Photo.select(Photo.id, Photo.digest, Photo.picture_digest, Photo.turn).where(theirs))
        Photo.delete().where(Photo.id.in_(listed(photo.id for photo in photos))).execute()
        File.delete().where(File.id.in_(listed(file for file, _ in batch))).execute()
    return photos
