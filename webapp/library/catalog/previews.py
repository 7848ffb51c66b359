"""The cache of thumbnails and face crops. Files are named after what they show, so none is ever out of date."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import xxhash

from facecore.picture import Picture
from webapp.files import replacing
from webapp.formats.labels import Box
from webapp.library.catalog import rendering
from webapp.library.catalog.photos import open_original
from webapp.library.core.store import Library
from webapp.models import Face, Photo

SCREEN_SIDE = 2048


def photo_key(photo: Photo) -> str:
    """Changes when the photo's pixels do."""
    return xxhash.xxh3_64_hexdigest(f"{photo.digest} {photo.picture_digest} {photo.turn}".encode())


def box_key(box: Box) -> str:
    return xxhash.xxh32_hexdigest(" ".join(f"{value:.1f}" for value in box).encode())


def thumbnail_path(library: Library, photo: Photo) -> Path:
    key = photo_key(photo)
    return library.cache / key[:2] / f"{key}.jpg"


def crop_path(library: Library, photo: Photo, box: Box) -> Path:
    key = photo_key(photo)
    return library.cache / key[:2] / f"{key}-{box_key(box)}.jpg"


def keep(path: Path, jpeg: bytes) -> bytes:
    with suppress(OSError):  # a full disk must not stop pages from showing pictures
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(jpeg)
    return jpeg


def draw_thumbnail(picture: Picture) -> bytes:
    return rendering.as_jpeg(rendering.thumbnail(picture))


def thumbnail(library: Library, photo: Photo) -> bytes:
    path = thumbnail_path(library, photo)
    return path.read_bytes() if path.exists() else keep(path, draw_thumbnail(open_original(photo).picture))


def crop(library: Library, face: Face) -> bytes:
    path = crop_path(library, face.photo, face.box)
    if path.exists():
        return path.read_bytes()
    return keep(path, rendering.face_crop(open_original(face.photo).picture, face.box))


def view(photo: Photo, longest_side: int) -> bytes:
    """The upright photo, without its metadata. Large views are left to the browser's cache."""
    return rendering.as_jpeg(rendering.shrunk(open_original(photo).picture, longest_side), quality=90)


def discard(library: Library, photos: Iterable[Photo]) -> None:
    """Delete these photos' thumbnails and crops."""
    keys = {photo_key(photo) for photo in photos}
    for shelf in {key[:2] for key in keys}:
        for cached in (library.cache / shelf).glob("*.jpg"):
            if cached.stem.partition("-")[0] in keys:
                cached.unlink(missing_ok=True)
