"""Photos dropped on the page. They are kept in the library, in a folder like any other."""

import os
from datetime import date
from itertools import count
from pathlib import Path

from webapp.errors import UserError
from webapp.files import atomically
from webapp.formats.filenames import Kind, kind_of, safe_name
from webapp.formats.stills.images import UnreadablePhoto, open_photo
from webapp.library.core import settings
from webapp.library.core.store import Library
from webapp.library.sources import folders, walk
from webapp.models import Directory, File, Folder

LATEST_TIME = 2**32


def save(library: Library, name: str, content: bytes, modified: float | None = None) -> Path:
    """Keep one file under today's date. `modified` is its file's time, which stands in for a missing capture date."""
    name = name.replace("\\", "/").rpartition("/")[2]
    if kind_of(name) not in walk.MEDIA:
        raise UserError("Not a photo or a video.")
    if kind_of(name) is Kind.PHOTO:  # the others are decoded in worker processes only, so the scan judges them
        open_photo(content)
    stem, _, extension = name.rpartition(".")
    shelf = library.uploads / date.today().isoformat()
    shelf.mkdir(parents=True, exist_ok=True)
    with library.lock("upload"):  # two uploads of one name must not pick the same file
        path = _place_for(shelf, safe_name(stem), extension, content)
        with atomically(path) as written:
            written.write(content)
    if modified and 0 < modified < LATEST_TIME:
        os.utime(path, (modified, modified))
    follow_library(library)
    settings.put("uploads_folder", folders.add(library, library.uploads).id)
    return path


def photo_id_of(library: Library, path: Path) -> int | None:
    """The photo that an upload has become, once the scan has read it. Raises the cause if that failed."""
    shelf = f"{path.parent.relative_to(library.uploads).as_posix()}/"
    files = File.select().join(Directory).where(Directory.folder == settings.get("uploads_folder"))
    file = files.where(Directory.path == shelf, File.name == path.name).get_or_none()
    if file and file.state == "unreadable":
        raise UnreadablePhoto(file.problem)
    return file.photo_id if file and file.state == "read" else None


def _place_for(shelf: Path, stem: str, extension: str, content: bytes) -> Path:
    paths = (shelf / f"{stem}{f' ({number})' if number > 1 else ''}.{extension}" for number in count(1))
    return next(path for path in paths if not path.exists() or path.read_bytes() == content)


def follow_library(library: Library) -> None:
    """After the library has been moved or restored elsewhere, its uploads are in the new place too."""
    folder = Folder.get_or_none(Folder.id == settings.get("uploads_folder"))
    if folder and Path(folder.path) != library.uploads:
        folders.relocate(folder, library.uploads)
