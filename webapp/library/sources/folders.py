"""The folders of a library: adding, excluding parts, pointing to a new place, removing."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from peewee import ModelSelect, fn

from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.filenames import Kind, is_clutter_folder, kind_of
from webapp.formats.images import UnreadablePhoto, open_photo
from webapp.library.catalog import previews, rendering
from webapp.library.catalog.photos import files_with_paths, is_as_read, set_hidden
from webapp.library.catalog.recognising import KnownPicture, digest_of
from webapp.library.core.store import Library, safety_copy_path
from webapp.library.sources import subtrees, walk
from webapp.models import Directory, Face, File, Folder, Photo
from webapp.words import counted, readable

SAMPLED_FILES = 8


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
        queue_rescan(folder)
    return folder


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
        inside = File.directory.in_(Directory.select(Directory.id).where(subtrees.subtree(directory)))
        if excluded:
            File.update(state="excluded").where(inside).execute()
        else:
            File.update(state=fn.IIF(File.photo.is_null(), "new", "touched")).where(
                inside, File.state == "excluded"
            ).execute()


def relocate(folder: Folder, path: Path | str) -> None:
    """Tell the library where a folder has gone, which spares it reading every file to find out."""
    place = checked_folder(path)
    with db.atomic():
        if place != Path(folder.path) and not walk.claim_real_path(str(place)):
            raise UserError(f"{readable(place)} is already in the library.")
        Folder.update(path=str(place)).where(Folder.id == folder.id).execute()
        subtrees.find_again(_top(folder))


def _top(folder: Folder) -> Directory:
    return Directory.get(Directory.folder == folder, Directory.parent.is_null())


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
        picture = open_photo(path).picture
        if Photo.first_where("digest = ?", digest_of(path)) or not file.photo:
            return True
        return bool(KnownPicture.of(library, file.photo).relation_to(rendering.thumbnail(picture), picture.size))
    except UnreadablePhoto:
        return False


def hide_offline(folder: Folder) -> None:
    """Put away the photos whose files have been deleted from a folder."""
    gone = File.select(File.photo).join(Directory).where(Directory.folder == folder, File.reachable == 0)
    set_hidden(Photo.select(Photo.id).where(Photo.id.in_(gone), Photo.availability == "offline").scalars(), True)


@dataclass(frozen=True)
class Loss:
    """What removing a folder would take out of the library."""

    photos: int
    confirmed: int
    named: int
    rejected: int


def _only_in(folder: Folder) -> ModelSelect[File]:
    """The ids of photos that have no file in another folder."""
    photos = File.select(File.photo).join(Directory).where(File.photo.is_null(False)).group_by(File.photo)
    return photos.having(fn.MIN(Directory.folder == folder.id) == 1)


def loss_from_removing(folder: Folder) -> Loss:
    decided = Face.select(
        fn.TOTAL(Face.verdict == "confirmed"), fn.COUNT(Face.person), fn.TOTAL(Face.verdict == "rejected")
    ).where(Face.photo.in_(_only_in(folder)))
    return Loss(_only_in(folder).count(), *map(int, db.execute(decided).fetchone()))


def covering(library: Library, folder: Folder) -> Folder | None:
    """The nearest other folder of the library that this one lies in."""
    above = [other for other in Folder.select() if Path(other.path) in Path(folder.path).parents]
    return None if Path(folder.path) == library.uploads else max(above, key=lambda other: len(other.path), default=None)


def remove(library: Library, folder: Folder) -> None:
    """Take a folder and the work on its photos out of the library, for good. No photo file is changed or deleted.

    If it lies in another of the library's folders, it becomes a subfolder of that one, and nothing is lost.
    """
    if outer := covering(library, folder):
        with db.atomic():
            top, parent = _top(folder), subtrees.directory_at(outer, Path(folder.path).parent)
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
        photos = list(Photo.select().where(Photo.id.in_(_only_in(folder))))
        Photo.delete().where(Photo.id.in_(listed(photo.id for photo in photos))).execute()
        Folder.delete().where(Folder.id == folder.id).execute()
    previews.discard(library, photos)


@dataclass(frozen=True)
class Summary:
    folder: Folder
    top: Directory
    photos: int
    unreachable: int
    unreadable: int
    videos: int
    raws: int

    @property
    def offline(self) -> bool:
        return bool(self.top.problem) or (self.unreachable > 0 and self.photos == 0)

    def in_words(self) -> str:
        remarks = {
            f"{self.unreachable:,} offline": self.unreachable,
            f"{self.unreadable:,} unreadable": self.unreadable,
            f"{counted(self.videos, 'video')} skipped": self.videos,
            f"{counted(self.raws, 'RAW file')} skipped": self.raws,
        }
        return ", ".join([counted(self.photos, "photo"), *(remark for remark, count in remarks.items() if count)])


def summaries() -> list[Summary]:
    found = []
    for top in Directory.select(Directory, Folder).join(Folder).where(Directory.parent.is_null()).order_by(Folder.id):
        included = (Directory.folder == top.folder_id) & (Directory.excluded == 0)
        files = File.select().join(Directory).where(included)
        odd = [
            File.select().where(File.state.in_(states), File.reachable == reachable).join(Directory).where(included)
            for states, reachable in ((["read", "touched", "edited", "new"], 0), (["unreadable"], 1))
        ]
        unreachable, unreadable = (query.count() for query in odd)
        skipped = Directory.select(fn.TOTAL(Directory.videos), fn.TOTAL(Directory.raws)).where(included)
        videos, raws = map(int, db.execute(skipped).fetchone())
        photos = files.count() - unreachable - unreadable
        found.append(Summary(top.folder, top, photos, unreachable, unreadable, videos, raws))
    return found


def unreadable_files() -> ModelSelect[File]:
    return files_with_paths().where(File.state == "unreadable", File.reachable == 1).order_by(File.id)


def closed_directories() -> list[Directory]:
    """Subfolders that are there but could not be listed."""
    failed = Directory.select(Directory, Folder).join(Folder).where(Directory.problem.is_null(False))
    failed = failed.where(Directory.problem != os.strerror(2), Directory.parent.is_null(False), Directory.excluded == 0)
    return list(failed.limit(100))


def subfolders(directory: Directory) -> ModelSelect[Directory]:
    """Each has `photos`, the number of files directly in it."""
    photos = File.select(fn.COUNT(1)).where(File.directory == Directory.id).alias("photos")
    return Directory.select(Directory, photos).where(Directory.parent == directory).order_by(Directory.id)


def contents_on_disk(path: Path) -> tuple[list[Path], int]:
    """A folder's subfolders and its number of photos, for picking one in the browser."""
    _, names, files = next(os.walk(path), ("", [], []))
    children = [path / name for name in sorted(names, key=str.casefold) if not is_clutter_folder(name)]
    return children, sum(kind_of(name) is Kind.PHOTO for name in files)
