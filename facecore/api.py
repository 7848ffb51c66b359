"""The three calls that other programs use. `facecore` exports them."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from facecore import embedders
from facecore.arrays import Ints, Pixels
from facecore.detections import Detection, Detections
from facecore.detectors import Detector
from facecore.networks.published import SFACE, YUNET, PublishedFile, prepared_networks
from facecore.passes import detect_all
from facecore.picture import Picture

__all__ = ["Descriptions", "Detection", "Detections", "describe_faces", "find_faces", "group_faces"]

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Descriptions(embedders.Descriptions):
    """The embeddings of one photo's faces: `vectors` (n, d) and `quality` (n,)."""

    embedder: str  # "sface", "eigenfaces", or the path of your own network

    def __len__(self) -> int:
        return len(self.quality)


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
    picture = _picture(image)
    model = _own_embedder(*_stamped(Path(embedder))) if embedder else _embedder(_folder(models))
    described = model.describe(picture, _find(picture, models, None) if faces is None else faces)
    return Descriptions(described.vectors, described.quality, model.name)


def group_faces(photos: Iterable[Descriptions]) -> list[Ints]:
    """For each photo, the group (n,) of each of its faces. Groups are numbered from 0, and -1 is a face by itself."""
    from facecore.grouping import calibration
    from facecore.grouping.regroup import cluster

    photos = list(photos)
    names = sorted({photo.embedder for photo in photos})
    if len(names) > 1:
        raise ValueError(f"Embeddings from different embedders cannot be compared: {', '.join(names)}.")
    if not photos:
        return []
    counts = [len(photo) for photo in photos]
    vectors, quality = np.concatenate([p.vectors for p in photos]), np.concatenate([p.quality for p in photos])
    known = calibration.shipped(names[0]) if names[0] in ("sface", "eigenfaces") else None
    groups = cluster(vectors, quality, np.repeat(np.arange(len(photos)), counts), known)
    return np.split(groups, np.cumsum(counts)[:-1])


def _find(picture: Picture, models: AnyPath | None, threshold: float | None) -> Detections:
    detector = _detector(_folder(models))
    faces = detect_all(detector, picture)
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


def _folder(models: AnyPath | None) -> Path | None:
    return None if models is None else Path(models).expanduser().absolute()


def _stamped(path: Path) -> tuple[Path, int]:
    """With its time, so that a file that was written anew is loaded anew."""
    path = path.expanduser().absolute()
    return path, path.stat().st_mtime_ns


def _checked(folder: Path, published: PublishedFile) -> Path:
    path = folder / published.file_name
    if not path.is_file():
        raise FileNotFoundError(f"{path} is missing. Get it from {published.url}")
    if hashlib.sha256(path.read_bytes()).hexdigest() != published.sha256:
        raise ValueError(f"{path} is damaged: its checksum is wrong. Get it again from {published.url}")
    return path


@lru_cache(maxsize=4)
def _detector(folder: Path | None) -> Detector:
    if folder is None:
        from facecore.detectors.window import WindowDetector

        return WindowDetector.starter()
    from facecore.detectors.yunet import YuNet

    return YuNet(_checked(folder, YUNET), prepared_networks())


@lru_cache(maxsize=4)
def _embedder(folder: Path | None) -> embedders.Embedder:
    if folder is None:
        from facecore.embedders.eigenfaces import Eigenfaces

        return Eigenfaces()
    from facecore.embedders.sface import SFace

    return SFace(_checked(folder, SFACE), prepared_networks())


@lru_cache(maxsize=2)
def _own_embedder(path: Path, modified_ns: int) -> embedders.Embedder:
    from facecore.embedders.arcface import ArcFace

    return ArcFace(path, name=str(path))
