"""The calls that other programs use. `facecore` exports them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from facecore import embedders
from facecore.arrays import Floats, Ints, Pixels
from facecore.audit import Names, audit
from facecore.detections import Detections
from facecore.detectors import Detector
from facecore.detectors.window import WindowDetector
from facecore.detectors.yunet import YuNet
from facecore.embedders.arcface import ArcFace
from facecore.embedders.eigenfaces import Eigenfaces
from facecore.embedders.sface import SFace
from facecore.grouping import calibration
from facecore.grouping.calibration import Calibration
from facecore.grouping.regroup import cluster
from facecore.grouping.space import Photographed
from facecore.networks import SFACE, YUNET, PublishedFile, prepared_networks
from facecore.picture import Picture
from facecore.work import finish

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Descriptions(embedders.Descriptions):
    """The embeddings of one photo's faces: `vectors` (n, d) and `quality` (n,)."""

    embedder: str  # "sface", "eigenfaces", or the path of your own network
    guide: Floats | None = None  # SFace's vectors, by which grouping corrects your own network's for age

    def __len__(self) -> int:
        return len(self.quality)


@dataclass(frozen=True)
class Doubt:
    """A name that looks wrong. `docs/checking-names.md` explains the kinds."""

    photo: int  # its place among the photos
    face: int  # its place in that photo
    name: str
    kind: str
    suggested: str | None
    chance: float  # that the name is wrong


def find_faces(
    image: Pixels | Image.Image, models: AnyPath | None = None, *, threshold: float | None = None
) -> Detections:
    """The faces in an RGB picture (height, width, 3), best first.

    `models` is the folder that holds YuNet's file; without it, the built-in window detector is used. Faces that score
    less than `threshold` are left out. By default that is the detector's own threshold.
    """
    return _find(_picture(image), models, threshold)


def describe_faces(
    image: Pixels | Image.Image,
    faces: Detections | None = None,
    models: AnyPath | None = None,
    *,
    embedder: AnyPath | None = None,
) -> Descriptions:
    """An embedding for each of `faces`, which by default are those that `find_faces` gives.

    `models` is the folder that holds SFace's file; without it, the built-in eigenfaces are used. `embedder` is an ONNX
    file of the ArcFace kind to use in place of either.
    """
    if not isinstance(faces, Detections | None):
        raise TypeError("faces must be a Detections, such as find_faces(...) or a slice of it.")
    picture, folder, own = _picture(image), _absolute(models), _absolute(embedder or None)
    model = _own_embedder(own, own.stat().st_mtime_ns) if own else _embedder(folder)
    faces = _find(picture, models, None) if faces is None else faces
    described = model.describe(picture, faces)
    if own and folder and (folder / SFACE.file_name).exists():
        guide = _embedder(folder).describe(picture, faces)
        return Descriptions(described.vectors, guide.quality, model.name, guide.vectors)
    return Descriptions(described.vectors, described.quality, model.name)


def group_faces(photos: Iterable[Descriptions]) -> list[Ints]:
    """For each photo, the group (n,) of each of its faces. Groups are numbered from 0, and -1 is a face by itself."""
    if not (photos := list(photos)):
        return []
    return np.split(cluster(*_album(photos)), np.cumsum([len(photo) for photo in photos])[:-1])


def audit_names(photos: Iterable[Descriptions], names: Iterable[Sequence[str | None]]) -> list[Doubt]:
    """The names that look wrong, likeliest first. `names` has, for each photo, each face's name or None."""
    photos, names = list(photos), list(names)
    if [len(photo) for photo in photos] != [len(own) for own in names] or any(isinstance(own, str) for own in names):
        raise ValueError("Give a list of names for each photo, with a name or None for each of its faces.")
    faces = [(photo, face, name) for photo, own in enumerate(names) for face, name in enumerate(own)]
    if not (rows := [row for row, (_, _, name) in enumerate(faces) if name is not None]):
        return []
    vectors, quality, taken_in, calibration = _album(photos)
    known, people = np.unique(np.array([faces[row][2] for row in rows], object), return_inverse=True)
    said, described = (
        Names(people, taken_in[rows], np.zeros(len(rows), bool)),
        Photographed.undated(vectors[rows], quality[rows]),
    )
    return [
        Doubt(*faces[rows[row]][:2], known[people[row]], kind.value, known[other] if other >= 0 else None, chance)
        for row, kind, chance, other, _ in finish(audit(described, said, calibration))
    ]


def _album(photos: list[Descriptions]) -> tuple[Floats, Floats, Ints, Calibration]:
    """All faces' embeddings, qualities and photo numbers, and the embedder's calibration."""
    names = sorted({photo.embedder for photo in photos})
    if len(names) > 1:
        raise ValueError(f"Embeddings from different embedders cannot be compared: {', '.join(names)}.")
    vectors, quality = np.concatenate([p.vectors for p in photos]), np.concatenate([p.quality for p in photos])
    taken_in = np.repeat(np.arange(len(photos)), [len(photo) for photo in photos])
    if names[0] in ("sface", "eigenfaces"):
        return vectors, quality, taken_in, calibration.shipped(names[0])
    guides = [photo.guide for photo in photos if photo.guide is not None]
    if guided := len(guides) == len(photos):
        vectors = np.hstack([vectors, np.concatenate(guides)])
    return vectors, quality, taken_in, calibration.calibrate(vectors, taken_in, guided=guided)


def _find(picture: Picture, models: AnyPath | None, threshold: float | None) -> Detections:
    detector = _detector(_absolute(models))
    faces = detector.detect_all(picture)
    return faces[faces.scores >= (detector.threshold if threshold is None else threshold)]


def _picture(image: Pixels | Image.Image) -> Picture:
    if isinstance(image, Image.Image) and image.mode not in ("I", "I;16", "F"):  # deeper ones would turn white
        return Picture.of(ImageOps.exif_transpose(image))
    pixels = np.asarray(image)
    pixels = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
    if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)) or not pixels.size:
        raise ValueError(
            f"A picture is a uint8 array of shape (height, width, 3), not {pixels.dtype} of shape {pixels.shape}. "
            "Read a file with PIL.Image.open, and convert other numbers with skimage.img_as_ubyte."
        )
    return Picture.of(pixels)


def _absolute(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path).expanduser().absolute()


def _checked(folder: Path, published: PublishedFile) -> Path:
    path = folder / published.file_name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing. Get it from {published.url}")
    if hashlib.sha256(path.read_bytes()).hexdigest() != published.sha256:
        raise ValueError(f"{path} is damaged: its checksum is wrong. Get it again from {published.url}")
    return path


@lru_cache(maxsize=4)
def _detector(folder: Path | None) -> Detector:
    return YuNet(_checked(folder, YUNET), prepared_networks()) if folder else WindowDetector.starter()


@lru_cache(maxsize=4)
def _embedder(folder: Path | None) -> embedders.Embedder:
    return SFace(_checked(folder, SFACE), prepared_networks()) if folder else Eigenfaces()


@lru_cache(maxsize=2)
def _own_embedder(path: Path, modified_ns: int) -> embedders.Embedder:
    """The time is part of the key, so that a file that was written anew is loaded anew."""
    return ArcFace(path, name=str(path))
