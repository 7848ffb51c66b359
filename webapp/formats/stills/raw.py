"""Camera RAW files as Pillow images, so that the rest of the program treats them like any other photo.

The pixels come from the JPEG that the camera embedded wherever that has enough detail; otherwise LibRaw develops them.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from webapp.formats.labels import Size
from webapp.formats.orientation import inverse, orient_image, orient_size

if TYPE_CHECKING:
    from rawpy import ImageSizes, RawPy

FULL_PREVIEW = 0.48  # of the width: the closest look at a photo is at about half size, so this is always enough
SMALLEST_PREVIEW = 1000  # pixels on the long side; anything less is a thumbnail
SHAPE_TOLERANCE = 0.02

_ORIENTATION_OF_FLIP = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}  # LibRaw's code, and EXIF's


class RawImage(ImageFile.ImageFile):
    """`size` is the photo as the sensor lay, without the sensor's margins. `draft` says how much of it is needed."""

    format = "RAW"
    format_description = "Camera RAW"

    def __init__(self, file: IO[bytes], path: Path) -> None:
        self._path, self._file = path, file
        self._pixels: Image.Image | None = None
        file.seek(0)
        super().__init__(file)

    def _open(self) -> None:
        with self._libraw() as raw:
            sizes = raw.sizes
            self._orientation = _ORIENTATION_OF_FLIP.get(sizes.flip, 1)
            self._edges, self._size = _frame(raw)
            self._mode = "RGB"
            self._full_size = self._needed = self._size
            self._preview, self._preview_orientation = self._usable_preview(raw)

    @contextmanager
    def _libraw(self) -> Iterator["RawPy"]:
        import rawpy

        # Given a name, LibRaw reads only the parts that it needs. But it cannot spell every name.
        name = os.fspath(self._path)
        self._file.seek(0)
        try:
            with rawpy.imread(name if name.isascii() else self._file) as raw:  # type: ignore[arg-type]
                yield raw
        except rawpy.LibRawFileUnsupportedError as error:
            raise UnidentifiedImageError from error

    def _usable_preview(self, raw: "RawPy") -> tuple[Image.Image | None, int]:
        """The embedded picture if it shows the whole photo, and the orientation that leads from it to the sensor's."""
        import rawpy

        # Of an HDR CR3, whose preview is H.265, rawpy raises NotImplementedError.
        with suppress(rawpy.LibRawError, NotImplementedError, OSError, ValueError):
            data = raw.extract_thumb().data
            preview = Image.open(BytesIO(data), formats=["JPEG"]) if isinstance(data, bytes) else Image.fromarray(data)
            self.info["exif"] = preview.info.get("exif")  # for the formats that exiv2 does not know
            for orientation in (1, inverse(self._orientation)):  # a few cameras turn it upright
                width, height = orient_size(preview.size, orientation)
                whole = abs(width * self.height / (height * self.width) - 1) <= SHAPE_TOLERANCE
                large = width >= FULL_PREVIEW * self.width or max(width, height) >= SMALLEST_PREVIEW
                if whole and large and width <= 2 * self.width:
                    return preview, orientation
        return None, 1

    def getexif(self) -> Image.Exif:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = self._orientation
        return exif

    def draft(self, mode: str | None, size: Size | None) -> None:
        self._needed = size or self._full_size

    def load(self) -> Any:
        if self._pixels is None:
            self._pixels = self._best_pixels()
            self.im, self._size = self._pixels.im, self._pixels.size
        return Image.Image.load(self)

    def _best_pixels(self) -> Image.Image:
        """Either source stands in for the other: one may be damaged, or compressed in a way that LibRaw lacks."""
        import rawpy

        if self._preview is None:
            return self._developed()
        width = orient_size(self._preview.size, self._preview_orientation)[0]
        enough = width >= min(self._needed[0], FULL_PREVIEW * self._full_size[0])
        first, second = (self._from_preview, self._developed) if enough else (self._developed, self._from_preview)
        try:
            return first()
        except (OSError, rawpy.LibRawError):
            return second()

    def _from_preview(self) -> Image.Image:
        assert self._preview
        self._preview.draft(None, orient_size(self._needed, self._preview_orientation))
        self._preview.load()
        self.info["icc_profile"] = self._preview.info.get("icc_profile")
        pixels = self._preview if self._preview.mode == "RGB" else self._preview.convert("RGB")
        return orient_image(pixels, self._preview_orientation)

    def _developed(self) -> Image.Image:
        import rawpy

        half = 2 * self._needed[0] <= self._full_size[0] + 1  # each pixel from four photosites, with no interpolation
        with self._libraw() as raw:
            pixels = raw.postprocess(
                half_size=half, demosaic_algorithm=rawpy.DemosaicAlgorithm.PPG, use_camera_wb=True, user_flip=0
            )
        height, width = pixels.shape[:2]
        left, top, right, bottom = self._edges
        pixels = pixels[round(top * height) : round(bottom * height), round(left * width) : round(right * width)]
        return Image.fromarray(pixels.squeeze()).convert("RGB")


def _frame(raw: "RawPy") -> tuple[tuple[float, float, float, float], Size]:
    """The part that the camera calls the photo, as its edges in fractions of what LibRaw develops, and its size."""
    sizes = raw.sizes
    if sizes.height == sizes.width - 1 and (sizes.height > sizes.raw_height or sizes.width > sizes.raw_width):
        return (0, 0, 1, 1), _straightened(sizes)
    left, top = sizes.crop_left_margin - sizes.left_margin, sizes.crop_top_margin - sizes.top_margin
    width, height = sizes.crop_width, sizes.crop_height
    if not (0 <= left < left + width <= sizes.width and 0 <= top < top + height <= sizes.height):
        left, top, width, height = 0, 0, sizes.width, sizes.height
    edges = left / sizes.width, top / sizes.height, (left + width) / sizes.width, (top + height) / sizes.height
    shape = sizes.pixel_aspect or 1  # LibRaw stretches oblong pixels to square ones
    return edges, (round(width * max(shape, 1)), round(height / min(shape, 1)))


def _straightened(sizes: "ImageSizes") -> Size:
    """A Fuji SuperCCD's rows run diagonally. LibRaw gives the square around it, and turns that by 45° at the end."""
    across, down = sizes.raw_width - 2 * sizes.left_margin, sizes.raw_height - 2 * sizes.top_margin
    # The file holds two rows of the sensor side by side, or else each row as two.
    row = across // 2 if abs(across // 2 + down - sizes.width) < abs(across + down // 2 - sizes.width) else across
    return int(row * 2**0.5), int((sizes.height - row) * 2**0.5)
