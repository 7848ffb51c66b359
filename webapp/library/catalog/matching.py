"""Whether a file shows a picture that the library knows.

Showing a copy twice costs little, and hiding a different picture loses it, so the pixels alone never suffice. Either
the file's place says that it belongs to a photo, and `placement` confirms it, or there is a reason for a copy to exist,
and `original_of` confirms that.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO

import numpy as np
import xxhash
from PIL import Image, ImageFilter

from facecore import registration
from facecore.arrays import Floats
from facecore.embedders import Descriptions
from facecore.geometry import pair_faces
from facecore.picture import Picture
from webapp.database import db
from webapp.errors import UserError
from webapp.formats.labels import Size
from webapp.formats.orientation import orient_image, orient_size, orientation_matrix
from webapp.library.catalog import faces, previews, rendering
from webapp.library.core.store import Library
from webapp.models import Face, Photo, Rendition

SIDE = 24  # of a likeness
SAME_LIKENESS = 8  # grey levels: above what recompression does to any cell, below what retouching does
SAME_SHAPE = 0.02  # lossless turning may trim a few rows
SAME_DURATION = 0.1  # seconds

BANDS, BAND_BITS = 4, 15  # a copy's fingerprint nearly always has one band exactly the same, which an index finds
MOST_DIFFERENT_BITS = 10
MOST_COMPARED = 6  # thumbnails; a long burst could offer hundreds
DETAIL_SIDE = 160  # pixels along the longer side when two thumbnails are compared
LARGEST_DIFFERENCE = 12  # grey levels; resizing and compressing stay below it everywhere, and a movement does not
RESIZED, RECOMPRESSED = 0.95, 0.75  # of the width and of the bytes. Two scans, or two shots of a burst, differ by less
LEAST_DETAIL = 0.2  # the share of a likeness that is not flat. The backs of prints have less, and all look alike

# A clear face's embeddings in two renditions agree far better than this, for all but a few faces of a crowd.
LEAST_COSINE, CLEAR_QUALITY, MOST_STRANGERS = 0.5, 0.3, 0.1

_DCT = np.cos(np.pi * np.arange(8)[:, None] * (np.arange(SIDE) + 0.5) / SIDE)
_SIMILAR = " UNION ".join(
    f"""SELECT * FROM (SELECT photo.id, fingerprint, found_date, photo.digest, photo.length, rendition.width,
        rendition.height, likeness FROM photo CROSS JOIN rendition USING (digest)
        WHERE (fingerprint >> {at}) & 32767 = ? LIMIT 100)"""
    for at in range(0, BANDS * BAND_BITS, BAND_BITS)
)


@dataclass(frozen=True)
class Look:
    """What a rendition is compared by. It can be sent to another process or machine."""

    digest: str
    length: int
    size: Size
    likeness: bytes
    thumbnail: bytes = b""  # a JPEG, if one is at hand
    turn: int = 0  # of the thumbnail alone
    duration: float | None = None

    @classmethod
    def at(cls, picture: Picture, digest: str = "", length: int = 0, duration: float | None = None) -> Look:
        thumbnail = rendering.thumbnail(picture)
        likeness = thumbnail.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX).tobytes()
        return cls(digest, length, picture.size, likeness, rendering.as_jpeg(thumbnail), duration=duration)

    @classmethod
    def of(cls, library: Library, photo: Photo) -> Look:
        main, thumbnail = Rendition.first_where("digest = ?", photo.digest), b""
        assert main
        with suppress(UserError, OSError):
            thumbnail = previews.thumbnail(library, photo)
        return cls(main.digest, main.length, main.size, bytes(main.likeness), thumbnail, photo.turn, photo.duration)

    def image(self) -> Image.Image:
        """The thumbnail, or else the likeness in its shape."""
        with suppress(OSError):
            return Image.open(BytesIO(self.thumbnail)).rotate(90 * self.turn, expand=True)
        shorter_side = SIDE * (min(self.size) / max(self.size)) ** 0.5
        return registration.shrunk(Image.frombytes("L", (SIDE, SIDE), self.likeness), self.size, shorter_side)


def picture_digest(likeness: bytes, duration: float | None) -> str:
    return xxhash.xxh3_64_hexdigest(likeness + (b"" if duration is None else f"{duration:.2f}".encode()))


def fingerprint(likeness: bytes) -> int:
    """A perceptual hash: the low DCT coefficients, compared with their median."""
    coefficients = (_DCT @ _cells(likeness) @ _DCT.T).ravel()[1 : 1 + BANDS * BAND_BITS]
    above = coefficients > np.sort(coefficients)[len(coefficients) // 2 - 1]
    return int(above @ (1 << np.arange(len(above), dtype=np.int64)))


def _cells(likeness: bytes) -> Floats:
    return np.frombuffer(likeness, np.uint8).reshape(SIDE, SIDE).astype(float)


def unedited_placement(new: Look, old: Look) -> Floats | None:
    """`placement`, if the picture was only turned, mirrored, resized or compressed."""
    if abs((new.duration or 0) - (old.duration or 0)) > SAME_DURATION:
        return None
    likeness = Image.frombytes("L", (SIDE, SIDE), new.likeness)
    for orientation in range(1, 9):
        difference = np.abs(np.asarray(orient_image(likeness, orientation)) - _cells(old.likeness)).max()
        if difference <= SAME_LIKENESS and _have_one_shape(orient_size(new.size, orientation), old.size):
            return orientation_matrix(orientation)
    return None


def placement(new: Look, old: Look) -> Floats | None:
    """The matrix (3, 3) from fractions of the new frame to those of the old, or None if it is another picture.

    A video cannot have been edited: after a cut, its faces would be at other times.
    """
    if (matrix := unedited_placement(new, old)) is not None or new.duration or old.duration:
        return matrix
    return registration.register(new.image(), old.image())


def _have_one_shape(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= SAME_SHAPE


def shows_strangers(photo: Photo, boxes: Floats, described: Descriptions) -> bool:
    """Whether other people are in these boxes than the photo has there. Portraits from a tripod look like retouches."""
    own = {face.id: face for face in Face.select().where(Face.photo == photo, Face.live == 1)}
    ids, vectors = faces.vectors_of(list(own))
    pairs = pair_faces(faces.boxes_of([own[one] for one in ids]), boxes[: len(described.vectors)])
    cosines = [vectors[old] @ described.vectors[new] for old, new in pairs if described.quality[new] >= CLEAR_QUALITY]
    return sum(cosine < LEAST_COSINE for cosine in cosines) > MOST_STRANGERS * len(cosines)


def original_of(library: Library, new: Look, shot: str, found_date: list[str] | None) -> Photo | None:
    """The photo, anywhere in the library, of which this is a copy or which is a copy of it."""
    # A file that was moved and given new tags at once. Its date may have changed, and the thumbnail may be gone.
    lost = Photo.first_where(
        "picture_digest = ? AND availability = 'offline'", picture_digest(new.likeness, new.duration)
    )
    if lost and _has_detail(new):
        return lost
    if new.duration:  # one frame says too little about a video, and a dark one says nothing
        return None
    if lost and _are_identical(new, Look.of(library, lost)):
        return lost
    differences = {}
    for photo_id, only_identical in _candidates(new, shot, _shot_at(found_date))[:MOST_COMPARED]:
        if _are_identical(new, old := Look.of(library, photo := Photo.get_by_id(photo_id))):
            return photo
        if not only_identical and (difference := _difference(new, old)) <= LARGEST_DIFFERENCE:
            differences[photo] = difference
    return min(differences, key=differences.__getitem__, default=None)  # two shots of a burst may both be close enough


def _candidates(new: Look, shot: str, shot_at: str | None) -> list[tuple[int, bool]]:
    """The photos that cannot be ruled out without their thumbnails, and whether only identical pixels will do."""
    own, found = fingerprint(new.likeness), []
    bands = [own >> BAND_BITS * band & (1 << BAND_BITS) - 1 for band in range(BANDS)]
    for photo_id, theirs, date, digest, length, width, height, likeness in db.execute_sql(_SIMILAR, bands).fetchall():
        if digest == new.digest or (own ^ theirs).bit_count() > MOST_DIFFERENT_BITS:
            continue
        their_shot_at = _shot_at(date and json.loads(date))
        if (shot_at and their_shot_at and shot_at != their_shot_at) or not _have_one_shape(new.size, (width, height)):
            continue
        has_reason = (
            _ratio(width, new.size[0]) < RESIZED
            or bool(shot_at) != bool(their_shot_at)  # messengers strip the date
            or (not shot_at and _ratio(length, new.length) < RECOMPRESSED)
            or _has_file_called(photo_id, shot)
        )
        only_identical = not (has_reason and _has_detail(new))
        if not only_identical or likeness == new.likeness:
            found.append((np.abs(_cells(likeness) - _cells(new.likeness)).sum(), photo_id, only_identical))
    return [candidate[1:] for candidate in sorted(found)]


def _shot_at(found_date: list[str] | None) -> str | None:
    """The time that the camera wrote, if it wrote one."""
    start, precision, source, *_ = found_date or (None, None, None)
    return start if precision == "time" and source in ("metadata", None) else None


def _ratio(first: int, second: int) -> float:
    return min(first, second) / max(first, second, 1)


def _has_file_called(photo_id: int, shot: str) -> bool:
    return bool(
        db.execute_sql("SELECT 1 FROM file WHERE photo_id = ? AND shot = ?", (photo_id, os.fsencode(shot))).fetchone()
    )


def _has_detail(look: Look) -> bool:
    inner = _cells(look.likeness)[2:-2, 2:-2]  # a scan may have a dark edge
    return bool((np.hypot(*np.gradient(inner)) > 2).mean() >= LEAST_DETAIL)


def _are_identical(first: Look, second: Look) -> bool:
    """A thumbnail that was compressed another way up never is, so the likeness stands in for it."""
    is_turned_twin = bool(second.turn) and first.likeness == second.likeness and _has_detail(first)
    return bool(first.thumbnail and second.thumbnail) and (first.thumbnail == second.thumbnail or is_turned_twin)


def _difference(first: Look, second: Look) -> float:
    """The largest difference anywhere between two thumbnails, in grey levels."""
    if not (first.thumbnail and second.thumbnail):
        return np.inf
    images = first.image(), second.image()
    scale = min(DETAIL_SIDE, *(max(image.size) for image in images)) / max(images[0].size)
    size = max(3, round(images[0].width * scale)), max(3, round(images[0].height * scale))
    one, other = _smoothed(images[0], first.size, size), _smoothed(images[1], second.size, size)
    # Thumbnails are out of step by a fraction of a pixel, which shows at edges. A pixel may match any neighbour.
    return max(_beyond_neighbours(one, other), _beyond_neighbours(other, one))


def _smoothed(thumbnail: Image.Image, photo_size: Size, size: Size) -> Floats:
    # A thumbnail is smaller by a whole factor, so the photo covers only a part of its last row and column.
    factor = max(1, round(max(photo_size) / max(thumbnail.size)))
    width, height = np.clip(np.divide(photo_size, factor), np.subtract(thumbnail.size, 0.99), thumbnail.size).tolist()
    small = thumbnail.convert("L").resize(size, Image.Resampling.BILINEAR, (0, 0, width, height))
    return np.asarray(small.filter(ImageFilter.GaussianBlur(0.7)), np.float32)


def _beyond_neighbours(one: Floats, other: Floats) -> float:
    middle = other[1:-1, 1:-1]
    halfway = (np.stack([other[:-2, 1:-1], other[2:, 1:-1], other[1:-1, :-2], other[1:-1, 2:], middle]) + middle) / 2
    return float(np.maximum(one[1:-1, 1:-1] - halfway.max(axis=0), halfway.min(axis=0) - one[1:-1, 1:-1]).max())
