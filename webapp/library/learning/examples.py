"""The library's annotations as examples to train and score detectors on."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from peewee import fn

from facecore.geometry import iou
from facecore.metrics import SAME_FACE_IOU
from facecore.training import Example
from webapp.database import listed
from webapp.formats.stills.images import open_photo
from webapp.library.catalog import photos
from webapp.library.catalog.faces import boxes_of
from webapp.library.datasets import proposals
from webapp.models import Face, Photo

MOST_PHOTOS = 1000
HELD_OUT_EVERY, LEAST_HELD_OUT = 5, 2


@dataclass(frozen=True, kw_only=True)
class PhotoExample(Example):
    photo: Photo


@dataclass(frozen=True)
class Split:
    training: list[PhotoExample]
    held_out: list[PhotoExample]


@dataclass(frozen=True)
class Counts:
    confirmed: int
    rejected: int
    complete: int
    videos: int  # that have judged faces, which no training uses


def counts() -> Counts:
    videos = Photo.select(Photo.id).where(Photo.shown == 1, Photo.duration.is_null(False))
    faces, rejected = (
        Face.select().where(Face.status == status, Face.shown == 1, Face.photo.not_in(videos)).count()
        for status in ("confirmed", "rejected")
    )
    complete = Photo.select().where(Photo.shown == 1, Photo.complete == 1).count()
    judged = fn.EXISTS(Face.select().where(Face.photo == Photo.id, Face.verdict.is_null(False)))
    return Counts(faces, rejected, complete, videos.where(judged).count())


def annotated(where: Any = True) -> Split:
    """The reachable photos that a person has judged, completed ones first if there are too many.

    A photo's side follows from its content, so a later version is scored on photos that no earlier one was trained on.
    """
    own_faces = Face.select().where(Face.photo == Photo.id)
    judged = (Photo.complete == 1) | fn.EXISTS(own_faces.where(Face.verdict.is_null(False)))
    usable = (Photo.shown == 1) & (Photo.availability == "online") & ~fn.EXISTS(own_faces.where(Face.flagged == 1))
    usable &= Photo.duration.is_null()
    chosen = list(
        Photo.select().where(judged, usable, where).order_by(Photo.complete.desc(), Photo.digest).limit(MOST_PHOTOS)
    )
    files = photos.best_files(photo.id for photo in chosen)
    faces: dict[int, list[Face]] = {photo.id: [] for photo in chosen}
    # A set's stray box in a completed photo is that model's mistake, and leaves the photo complete.
    stray = (Face.status == "doubtful") & (Face.left_out == 0) & proposals.has_proposal()
    for face in Face.select().where(Face.photo.in_(listed(faces)), ~stray).order_by(Face.x, Face.y, Face.width):
        faces[face.photo_id].append(face)

    split = Split([], [])
    for photo in sorted(chosen, key=lambda photo: photo.digest):
        if photo.id in files and photos.is_as_read(files[photo.id]):
            side = split.held_out if is_held_out(photo) else split.training
            side.append(_example(photo, files[photo.id].path, faces[photo.id]))
    _top_up(split)
    return split


def is_held_out(photo: Photo) -> bool:
    return int(photo.digest[-8:], 16) % HELD_OUT_EVERY == 0


def readable(photo_ids: Iterable[int]) -> set[int]:
    """Those whose files are there now. A drive may have been unplugged since the last scan."""
    return {photo_id for photo_id, file in photos.best_files(photo_ids).items() if photos.is_as_read(file)}


def _example(photo: Photo, path: Path, faces: list[Face]) -> PhotoExample:
    # A forgotten person is not learned from, neither as a face nor as background.
    confirmed = [face for face in faces if face.verdict == "confirmed" and not face.forgotten]
    boxes, rejected = boxes_of(confirmed), boxes_of([face for face in faces if face.verdict == "rejected"])
    points = [face.points if face.clicked and face.points else np.full((3, 2), np.nan) for face in confirmed]
    return PhotoExample(
        open=lambda: open_photo(path, *photo.pose).picture,
        boxes=boxes,
        points=np.array(points, float).reshape(-1, 3, 2),
        # A rejected box on a confirmed face was a second or a badly placed one; it still shows a face.
        rejected=rejected[(iou(rejected, boxes) < SAME_FACE_IOU).all(axis=1)],
        # A doubtful box that nobody has rejected may be a face, so its photo is no source of background.
        complete=photo.complete and all(face.verdict and not face.forgotten for face in faces),
        photo=photo,
    )


def _top_up(split: Split) -> None:
    """In a small library chance may hold out no face at all, and then nothing could be scored."""
    lacking = LEAST_HELD_OUT - sum(len(example.boxes) > 0 for example in split.held_out)
    with_faces = [index for index, example in enumerate(split.training) if len(example.boxes)]
    for index in reversed(with_faces[: max(0, min(lacking, len(with_faces) // 2))]):
        split.held_out.append(split.training.pop(index))
