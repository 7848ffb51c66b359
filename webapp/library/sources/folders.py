"""The folders of a library: adding them, excluding parts, and pointing to a new place."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path
from typing import Any

from peewee import ModelSelect, fn

from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.digests import digest_of
from webapp.formats.filenames import Kind, is_clutter_folder, kind_of
from webapp.formats.metadata.dates import from_folder_names
from webapp.formats.stills.images import UnreadablePhoto, open_photo
from webapp.library.catalog import dating, matching, renditions
from webapp.library.catalog.matching import Look
from webapp.library.catalog.photos import files_with_paths, is_as_read, set_hidden
from webapp.library.core import settings
from webapp.library.core.store import Library
from webapp.library.sources import subtrees, walk
from webapp.models import Directory, File, Folder, Photo, Rendition
from webapp.words import counted, readable

SAMPLED_FILES = 8
BEING_REMOVED = "folders_being_removed"


def checked_folder(path: Path | str) -> Path:
    try:
        folder = Path(path).expanduser().resolve()
        os.scandir(folder).close()
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or "Not a valid path"
        raise UserError(f"Cannot open the folder {readable(path)}: {reason}.") from error
    return folder


def add(library: Library, path: Path | str) -> Folder:
    """Add a folder, or find the one that covers it, and have the next scan look through it."""
    with db.atomic():
        # A known folder may be offline; looking through it is how the library finds out.
        known = Folder.get_or_none(Folder.path == os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111
        folder = known or _add_new(library, checked_folder(path))
        if folder.id in being_removed():
            raise UserError("That folder is still being removed. Add it again once the scan has finished.")
        queue_rescan(folder)
    return folder


def any_added() -> bool:
    return bool(Folder.select().exists())


def being_removed() -> list[int]:
    """The ids of the folders whose removal is under way."""
    return list(settings.get(BEING_REMOVED, []))


def _add_new(library: Library, path: Path) -> Folder:
    if path.is_relative_to(library.root) and path != library.uploads:
        raise UserError("That is the library's own folder. Choose one that holds your photos.")
    if not walk.claim_real_path(str(path)):
        directory = Directory.get(Directory.real_path == str(path))
        set_excluded(directory, False)
        return directory.folder
    folder = Folder.create(path=str(path))
    Directory.insert(folder=folder, path="", real_path=str(path)).execute()
    return folder


def queue_rescan(folder: Folder | None = None) -> None:
    """Have the next scan look for new, changed and missing files in one folder, or in all."""
    Directory.update(due=True).where(True if folder is None else Directory.folder == folder).execute()


def notice_changes(files: list[File]) -> None:
    """Look through a folder again as soon as one of its files is seen to have gone or come back."""
    for file in files:
        if file.state == "read" and is_as_read(file) != file.reachable:
            queue_rescan(file.directory.folder)


def set_excluded(directory: Directory, excluded: bool) -> None:
    """Leave a subfolder out, or take it back in. Its faces and names are kept meanwhile."""
    if directory.parent is None:
        raise UserError("Only a subfolder can be excluded. Remove the folder instead.")
    with db.atomic():
        Directory.update(excluded=excluded, due=not excluded).where(subtrees.subtree(directory)).execute()
        inside = subtrees.holds(directory)
        if excluded:
            File.update(state="excluded").where(inside).execute()
        else:
            state = fn.IIF(File.photo.is_null(), "new", "touched")
            withheld = fn.COALESCE(File.problem, "") == walk.WITHHELD
            File.update(state=state).where(inside, File.state == "excluded", ~withheld).execute()


def relocate(folder: Folder, path: Path | str) -> None:
    """Tell the library where a folder has gone, which spares it reading every file to find out."""
    place = checked_folder(path)
    with db.atomic():
        if place != Path(folder.path) and not walk.claim_real_path(str(place)):
            raise UserError(f"{readable(place)} is already in the library.")
        Folder.update(path=str(place)).where(Folder.id == folder.id).execute()
        subtrees.find_again(subtrees.top_of(folder))
        if list(from_folder_names([place.name])) != list(from_folder_names([Path(folder.path).name])):
            inside = subtrees.holds(subtrees.top_of(folder))
            dating.forget_folder_dates(File.select(File.photo).where(inside))
            File.update(metadata_due=True).where(inside).execute()


def question_new_path(library: Library, folder: Folder, path: Path | str) -> None:
    """Refuse a place where a sample of the folder's photos is missing, or where other pictures have their names."""
    place = checked_folder(path)
    known = files_with_paths().where(Directory.folder == folder, File.photo.is_null(False), File.digest.is_null(False))
    sample = list(known.order_by(File.digest).limit(SAMPLED_FILES))
    there = [
        _holds(library, place / file.relative_path, file) for file in sample if (place / file.relative_path).is_file()
    ]
    if sample and 2 * sum(there) <= len(there):
        what = "other pictures under the same names" if there else "none of this folder's photos"
        raise UserError(f"{readable(place)} holds {what}. Check the path, or tick the box to use it anyway.")


