"""Files that belong to another file's photo: the other half of a RAW and JPEG pair, and the clip of a Live Photo.

A photo's faces are in the frame of its main file, which is the JPEG where there is one. When the main file goes, a
companion takes its place and the faces are carried over. A clip whose still has gone becomes a video of its own.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import fsencode
from pathlib import Path
from typing import Any

import numpy as np
from peewee import SQL, fn

from facecore.arrays import Floats
from facecore.picture import Picture
from webapp.formats.digests import digest_of
from webapp.formats.filenames import Kind
from webapp.formats.labels import FaceLabel, clip
from webapp.formats.video.opened_video import OpenedVideo
from webapp.library.catalog import faces, previews, rendering
from webapp.library.catalog.photos import files_with_paths
from webapp.library.catalog.recognising import KnownPicture
from webapp.library.core.store import Library
from webapp.library.engines.engine import Engine
from webapp.library.scanning import edits, intake
from webapp.library.scanning.examine import ExaminedFile, FileJob
from webapp.models import File, Photo

LONGEST_MOTION = 6.0  # seconds; a Live Photo has three
METADATA_BYTES = 500_000  # of a still, in which its clip's id is looked for

_PARTNER_KINDS = {Kind.PHOTO: [Kind.RAW], Kind.RAW: [Kind.PHOTO], Kind.VIDEO: [Kind.PHOTO]}
_ENDING = re.compile(r"(\.MP|\.RAW-\d\d\..*|_HEVC)?\.[^.]*\Z")  # with what Pixel phones and iCloud tools add
_NOT_MAIN = File.role != SQL("'main'")  # spelled out, so that SQLite sees that the partial index serves


@dataclass(frozen=True, kw_only=True)
class PairJob(FileJob):
    """`previous` is the photo that the file may belong to."""

    partner_id: int
    partner_path: Path | None


@dataclass(frozen=True)
class Motion:
    digest: str
    length: int
    modified_ns: int


def may_pair(kind: Kind) -> Any:
    """A condition on files of this kind that rules out most of those that have no partner."""
    other = File.alias()
    kinds = _PARTNER_KINDS[kind] + [Kind.VIDEO] * (kind is Kind.PHOTO)
    beside = other.select().where(other.kind.in_(kinds), other.directory == File.directory, other.photo.is_null(False))
    return (File.role != "main") | fn.EXISTS(beside)


def jobs_for(library: Library, files: list[File], engine: Engine) -> Iterator[PairJob]:
    for file in files:
        siblings = _same_shot(file)
        if file.kind == Kind.PHOTO:
            _ask_again([one for one in siblings if one.kind == Kind.VIDEO and _may_be_motion(one)])
        partners = [one for one in siblings if one.kind in _PARTNER_KINDS[Kind(file.kind)]]
        if file.role == "main":
            partners = [one for one in partners if one.photo_id != file.photo_id]
        if photo := partners[0].photo if partners else file.photo if file.role != "main" else None:
            path = partners[0].path if partners else None
            yield PairJob(
                file.id, file.path, engine, {}, KnownPicture.of(library, photo), partner_id=photo.id, partner_path=path
            )
        elif file.role != "main":
            _release(file)


def _same_shot(file: File) -> list[File]:
    """The files beside this one that differ only in their ending, and hold a photo."""
    shot = _ENDING.sub("", file.name)
    alike = SQL("name > ? AND name < ?", [fsencode(f"{shot}."), fsencode(f"{shot}`")])
    query = files_with_paths().where(File.directory == file.directory_id, alike, File.photo.is_null(False))
    found = [one for one in query.order_by(File.name).limit(50) if _ENDING.sub("", one.name) == shot]
    return sorted(found, key=lambda one: not one.reachable)


def _may_be_motion(file: File) -> bool:
    return file.role == "main" and file.photo is not None and (file.photo.duration or 0) <= LONGEST_MOTION


def _ask_again(files: list[File]) -> None:
    for file in files:
        File.update(state="edited").where(File.id == file.id, File.state == "read").execute()


def examine_clip(job: PairJob) -> Motion | None:
    """For a worker process: None unless the clip is the moving half of the partner's photo."""
    status, video = job.path.stat(), OpenedVideo(job.path)
    if video.duration <= LONGEST_MOTION and (
        _bears_id(job.partner_path, video.live_photo_id) or _shows_partner(job, video)
    ):
        return Motion(digest_of(job.path), status.st_size, status.st_mtime_ns)
    return None


def _bears_id(still: Path | None, live_photo_id: str | None) -> bool:
    if not (still and live_photo_id and still.is_file()):
        return False
    with still.open("rb") as file:
        return live_photo_id.encode() in file.read(METADATA_BYTES)


def _shows_partner(job: PairJob, video: OpenedVideo) -> bool:
    """The still is from the middle of an iPhone's clip, and from the end of some other phones'."""

    def is_related(picture: Picture) -> bool:
        return bool(job.previous and job.previous.relation_to(rendering.thumbnail(picture), picture.size))

    return any(is_related(OpenedVideo(job.path, moment=part * video.duration).picture) for part in (0.5, 1, 0))


