"""Reading the dates and names of photos that an earlier version scanned, which knew fewer places to look."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from peewee import ModelSelect

from webapp.formats.metadata.dates import CaptureDate
from webapp.formats.metadata.described import date_from_outside
from webapp.library.catalog import dating
from webapp.library.catalog.photos import files_with_paths
from webapp.library.core.store import Library
from webapp.library.scanning import examine, intake
from webapp.library.scanning.examine import Metadata, PhotoJob
from webapp.models import File, Photo

STEP = "Reading dates and names"


@dataclass(frozen=True, kw_only=True)
class MetadataJob(PhotoJob):
    places: dict[Path, list[str]]  # each file that holds the photo, with the folders that may date it


def waiting() -> ModelSelect[Photo]:
    return Photo.select().where(Photo.metadata_due == 1, Photo.availability == "online")


def jobs(library: Library, photo_jobs: Iterator[PhotoJob]) -> Iterator[MetadataJob]:
    for job in photo_jobs:
        files = files_with_paths().where(File.photo == job.photo_id, File.state == "read")
        yield MetadataJob(**vars(job), places={file.path: dating_folders(library, file) for file in files})


def dating_folders(library: Library, file: File) -> list[str]:
    """The names from the added folder down to the file's own. Uploads are filed by the day they came, so have none."""
    top = Path(file.directory.folder.path)
    return [] if top == library.uploads else [top.name, *Path(file.directory.path).parts]


def read(job: MetadataJob) -> tuple[Metadata, list[CaptureDate | None]]:
    """Runs in a worker process. Also gives the date that each other file's place suggests."""
    others = [date_from_outside(path, folders) for path, folders in job.places.items() if path != job.path]
    return examine.metadata_of(examine.reopen_photo(job), job.places.get(job.path, [])), others


def store(library: Library, job: MetadataJob, result: tuple[Metadata, list[CaptureDate | None]]) -> None:
    photo = Photo.first_where("id = ? AND metadata_due", job.photo_id)
    if photo is None or photo.pose != job.pose:
        return
    intake.store_metadata(photo, result[0], alone=False)
    for date in filter(None, result[1]):
        dating.note_found(Photo.get_by_id(photo.id), date, alone=False)
    Photo.update(metadata_due=False).where(Photo.id == photo.id).execute()
