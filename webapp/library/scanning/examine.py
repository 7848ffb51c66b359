"""The work on one photo. It runs in worker processes, here or on a cluster, and never touches the database."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from facecore import passes
from facecore.detections import Detections
from facecore.detectors import with_five_points
from facecore.embedders import Descriptions
from facecore.picture import Picture
from webapp.formats.digests import digest_of
from webapp.formats.filenames import Kind, kind_of
from webapp.formats.labels import Box, FaceLabel, Points, Size
from webapp.formats.metadata.dates import CaptureDate
from webapp.formats.stills.images import MAX_BYTES, OpenedPhoto, open_photo
from webapp.formats.video.opened_video import OpenedVideo
from webapp.library.catalog import rendering
from webapp.library.catalog.likeness import Relation, likeness_of
from webapp.library.catalog.recognising import KnownPicture
from webapp.library.engines.engine import Engine, Method, load_detector, load_embedder

Pose = tuple[int, int]  # turn and orientation


@dataclass(frozen=True)
class FileJob:
    file_id: int
    path: Path
    engine: Engine
    known: dict[str, Pose]  # by digest, for the library's other photos of this many bytes
    previous: KnownPicture | None = None  # what the file held when it was last read
    folders: Sequence[str] = ()  # the names of the folders that may give it a date


@dataclass(frozen=True)
class DescribedFaces:
    """Detections, best first. The first `len(descriptions.vectors)` are described; the rest are doubtful."""

    detections: Detections
    descriptions: Descriptions
    crops: list[bytes]
    engine: Engine
    closer_due: bool = False  # whether the closer pass has something to do: small faces to find, or the turn
    turn_due: bool = False


@dataclass(frozen=True)
class Metadata:
    date: CaptureDate | None
    labels: list[FaceLabel]
    names: list[str]  # that have no region


@dataclass
class ExaminedFile:
    digest: str
    length: int
    modified_ns: int
    size: Size
    orientation: int
    metadata: Metadata
    turn: int = 0
    damaged: bool = False
    likeness: bytes = b""  # empty for a copy of a known photo
    thumbnail: bytes = b""
    relation: Relation | None = None  # to the previous picture, unless this is another
    found: DescribedFaces | None = None  # never for a video, whose faces are found later
    duration: float | None = None


@dataclass(frozen=True)
class PhotoJob:
    """More work on a photo that is in the library."""

    file_id: int
    path: Path
    engine: Engine
    photo_id: int
    pose: Pose
    stamp: tuple[int, int]  # bytes and time of the file that was read
    faces: dict[int, tuple[Box, Points | None]]  # to describe, by id
    moment: float | None = None  # in a video: the frame that those faces are in


def open_media(
    path: Path, turn: int = 0, orientation: int | None = None, moment: float | None = None
) -> OpenedPhoto | OpenedVideo:
    return OpenedVideo(path, moment) if kind_of(path.name) is Kind.VIDEO else open_photo(path, turn, orientation)


def identify(job: FileJob) -> tuple[str, os.stat_result]:
    """The digest of a file, or none if it is too large for a photo."""
    status = job.path.stat()
    return digest_of(job.path) if status.st_size <= MAX_BYTES or kind_of(job.path.name) is Kind.VIDEO else "", status


def examine_file(job: FileJob) -> ExaminedFile:
    """Identify a file and, unless the library has seen its picture, find and describe its faces."""
    status = job.path.stat()
    opened = open_media(job.path)  # before the digest: this refuses oversized files quickly
    stamp, metadata = (status.st_size, status.st_mtime_ns), metadata_of(opened, job.folders)
    examined = ExaminedFile(digest_of(job.path), *stamp, opened.picture.size, opened.orientation, metadata)
    examined.duration = opened.duration if isinstance(opened, OpenedVideo) else None
    if examined.digest in job.known:
        examined.turn, examined.orientation = job.known[examined.digest]
    else:
        thumbnail = rendering.thumbnail(opened.picture)
        examined.likeness, examined.damaged = likeness_of(thumbnail), opened.damaged
        if previous := job.previous:
            examined.relation = previous.relation_to(thumbnail, examined.size, examined.duration)
            # If another program turned it, the user's own turn has served its purpose.
            examined.turn = previous.turn if examined.relation and examined.relation.is_upright else 0
        examined.thumbnail = rendering.as_jpeg(thumbnail.rotate(-90 * examined.turn, expand=True))
    if examined.turn or examined.orientation != opened.orientation:
        opened = open_media(job.path, examined.turn, examined.orientation)
        examined.size, examined.metadata = opened.picture.size, replace(metadata, labels=opened.labels())
    is_unchanged = examined.relation and examined.relation.orientation
    if examined.likeness and isinstance(opened, OpenedPhoto) and not is_unchanged:
        examined.found = first_pass(opened, job.engine)
    return examined


def metadata_of(opened: OpenedPhoto | OpenedVideo, folders: Sequence[str]) -> Metadata:
    return Metadata(opened.capture_date(folders), opened.labels(), opened.tagged_names())


def first_pass(opened: OpenedPhoto, engine: Engine) -> DescribedFaces:
    """The faces that are quick to find, and what that leaves for the closer pass."""
    picture, detector = opened.picture, load_detector(engine.detector)
    # Most formats but JPEG can only be decoded whole, and a second decoding would cost more than the closer pass does.
    all_at_once = picture.at_least(picture.overview_scale).size == picture.size
    detections = passes.detect_all(detector, picture) if all_at_once else detector.detect(picture)
    turn_due = passes.may_need_turning(detector, detections) and not opened.knows_which_way_is_up
    closer_due = turn_due or (not all_at_once and passes.has_closer_pass(detector, picture))
    return replace(described(picture, detections, engine), closer_due=closer_due, turn_due=turn_due)


def find_faces(picture: Picture, engine: Engine, threshold: float | None = None) -> DescribedFaces:
    """Both passes at once."""
    return described(picture, passes.detect_all(load_detector(engine.detector), picture), engine, threshold)


def described(
    picture: Picture, detections: Detections, engine: Engine, threshold: float | None = None
) -> DescribedFaces:
    detector = load_detector(engine.detector)
    sure = detections[detections.scores >= (detector.threshold if threshold is None else threshold)]
    descriptions = load_embedder(engine.embedder).describe(picture, sure)
    crops = [rendering.face_crop(picture, tuple(box), enough=picture.overview_scale) for box in sure.boxes]
    return DescribedFaces(detections, descriptions, crops, engine)


def detect_only(job: tuple[Path | bytes, Method]) -> tuple[Size, Detections]:
    picture, detector = open_photo(job[0]).picture, load_detector(job[1])
    detections = passes.detect_all(detector, picture)
    return picture.size, detections[detections.scores >= detector.threshold]


def redetect(job: PhotoJob) -> DescribedFaces:
    return first_pass(reopen_photo(job), job.engine)


def describe(job: PhotoJob) -> tuple[Detections, Descriptions]:
    """Describe faces that were drawn, imported or moved, proposing points for those that have none."""
    check_unchanged(job)
    picture = open_media(job.path, *job.pose, job.moment).picture
    boxes = np.array([box for box, _ in job.faces.values()], dtype=float).reshape(-1, 4)
    points = np.array([points or np.full((3, 2), np.nan) for _, points in job.faces.values()], dtype=float)
    if (lacking := np.isnan(points).any(axis=(1, 2))).any():
        points[lacking] = load_detector(job.engine.detector).points_in(picture, boxes[lacking])
    faces = with_five_points(
        load_detector(job.engine.detector), picture, Detections(boxes, np.ones(len(boxes)), points)
    )
    return faces, load_embedder(job.engine.embedder).describe(picture, faces)


class ChangedMeanwhileError(Exception):
    """The file is no longer the one that the library read."""


def check_unchanged(job: PhotoJob) -> None:
    status = job.path.stat()
    if (status.st_size, status.st_mtime_ns) != job.stamp:
        raise ChangedMeanwhileError


def reopen_photo(job: PhotoJob) -> OpenedPhoto:
    check_unchanged(job)
    return open_photo(job.path, *job.pose)