def store_clip(library: Library, job: PairJob, motion: Motion | None) -> None:
    file, photo = _still_waiting(job)
    if not (file and photo):
        return None
    own = _own_photo(file, motion.digest) if motion else None
    if not motion or not _has_main(photo) or (own and _has_work(own, beyond=photo)):
        if not _has_main(photo):  # so that the still, should it come back, is read and asks for its clip
            _ask_again(list(File.select().where(File.photo == photo, File.role == "main")))
        return _release(file)
    return _join(file, own, photo, "motion", motion)


def store_still(library: Library, job: PairJob, examined: ExaminedFile) -> None:
    """A file that is no companion stays in the queue, and is then read like any other."""
    file, photo = _still_waiting(job)
    if not (file and photo):
        return None
    matrix, own = edits.carrying(photo, examined), _own_photo(file, examined.digest)
    if matrix is None or own == photo:
        return _release(file)
    if own and _has_work(own, beyond=photo):
        if not _has_work(photo, beyond=own):  # then the partner joins this file's photo instead
            _ask_again(list(File.select().where(File.photo == photo, File.directory == file.directory_id)))
        return _release(file)
    can_lead = not edits.cuts_off_work(photo, matrix, examined.size)
    if not (can_lead or _has_main(photo)):
        return _release(file)
    _join(file, own, photo, "companion", examined)
    if can_lead and not _has_main(photo, File.kind == Kind.PHOTO if file.kind == Kind.PHOTO else True):
        photo = _promote(library, photo, examined, matrix)
    else:
        labels = list(_in_frame_of(photo, examined.metadata.labels, matrix))
        examined.metadata = replace(examined.metadata, labels=labels)
    return intake.store_metadata(photo, examined.metadata, alone=False)


def _in_frame_of(photo: Photo, labels: list[FaceLabel], matrix: Floats) -> Iterator[FaceLabel]:
    """`matrix` leads from the photo's frame to that of the labels."""
    back = np.linalg.inv(np.vstack([matrix, (0, 0, 1)]))[:2]
    for label in labels:
        moved = faces.carried(label, back)
        if box := clip((moved["x"], moved["y"], moved["width"], moved["height"]), (photo.width, photo.height)):
            yield replace(label, box=box)


def _still_waiting(job: PairJob) -> tuple[File | None, Photo | None]:
    """The job's file and partner, unless they changed while the worker compared them."""
    assert job.previous
    file = File.first_where("id = ? AND state IN ('new', 'edited')", job.file_id)
    return file, Photo.first_where(
        "id = ? AND digest = ? AND turn = ?", job.partner_id, job.previous.digest, job.previous.turn
    )


def _own_photo(file: File, digest: str) -> Photo | None:
    return Photo.first_where("digest = ?", digest) or (file.photo if file.role == "main" else None)


def _has_work(photo: Photo, beyond: Photo) -> bool:
    """Whether anything was decided about it alone. A copy has only the decisions of the photo on top of it."""
    return photo.copy_of_id != beyond.id and Photo.select().where(Photo.id == photo.id, Photo.has_decisions()).exists()


def _usable_main(file: Any) -> Any:
    return (file.role == "main") & (file.reachable + 0 == 1) & file.state.not_in(["excluded", "unreadable"])


def _has_main(photo: Photo, *conditions: Any) -> bool:
    return File.select().where(File.photo == photo, _usable_main(File), *conditions).exists()


def _join(file: File, own: Photo | None, photo: Photo, role: str, read: ExaminedFile | Motion) -> None:
    """The photo that these bytes were by themselves goes, and its other files follow them."""
    if own and own.digest == read.digest:
        File.update(photo=photo, role=fn.IIF(File.role == "main", role, File.role)).where(File.photo == own).execute()
        own.delete_instance()
    stamp = {"digest": read.digest, "length": read.length, "modified_ns": read.modified_ns}
    File.update(photo=photo, role=role, state="read", problem=None, **stamp).where(File.id == file.id).execute()


def _promote(library: Library, photo: Photo, examined: ExaminedFile, matrix: Floats) -> Photo:
    File.update(role="companion").where(File.photo == photo, File.role == "main").execute()
    File.update(role="main").where(File.photo == photo, File.digest == examined.digest).execute()
    previews.discard(library, [photo])
    edits.carry_faces(photo, matrix, examined.size)
    return intake.take_picture(library, photo, examined)


def _release(file: File) -> None:
    """A companion, and each copy of it, becomes a file like any other."""
    if file.role != "main":
        same = (File.id == file.id) | (_NOT_MAIN & (File.digest == (file.digest or "")))
        File.update(role="main", photo=None, state=fn.IIF(File.state == "excluded", File.state, "new")).where(
            same
        ).execute()


def notice_lost_mains() -> None:
    """Queue the companions of photos whose main file has gone, or now holds another picture."""
    main = File.alias()
    has_main = fn.EXISTS(main.select().where(main.photo == File.photo, _usable_main(main)))
    orphans = File.select().where(_NOT_MAIN, ~has_main, File.reachable + 0 == 1)
    _ask_again(list(orphans))
