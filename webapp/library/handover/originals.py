"""The original files of some photos, for a download. A file whose content has changed since the scan is left out."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peewee import ModelSelect, fn

from webapp.database import db, listed
from webapp.formats.digests import digest_of
from webapp.formats.filenames import Kind, UniqueNames
from webapp.library.catalog import photos, renditions
from webapp.library.exchange.selection import Export, Files
from webapp.models import Directory, File, Folder, Photo

PAGE = 1000  # photos read from the database at a time
OFFLINE = "The file is offline, or has changed since the last scan."
STANDS_IN = "This smaller copy or edit stands in for an original that cannot be reached."


@dataclass(frozen=True)
class Original:
    """What the scan noted of a file. Far lighter than the model, since a download may have 100,000."""

    top: str
    relative_path: str
    length: int
    modified_ns: int
    digest: str | None
    page: int
    kind: str
    is_main: bool

    @property
    def path(self) -> Path:
        return Path(self.top, self.relative_path)

    def is_intact(self, *, quickly: bool = False) -> bool:
        """Whether it holds the bytes that were scanned. `quickly` trusts an unchanged length and time."""
        try:
            status = os.stat(os.path.join(self.top, self.relative_path))  # noqa: PTH116, PTH118
            untouched = quickly and status.st_mtime_ns == self.modified_ns
            return status.st_size == self.length and (untouched or digest_of(self.path, self.page) == self.digest)
        except OSError:
            return False


@dataclass
class Census:
    total: int = 0
    videos: int = 0
    offline: int = 0
    stand_ins: int = 0  # photos of which only a smaller copy or an edit can be reached
    length: int = 0  # in bytes, of all that can be reached


def census(where: Any) -> Census:
    """What a download would hold now. This asks the disks, since a drive may have been unplugged since the scan."""
    found = Census(videos=photos.timeline(where).where(Photo.duration.is_null(False)).count())
    found.stand_ins = photos.timeline(where).where(Photo.id.in_(renditions.without_their_best())).count()
    for _, files in files_by_photo(where):
        intact = _distinct(files, quickly=True)
        found.total += 1
        found.offline += not intact
        found.length += sum(file.length for file in intact)
    return found


def files(export: Export) -> Files:
    """Each photo's files, with its RAW file or its Live Photo's clip, under names that are safe to unpack."""
    names, written, lesser = UniqueNames(), set(), set(renditions.without_their_best().scalars())
    hidden_pages = pages().where(File.photo.in_(Photo.select(Photo.id).where(Photo.hidden == 1)))
    withheld = {file.path for file in hidden_pages}
    for photo_id, known in files_by_photo(export.where):
        if withheld and withheld.intersection(file.path for file in known):
            export.problems.append((name_of(photo_id, known), "Another page of this file is hidden."))
            continue
        if not (intact := _distinct(known, quickly=False)):
            export.problems.append((name_of(photo_id, known), OFFLINE))
            continue
        export.photos += 1
        export.videos_written += intact[0].kind == Kind.VIDEO
        if photo_id in lesser:
            export.problems.append((intact[0].relative_path, STANDS_IN))
        for file in intact:
            if file.path not in written:  # the pages of a TIFF share one
                written.add(file.path)
                yield names.take(file.path.stem, file.path.suffix), file.path


def pages() -> ModelSelect[File]:
    """The rows of the files that have several pages."""
    second = File.alias()
    is_second = (second.directory == File.directory) & (second.name == File.name) & (second.page == 1)
    return File.select().where(fn.EXISTS(second.select(second.id).where(is_second)))


def main_path(known: list[Original]) -> Path:
    """The file in whose frame the photo's faces are."""
    for file in known:
        if file.is_main and file.is_intact():
            return file.path
    raise photos.OfflineError(OFFLINE)


def name_of(photo_id: int, known: list[Original]) -> str:
    return known[0].relative_path if known else f"photo {photo_id}"


def _distinct(known: list[Original], *, quickly: bool) -> list[Original]:
    """An intact file of the main rendition, and one of the RAW file and the clip. Copies and edits stay behind."""
    found: dict[str, Original] = {}
    for file in known:
        is_wanted = file.is_main or file.kind not in (Kind.PHOTO, known[0].kind)
        if is_wanted and file.kind not in found and file.is_intact(quickly=quickly):
            found[file.kind] = file
    return list(found.values()) if any(file.is_main or file.kind == Kind.RAW for file in found.values()) else []


def files_by_photo(where: Any, *, oldest_first: bool = False) -> Iterator[tuple[int, list[Original]]]:
    """In the timeline's order. No cursor stays open, so a caller may take its time."""
    listing = photos.timeline(where).select(Photo.id)
    listing = listing.order_by(Photo.taken_at.is_null(), Photo.taken_at, Photo.id) if oldest_first else listing
    ids = [row[0] for row in db.execute(listing)]
    for start in range(0, len(ids), PAGE):
        known = files_of(page := ids[start : start + PAGE])
        yield from ((photo_id, known[photo_id]) for photo_id in page)


def files_of(photo_ids: list[int]) -> dict[int, list[Original]]:
    columns = File.photo, Folder.path, Directory.path, File.name, File.length, File.modified_ns, File.digest
    query = (
        File.select(*columns, File.page, File.kind, File.holds_main())
        .join(Directory)
        .join(Folder)
        .order_by(~File.holds_main(), File.id)
    )
    known = defaultdict(list)
    for photo_id, top, directory, name, *rest in db.execute(
        query.where(File.photo.in_(listed(photo_ids)), File.state != "excluded")
    ):
        known[photo_id].append(Original(os.fsdecode(top), os.fsdecode(directory) + os.fsdecode(name), *rest))
    return known
