"""The work on a photo. It runs in workers, here or on a cluster, and never uses the database."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.picture import CLOSER_SCALE, Picture
from webapp.formats.digests import digest_of
from webapp.formats.filenames import Kind, kind_of
from webapp.formats.labels import Box, FaceLabel, Points, Size
from webapp.formats.metadata.dates import CaptureDate
from webapp.formats.stills.images import MAX_BYTES, OpenedPhoto, open_photo
from webapp.formats.video.opened_video import Opened, OpenedVideo, open_media
from webapp.library.catalog import matching, rendering
from webapp.library.catalog.matching import Look
from webapp.library.engines.engine import Engine, Method, load_detector, load_embedder

LONGEST_CLIP = 6.0  # seconds; a Live Photo has three
METADATA_BYTES = 500_000  # of a still, in which its clip's id is looked for


@dataclass(frozen=True)
class Relative:
    """A photo that a file may belong to, because the file held it before or has the name of one of its files."""

    look: Look
    path: Path


@dataclass(frozen=True)
class FileJob:
    file_id: int
    path: Path
    page: int
    engine: Engine
    known: dict[str, int] = field(default_factory=dict)  # the photo of each rendition that has as many bytes
    held: tuple[str, int] | None = None  # the digest and length of what the file held when it was last read
    stamp: tuple[int, int] | None = None  # bytes and time; while the file has these, it still holds that
    relatives: dict[int, Relative] = field(default_factory=dict)  # by photo
    folders: Sequence[str] = ()  # the names of the folders that may give it a date
    quick: bool = False  # whether the closer pass is left for another scan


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
    caption: str = ""


@dataclass(frozen=True)
class Identity:
    digest: str
    length: int
    modified_ns: int
    completes: bool  # what the file held before was only the beginning of this, as while it was being copied


@dataclass
class ExaminedFile:
    identity: Identity
    orientation: int
    pages: int
    withheld: bool
    metadata: Metadata
    look: Look | None = None  # unless the library knows these bytes, and has no reason to compare them
    damaged: bool = False
    placements: dict[int, Floats] = field(default_factory=dict)  # in each relative whose picture this is
    found: DescribedFaces | None = None  # unless a relative has the very same picture. A video's are found later


@dataclass(frozen=True)
class PhotoJob:
    """More work on a photo that is in the library."""

    file_id: int
    path: Path
    engine: Engine
    photo_id: int
    pose: tuple[int, int, int]
    stamp: tuple[int, int]  # bytes and time of the file that was read
    faces: dict[int, tuple[Box, Points | None]]  # to describe, by id
    moment: float | None = None  # in a video: the frame that those faces are in


def identify(job: FileJob) -> Identity:
    """A file that is too large for a photo gets an empty digest."""
    status = job.path.stat()
    stamp, (held, length) = (status.st_size, status.st_mtime_ns), job.held or ("", 0)
    if status.st_size > MAX_BYTES and kind_of(job.path.name) is not Kind.VIDEO:
        return Identity("", *stamp, completes=False)
    digest = held if stamp == job.stamp else digest_of(job.path, job.page)
    return Identity(digest, *stamp, 0 < length < status.st_size and digest_of(job.path, job.page, length) == held)


def examine_file(job: FileJob) -> ExaminedFile:
    """Read a file's metadata, compare it with its relatives and, if its picture is new, find and describe its faces."""
    identity, opened = identify(job), open_media(job.path, page=job.page)
    metadata = Metadata(opened.capture_date(job.folders), opened.labels(), opened.tagged_names(), opened.caption())
    examined = ExaminedFile(identity, opened.orientation, opened.pages, opened.withheld, metadata)
    own = job.known.get(identity.digest)
    if opened.withheld or (own and job.relatives.keys() <= (set() if job.held else {own})):
        return examined
    examined.look = look = Look.at(opened.picture, identity.digest, identity.length, opened.duration)
    examined.damaged = opened.damaged
    for photo_id, relative in job.relatives.items():
        if (placement := _placement(job.path, opened, look, relative)) is not None:
            examined.placements[photo_id] = placement
    is_known = own or any(matching.unedited_placement(look, one.look) is not None for one in job.relatives.values())
    if isinstance(opened, OpenedPhoto) and not is_known:
        examined.found = first_pass(opened, job.engine, job.quick)
    return examined


def _placement(path: Path, opened: Opened, look: Look, relative: Relative) -> Floats | None:
    if not isinstance(opened, OpenedVideo) or relative.look.duration:
        return matching.placement(look, relative.look)
    if opened.duration > LONGEST_CLIP:
        return None
    if opened.live_photo_id and relative.path.is_file():
        with relative.path.open("rb") as still:
            if opened.live_photo_id.encode() in still.read(METADATA_BYTES):
                return np.eye(3)
    # The still is from the middle of an iPhone's clip, and from the end of some other phones'.
    for part in (0.5, 1, 0):
        frame = Look.at(OpenedVideo(path, part * opened.duration).picture)
        if (placement := matching.placement(frame, relative.look)) is not None:
            return placement
    return None


def first_pass(opened: OpenedPhoto, engine: Engine, quick: bool = False) -> DescribedFaces:
    """The faces that are quick to find, and what that leaves for the closer pass."""
    picture, detector = opened.picture, load_detector(engine.detector)
    is_whole, detections = picture.at_least(picture.overview_scale).size == picture.size, detector.detect(picture)
    # A second decoding costs about as much as the closer pass does, and far more in formats that only decode whole.
    all_at_once = is_whole or (not quick and picture.scale_at_hand >= CLOSER_SCALE)
    detections = detector.detect_all(picture, detections) if all_at_once else detections
    turn_due = not detector.is_plainly_upright(detections) and not opened.knows_which_way_is_up
    closer_due = turn_due or (not all_at_once and detector.has_closer_pass(picture))
    return replace(described(picture, detections, engine), closer_due=closer_due, turn_due=turn_due)


def find_faces(picture: Picture, engine: Engine, threshold: float | None = None) -> DescribedFaces:
    """Both passes at once."""
    return described(picture, load_detector(engine.detector).detect_all(picture), engine, threshold)


def described(
    picture: Picture, detections: Detections, engine: Engine, threshold: float | None = None
) -> DescribedFaces:
    detector = load_detector(engine.detector)
    sure = detections[detections.scores >= (detector.threshold if threshold is None else threshold)]
    descriptions = load_embedder(engine.embedder).describe(picture, sure)
    crops = [crop(picture, box) for box in sure.boxes]
    return DescribedFaces(detections, descriptions, crops, engine)


def detect_only(job: tuple[Path | bytes, Method]) -> tuple[Size, Detections]:
    picture, detector = open_photo(job[0]).picture, load_detector(job[1])
    detections = detector.detect_all(picture)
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
    faces = Detections(boxes, np.ones(len(boxes)), points)
    faces = load_detector(job.engine.detector).with_five_points(picture, faces)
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


def crop(picture: Picture, box: Floats) -> bytes:
    return rendering.face_crop(picture, tuple(box), enough=picture.overview_scale)
