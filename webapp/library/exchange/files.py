"""Photos as label files see them: by the name of one of their files, and in that file's frame.

Other programs know nothing of a turn made here or of a sidecar's orientation, and dlib ignores EXIF's as well.
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from facecore.arrays import Floats
from facecore.registration import in_pixels, inverted
from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.datasets import keypoints
from webapp.formats.filenames import Kind, without_extension
from webapp.formats.labels import FaceLabel, Frame, Landmarks, PhotoLabels, Point, Size
from webapp.formats.orientation import chain, inverse, orient_size, orientation_matrix, turned
from webapp.formats.stills.images import open_photo, own_orientation
from webapp.library.catalog import renditions
from webapp.library.catalog.decoding import in_worker
from webapp.library.catalog.faces import carried_box, lies_within
from webapp.library.catalog.photos import BEST_FILE_LAST, main_file
from webapp.models import Directory, File, Folder, Photo, Rendition

# An image id comes from the photo's content, so it is the same in every export and library, and no other data set's
# id is mistaken for it. It has 48 bits, which a float holds exactly. One more marks an upright copy.
UPRIGHT_COPY = 2**48
COPY_NAME = re.compile(r"-([0-9a-f]{12})(\.jpg|\.png)?\Z")
LATER_PAGE = re.compile(r"(?<=\w)#\d+\Z")
SHAPE_TOLERANCE = 0.02


def image_id(digest: str) -> int:
    return int(xxhash.xxh3_64_intdigest(digest.encode()) % UPRIGHT_COPY)


def upright_copy(photo: PhotoLabels, extension: str) -> PhotoLabels:
    """The labels for an exported picture. Its name suits every loader, and leads back to the photo."""
    assert photo.id is not None
    stem = re.sub(r"[^\w-]+", "_", without_extension(posixpath.basename(photo.file_name)))[:50]
    return replace(photo, file_name=f"{stem}-{photo.id:012x}{extension}", id=photo.id + UPRIGHT_COPY, turn=0)


class Place(NamedTuple):
    """A file of a photo; lighter than a model, since all of them are read at once."""

    photo_id: int
    file_id: int = 0  # 0 stands for the upright photo itself, as an export copies it
    folder: str = ""
    relative: str = ""  # a TIFF's later pages end in #2, #3 and so on
    digest: str = ""
    kind: str = Kind.PHOTO

    @property
    def path(self) -> str:
        return posixpath.join(self.folder, self.relative)


def places() -> list[Place]:
    """Every file that holds a photo. Of a photo's files, the one that stands for it comes last."""
    folders = {folder.id: Path(folder.path).as_posix() for folder in Folder.select()}
    columns = File.photo, File.id, Directory.folder, Directory.path, File.name, File.page, File.digest, File.kind
    files = File.select(*columns).join(Directory).where(File.photo.is_null(False), File.state != "excluded")
    return [
        Place(photo, file, folders[folder], os.fsdecode(path + name) + f"#{page + 1}" * bool(page), digest or "", kind)
        for photo, file, folder, path, name, page, digest, kind in db.execute(files.order_by(*BEST_FILE_LAST))
    ]


def stem_of(name: str) -> str:
    """A name without its extension, unless a page's number follows that."""
    return name if LATER_PAGE.search(name) else without_extension(name)


def export_names(files: Sequence[Place]) -> dict[Place, str]:
    """The file that stands for each photo and then one for each of its copies, with their paths from their folders.

    Where two would collide, folders are put in front. No name is an absolute path, which would lead to the original.
    """
    first = {file.photo_id: file for file in files}
    stills = {file.digest: file for file in files if file.kind == Kind.PHOTO}
    copies = (file for digest, file in stills.items() if digest not in ("", first[file.photo_id].digest))
    names = {file: file.relative for file in (*first.values(), *copies)}
    while True:
        uses = Counter(names.values())
        longer = {
            file: "/".join(parts[-depth - 1 :])
            for file, name in names.items()
            if uses[name] > 1 and (depth := name.count("/") + 1) < len(parts := file.path.split("/")[1:])
        }
        if not longer:
            return names
        names |= longer


class Pose(NamedTuple):
    """How a file lies in its photo."""

    photo_id: int
    size: Size  # of the upright photo
    from_file: int = 1  # the orientation that leads there from the file with its EXIF orientation applied
    from_stored: int = 1  # and from its stored pixels
    lesser: tuple[Floats, Size] | None = None  # its `renditions.frame_of`, unless it holds the main rendition


def poses(files: Collection[Place]) -> dict[Place, Pose]:
    """Those of videos are left out: a box in one frame is no label for the file."""
    stills = Photo.select(Photo.id, Photo.width, Photo.height, Photo.orientation, Photo.turn)
    stills = stills.where(Photo.id.in_(listed(file.photo_id for file in files)), Photo.duration.is_null())
    photos = {row[0]: row[1:] for row in db.execute(stills)}
    asked = File.select(File.id).where(File.id.in_(listed(file.file_id for file in files)))
    overruled = set(asked.where(File.sidecars != "").scalars())
    others = set(asked.where(~File.holds_main()).scalars())

    def pose(file: Place) -> Pose:
        width, height, orientation, turn = photos[file.photo_id]
        if not file.file_id:
            return Pose(file.photo_id, (width, height))
        lesser = None
        if file.file_id in others and (rendition := Rendition.first_where("digest = ?", file.digest)):
            orientation, turn = rendition.orientation, renditions.turn_of(rendition.photo, rendition)
            lesser = renditions.frame_of(rendition.photo, rendition, turned(orientation, turn))
        own, upright = orientation, turned(orientation, turn)
        if file.file_id in overruled:  # the orientation on record may be a sidecar's
            with suppress(UserError):  # for a file that is offline, nothing better is known
                own = own_orientation(Path(file.path))
        return Pose(file.photo_id, (width, height), chain(inverse(own), upright), upright, lesser)

    return {file: pose(file) for file in files if file.photo_id in photos}