def _holds(library: Library, path: Path, file: File) -> bool:
    try:
        if not file.photo or Rendition.first_where("digest = ?", digest_of(path)):
            return True
        look = Look.at(open_photo(path, 0, file.photo.orientation).picture)
        return matching.placement(look, Look.of(library, file.photo)) is not None
    except (UnreadablePhoto, OSError):
        return False


def hide_offline(folder: Folder) -> None:
    """Put away the photos whose files have been deleted from a folder.

    Where no photo of a directory can be reached, its drive may only be unplugged, so whatever has a file there stays.
    """
    tops = Directory.select().where(Directory.parent.is_null())
    unplugged = [one for top in tops for one, inside in subtrees.contents_beneath(top).items() if inside.offline]
    gone = File.select(File.photo).join(Directory).where(File.reachable == 0, File.photo.is_null(False))
    deleted = Photo.id.in_(gone.where(Directory.folder == folder)) & (Photo.availability == "offline")
    may_return = Photo.id.in_(gone.where(Directory.id.in_(listed(unplugged))))
    set_hidden(Photo.select(Photo.id).where(deleted, ~may_return).scalars(), True)


class Summary:
    """What one of the library's folders holds."""

    def __init__(self, top: Directory) -> None:
        self.top, self.folder = top, top.folder
        included = (Directory.folder == top.folder_id) & (Directory.excluded == 0)

        def count(*conditions: Any) -> int:
            return int(File.select().join(Directory).where(included, *conditions).count())

        # Few files are any of these, and indexes find them. The photos are the rest.
        self.unreachable = count(File.state.in_(subtrees.SOUND), File.reachable == 0)
        unreadable = count(File.state == "unreadable", File.reachable == 1)
        withheld = count(File.state == "excluded", File.problem == walk.WITHHELD)
        sound = (File.reachable + 0 == 1) & File.state.concat("").in_(subtrees.SOUND)
        lesser = sound & File.id.in_(renditions.other_files().select(File.id))
        kinds = Counter(File.select(File.kind).join(Directory).where(included, lesser).scalars())
        copies, paired = kinds[Kind.PHOTO], kinds[Kind.RAW] + kinds[Kind.VIDEO]
        videos = count(sound, File.kind == Kind.VIDEO) - kinds[Kind.VIDEO]
        photos = count() - self.unreachable - unreadable - videos - paired - copies - withheld
        skipped = Directory.select(fn.TOTAL(Directory.unsupported), fn.TOTAL(Directory.placeholders)).where(included)
        unsupported, placeholders = map(int, db.execute(skipped).fetchone())

        self.offline = bool(top.problem) or (self.unreachable > 0 and photos + videos + copies == 0)
        self._remarks = {
            counted(photos, "photo"): True,
            counted(videos, "video"): videos,
            counted(paired, "paired file"): paired,
            counted(copies, "stacked copy", "stacked copies"): copies,
            f"{withheld:,} left out as deleted or locked in Google Photos": withheld,
            f"{self.unreachable:,} offline": self.unreachable,
            f"{unreadable:,} unreadable": unreadable,
            counted(unsupported, "picture in another format", "pictures in other formats") + " skipped": unsupported,
            f"{placeholders:,} only in the cloud and skipped": placeholders,
        }

    def in_words(self) -> str:
        return ", ".join(remark for remark, applies in self._remarks.items() if applies)


def summaries() -> list[Summary]:
    tops = Directory.select(Directory, Folder).join(Folder).where(Directory.parent.is_null())
    return [Summary(top) for top in tops.where(Folder.id.not_in(being_removed())).order_by(Folder.id)]


def unreadable_files() -> ModelSelect[File]:
    return files_with_paths().where(File.state == "unreadable", File.reachable == 1).order_by(File.id)


def closed_directories() -> list[Directory]:
    """Subfolders that are there but could not be listed."""
    failed = Directory.select(Directory, Folder).join(Folder).where(Directory.problem.is_null(False))
    failed = failed.where(Directory.problem != os.strerror(2), Directory.parent.is_null(False), Directory.excluded == 0)
    return list(failed.limit(100))


def subfolders(directory: Directory, after: Directory | None = None) -> ModelSelect[Directory]:
    """In the order of their names."""
    children = Directory.select(Directory, Folder).join(Folder).where(Directory.parent == directory)
    return children.where(Directory.path > after.path if after else True).order_by(Directory.path)


def contents_on_disk(path: Path) -> tuple[list[Path], int]:
    """A folder's subfolders and its number of photos, for picking one in the browser."""
    _, names, files = next(os.walk(path), ("", [], []))
    children = [path / name for name in sorted(names, key=str.casefold) if not is_clutter_folder(name)]
    return children, sum(kind_of(name) in walk.MEDIA for name in files)
