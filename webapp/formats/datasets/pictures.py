"""Pictures for a data set: upright copies without metadata, covered faces, crops and masks."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from math import ceil, floor
from pathlib import PurePosixPath

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from facecore.alignment import CROP_SIZE, eye_frames, face_mask, points_from_boxes, similarities
from facecore.arrays import Floats
from facecore.embedders import arcface
from facecore.picture import Picture
from facecore.schemes import FIVE_SHAPE
from webapp.formats.filenames import UniqueNames, safe_name
from webapp.formats.labels import Box, FaceLabel, PhotoLabels, Size

JPEG_QUALITY = 95
# A box runs from forehead to chin. These fractions of its larger side are added all round, for hair and ears;
# the cover is opaque out to the first and fades away by the second.
COVERED, FADED = 0.2, 0.3
CELLS = 3  # the colours that are left across a covered face
_MASK_SIDE = 64

# Markers of JPEG segments.
_FRAMES, _SCAN, _COMMENT = (0xC0, 0xC1, 0xC2), 0xDA, 0xFE
_APPLICATIONS = range(0xE0, 0xF0)
_COLOUR = (b"ICC_PROFILE\0", b"Adobe")  # the application segments that say how to show the pixels
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")


def encode(image: Image.Image, extension: str) -> bytes:
    """As ".png" or ".jpg". Nothing but the pixels is written."""
    image.info = {}
    if extension == ".png":
        image.save(file := BytesIO(), "PNG", compress_level=3)
    else:
        image.save(file := BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()


def whole(picture: Picture) -> Image.Image:
    """The photo at its full size, even one so large that it is decoded at half of that."""
    image = picture.at_least(1)
    return image if image.size == picture.size else image.resize(picture.size)


def bare_jpeg(data: bytes) -> bytes | None:
    """The same compressed pixels without metadata, thumbnails or appended files.

    None for anything but a whole grey or RGB JPEG, the kind that every loader reads.
    """
    if not data.startswith(b"\xff\xd8"):
        return None
    kept, position, usual = [data[:2]], 2, False
    while found := _MARKER.search(data, position):
        start, marker = found.start(), found[0][1]
        if marker == 0xD9:
            return b"".join([*kept, found[0]]) if usual else None
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        if marker in _FRAMES:
            usual = data[start + 4 : start + 5] == b"\x08" and data[start + 9 : start + 10] in (b"\x01", b"\x03")
        elif marker == _SCAN:  # its compressed pixels run up to the next marker
            position = following.start() if (following := _MARKER.search(data, position)) else len(data)
        if (marker not in _APPLICATIONS and marker != _COMMENT) or data.startswith(_COLOUR, start + 4):
            kept.append(data[start:position])
    return None


def cover(image: Image.Image, boxes: Iterable[Box]) -> None:
    """Replace each face by a few blended colours. Unlike a plain blur, this leaves no detail to restore."""
    for x, y, width, height in boxes:
        side = max(width, height)
        left, top = floor(x - FADED * side), floor(y - FADED * side)
        right, bottom = ceil(x + width + FADED * side), ceil(y + height + FADED * side)
        inside = max(left, 0), max(top, 0), min(right, image.width), min(bottom, image.height)
        size = inside[2] - inside[0], inside[3] - inside[1]
        if min(size) <= 0:
            continue
        colours = image.resize((CELLS, CELLS), Image.Resampling.BOX, inside).resize(size, Image.Resampling.BICUBIC)
        mask = _soft_mask((right - left, bottom - top), (FADED - COVERED) * side)
        image.paste(colours, inside, mask.crop((inside[0] - left, inside[1] - top, inside[2] - left, inside[3] - top)))


def _soft_mask(size: tuple[int, int], fade: float) -> Image.Image:
    """Opaque, with rounded corners, but for a border `fade` pixels wide. It is drawn small, which is faster."""
    scale = _MASK_SIDE / max(size)
    mask, edge = Image.new("L", (ceil(size[0] * scale), ceil(size[1] * scale))), fade * scale / 2
    ImageDraw.Draw(mask).rounded_rectangle((edge, edge, mask.width - 1 - edge, mask.height - 1 - edge), 6 * edge, 255)
    return mask.filter(ImageFilter.BoxBlur(edge)).resize(size, Image.Resampling.BILINEAR)


# The ways to align a crop, each with its usual size.
ALIGNMENTS = {"eyes": CROP_SIZE, "arcface": (arcface.SIDE, arcface.SIDE), "box": (160, 160)}


def crop(picture: Picture, face: FaceLabel, align: str = "eyes", size: Size | None = None, margin: float = 0) -> bytes:
    """A PNG of the face's whole region, undistorted. `margin` is added on each side, as a fraction of the region."""
    matrix, (width, height) = _region(face, align)
    size = size or ALIGNMENTS[align]
    scale = max(width / size[0], height / size[1]) * (1 + 2 * margin)
    centred = [[scale, 0, (width - scale * size[0]) / 2], [0, scale, (height - scale * size[1]) / 2], [0, 0, 1]]
    return encode(Image.fromarray(picture.cut(matrix @ np.array(centred), size)), ".png")


def _region(face: FaceLabel, align: str) -> tuple[Floats, tuple[float, float]]:
    """A rectangle of some size, and the matrix (2, 3) that lays it on the photo."""
    if align == "box":
        x, y, width, height = face.box
        return np.array([[1, 0, x], [0, 1, y]], dtype=float), (width, height)
    three = _points([face])
    if align == "arcface":
        return similarities(arcface.TEMPLATE, FIVE_SHAPE.implied_by(three))[0], ALIGNMENTS[align]
    # As wide as the eyes and 1.5 times as high, with the eyes level and a third of the way down.
    return eye_frames(three)[0] @ [[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]], (1, 1.5)


class CropFolders:
    """Namesakes get a folder each, and so does every unnamed group.

    A face that is in no group gets no folder, since loaders take each folder for one person.
    """

    def __init__(self) -> None:
        self._names = UniqueNames()
        self._folders: dict[tuple[int | None, str | None], str] = {}

    def paths(self, photo: PhotoLabels) -> Iterator[str]:
        """A path for the crop of each face."""
        stem = PurePosixPath(photo.file_name).stem
        return (self._names.take(self._folder(face) + stem, ".png") for face in photo.faces)

    def _folder(self, face: FaceLabel) -> str:
        if not face.name and face.cluster is None:
            return ""
        key = face.cluster, face.name
        if key not in self._folders:
            self._folders[key] = self._names.take(safe_name(face.name or f"Unnamed {face.cluster}")) + "/"
        return self._folders[key]


def mask(photo: PhotoLabels) -> bytes:
    """A PNG the size of the photo: 255 on faces, 0 elsewhere."""
    pixels = face_mask(photo.size or (1, 1), _points(photo.faces)).view(np.uint8) * np.uint8(255)
    return encode(Image.fromarray(pixels), ".png")


def _points(faces: list[FaceLabel]) -> Floats:
    points = [face.points or points_from_boxes(np.array([face.box]))[0] for face in faces]
    return np.array(points, dtype=float).reshape(-1, 3, 2)