def _sidecar_orientation(job: tuple[Path, tuple[int, int, int]]) -> int:
    return open_photo(job[0], *job[1]).sidecar_orientation


def into_photo(pose: Pose, frame: Frame, stated: Size | None = None) -> tuple[Size, Floats]:
    """The size of the frame that a file's labels are in, and the matrix (2, 3) that takes them into the photo's.

    Not every labelling tool applies EXIF's orientation, which shows in a `stated` size with its sides swapped.
    """
    if pose.lesser:
        own = pose._replace(size=pose.lesser[1], lesser=None)
        if frame is Frame.STORED_FRACTIONS:
            own, frame = own._replace(from_file=pose.from_stored), Frame.FRACTIONS
        size, matrix = into_photo(own, frame, stated)
        return size, inverted(pose.lesser[0]) @ np.vstack([matrix, (0, 0, 1)])
    if frame is Frame.STORED_FRACTIONS:
        photo = Photo.get_by_id(pose.photo_id)
        return (1, 1), _matrix(in_worker(_sidecar_orientation, (main_file(photo).path, photo.pose)), (1, 1), pose.size)
    if frame is Frame.FRACTIONS:
        return (1, 1), _matrix(pose.from_file, (1, 1), pose.size)
    likeliest = pose.from_stored if frame is Frame.STORED_PIXELS else pose.from_file
    size = stated or orient_size(pose.size, likeliest)
    for orientation in (likeliest, pose.from_file, pose.from_stored, 1):
        width, height = orient_size(size, orientation)
        if abs(width * pose.size[1] / (height * pose.size[0]) - 1) <= SHAPE_TOLERANCE:
            return size, _matrix(orientation, size, pose.size)
    raise UserError("labelled at {}×{} pixels, but the photo has {}×{}".format(*size, *pose.size))


@lru_cache(maxsize=1024)
def _matrix(orientation: int, old_size: Size, new_size: Size) -> Floats:
    return in_pixels(orientation_matrix(orientation), old_size, new_size)


def out_of_photo(labels: PhotoLabels, pose: Pose, frame: Frame) -> PhotoLabels:
    """A photo's labels in the frame of one of its files, without the boxes that a crop cuts off."""
    if not pose.lesser and pose.from_file == pose.from_stored == 1:
        return labels
    size, matrix = into_photo(pose, frame)
    back = inverted(matrix)
    if pose.lesser:
        labels = with_each(labels, lambda face: face if lies_within(face.box, back, size) else None)
    return moved(labels, back, size)


def is_crop(pose: Pose) -> bool:
    """Whether a file shows only part of its photo."""
    if not pose.lesser:
        return False
    matrix, size = pose.lesser
    corners = np.array([(x, y, 1) for x in (0, pose.size[0]) for y in (0, pose.size[1])]) @ matrix.T / size
    return bool((np.abs(corners - 0.5) > 0.5 + SHAPE_TOLERANCE).any())


def moved(labels: PhotoLabels, matrix: Floats, size: Size) -> PhotoLabels:
    """The labels in another frame, which has this size. A mirror swaps left and right points."""
    (xx, xy, x0), (yx, yy, y0) = matrix.tolist()
    mirrors = xx * yy < xy * yx

    def point(x: float, y: float) -> Point:
        return xx * x + xy * y + x0, yx * x + yy * y + y0

    def landmarks(old: Landmarks) -> Landmarks:
        order = (mirrors and keypoints.scheme_of(old.names).mirror_order) or range(len(old.points))
        rows = (old.points[index] for index in order)
        return replace(old, points=tuple((*point(x, y), seen) if seen else keypoints.NOWHERE for x, y, seen in rows))

    def face(old: FaceLabel) -> FaceLabel:
        three = old.points
        return replace(
            old,
            box=tuple(carried_box(old.box, matrix).tolist()) if min(old.box[2:]) > 0 else old.box,
            points=three and (point(*three[mirrors]), point(*three[not mirrors]), point(*three[2])),
            landmarks=old.landmarks and landmarks(old.landmarks),
            other_landmarks=tuple(map(landmarks, old.other_landmarks)),
        )

    stays = matrix.tolist() == [[1, 0, 0], [0, 1, 0]]
    return replace(labels if stays else with_each(labels, face), size=size, frame=Frame.PIXELS)


def with_each(labels: PhotoLabels, change: Callable[[FaceLabel], FaceLabel | None], **fields: Any) -> PhotoLabels:
    """The labels with every box changed, those of proposal sets too. None drops a box."""
    sets = {name: list(filter(None, map(change, boxes))) for name, boxes in labels.proposal_sets.items()}
    return replace(labels, faces=list(filter(None, map(change, labels.faces))), proposal_sets=sets, **fields)
