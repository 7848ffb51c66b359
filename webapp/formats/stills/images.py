"""The one place where photo files are decoded."""

import stat
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from functools import cached_property
from io import BytesIO
from itertools import count
from math import ceil, log2
from pathlib import Path

import pillow_heif
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError

from facecore.picture import Picture
from webapp.errors import UserError
from webapp.formats.filenames import Kind, kind_of
from webapp.formats.labels import BadLabels, FaceLabel
from webapp.formats.metadata import dates, embedded, heif, picasa, xmp, xmp_people
from webapp.formats.metadata.described import OUR_ORIENTATION, Described
from webapp.formats.metadata.embedded import Embedded
from webapp.formats.orientation import as_orientation, chain, inverse, orient_image, orient_size, to_upright, turned
from webapp.formats.stills import jpeg_xl, memory, partial_jpeg
from webapp.formats.stills.colour import to_srgb, transform_for
from webapp.formats.stills.raw import RawImage

MAX_BYTES = 500_000_000
MAX_JPEG_PIXELS = 260_000_000
MAX_PIXELS = 120_000_000  # other formats can only be decoded whole
MAX_KEPT_PIXELS = 65_000_000  # larger photos are kept at half size, which bounds memory
MAX_PAGES = 2000
MAX_PROGRESSIVE_BYTES = 800_000_000  # the decoder of a progressive JPEG holds all its coefficients at any scale

_FORMATS = ("JPEG", "PNG", "HEIF", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "PPM")
_JPEGS = ("JPEG", "MPO")
_SIGNATURES = (b"\xff\xd8", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*", *jpeg_xl.SIGNATURES)
_BRANDS = (b"WEBP", b"heic", b"heix", b"mif1", b"avif")  # at byte 8
_THUMBNAIL_SIDE = 256
_TILT_SENSORS_SINCE = 2012  # by then nearly every camera knew how it was held
_TOO_MANY_PIXELS = (
    f"Too many pixels: the limit is {MAX_JPEG_PIXELS // 10**6} megapixels for JPEG "
    f"and {MAX_PIXELS // 10**6} for other formats."
)

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_JPEG_PIXELS
warnings.filterwarnings("ignore", module=r"PIL\.")  # remarks on odd metadata, which old photos are full of


class UnreadablePhoto(UserError):
    """A file that gives no picture. The text is the cause, without the file's name."""


def open_photo(source: Path | bytes, turn: int = 0, orientation: int | None = None, page: int = 0) -> "OpenedPhoto":
    """Read a photo's header. No file stays open.

    `orientation` takes the place of the one that it or its sidecar states, and `turn` adds clockwise quarter turns.
    Only a worker process may leave it out for a path, because exiv2 then reads the sidecar.
    `page` counts from 0, and is less than the result's `pages`. Only a TIFF has several.
    """
    return OpenedPhoto(source, turn, orientation, page)


def own_orientation(path: Path) -> int:
    """The orientation in the file itself, which is all that most other programs go by."""
    with opened(path) as image:
        return _exif_orientation(image)


class OpenedPhoto(Described):
    """`picture` is upright sRGB, decoded on demand; `orientation` (1-8) is the one applied before `turn`."""

    def __init__(self, source: Path | bytes, turn: int, orientation: int | None, page: int) -> None:
        self._source, self._turn = source, turn
        self.path, self.page = source if isinstance(source, Path) else None, page
        with opened(source) as image:
            self.format = image.format or ""
            frames = _page_frames(image) if isinstance(image, TiffImagePlugin.TiffImageFile) else [0]
            self.pages = len(frames)
            if page >= self.pages:
                raise UnreadablePhoto(f"The file has no page {page + 1}.")
            if self.pages > 1 and isinstance(image, TiffImagePlugin.TiffImageFile):
                image.seek(frames[page])
                _check_pixels(image.size, MAX_PIXELS)
                self.page_offset = image.tag_v2.offset or 0
            own = self.exif_orientation = _exif_orientation(image)
            self.comments = _comments(image)
            self._has_profile = self.format in _JPEGS and bool(transform_for(image, "RGB"))
            self._blocks = [
                block if isinstance(block := image.info.get(key), bytes) else b"" for key in ("exif", "xmp")
            ]
            # The HEIF, TIFF and JPEG XL decoders turn the pixels themselves.
            by_decoder = own if self.format in ("HEIF", "TIFF") or "original_orientation" in image.info else 1
            size = orient_size(image.size, by_decoder)
            # A PNG's metadata may follow its pixels, and JPEG XL's comes with them, so they were read already.
            whole = to_srgb(image, _shrink(image)) if self.format in ("PNG", "JXL") else None
        # A HEIF is turned by its own boxes, which its EXIF may not repeat. This leads from its pixels to EXIF's frame.
        self._to_exif = chain(_heif_orientation(source) or own, inverse(own)) if self.format == "HEIF" else 1
        self.stored_size = orient_size(size, self._to_exif)
        self.orientation = orientation or self._stated_orientation()
        self._upright = turned(self.orientation, turn)
        self.file_orientation = chain(self._to_exif, self._upright)  # from the frame of the file's regions to `picture`
        self._decoder = _Decoder(source, frames[page], chain(inverse(by_decoder), self._upright), whole)
        self.picture = Picture(orient_size(size, self._upright), self._decoder)

    def in_own_colours(self) -> Picture:
        """`picture` for work that needs no exact colours. Applying a phone's profile takes longer than decoding."""
        if not self._has_profile:
            return self.picture
        decoder = copy(self._decoder)
        decoder.applies_profile = False
        return Picture(self.picture.size, decoder)

    def _stated_orientation(self) -> int:
        stated = as_orientation(xmp.text(self.sidecar.xmp, "tiff.Orientation"))
        return (
            chain(inverse(self._to_exif), stated) if stated and not self._sidecar_is_upright else self.exif_orientation
        )

    @property
    def _sidecar_is_upright(self) -> bool:
        """A program that gets HEIF pixels ready turned writes 1 into the sidecar, and regions to match."""
        stated, ours = (xmp.text(self.sidecar.xmp, key) for key in ("tiff.Orientation", OUR_ORIENTATION))
        return self.format == "HEIF" and stated == "1" != ours

    @property
    def sidecar_orientation(self) -> int:
        """What leads from the frame of the sidecar's regions to `picture`."""
        if self.format != "HEIF":
            return self.file_orientation
        if self._sidecar_is_upright:
            return chain(inverse(self.exif_orientation), self._upright)
        return self._upright if self.sidecar.is_from_first_release else self.file_orientation  # that went by EXIF alone

    @property
    def is_turned_here(self) -> bool:
        """Whether the files say another way up because the photo was turned in the library, or turned back."""
        return self._upright != self._stated_orientation() and bool(self._turn or OUR_ORIENTATION in self.sidecar.xmp)

    @cached_property
    def embedded(self) -> Embedded:
        # exiv2 overlooks the XMP of many a HEIF, and refuses some damaged files that can still be decoded.
        is_heif = self.format in ("HEIF", "AVIF")
        found = None if is_heif else embedded.read(embedded.content_of(self._source, self.page_offset))
        return found or embedded.read_blocks(*self._blocks)

    @property
    def damaged(self) -> bool:
        """Whether the file is cut off or broken before its end. That shows only once `picture` has been decoded."""
        return self._decoder.damaged

    @property
    def knows_which_way_is_up(self) -> bool:
        """Whether the orientation was measured or chosen. Scanners and older cameras write 1 whatever they see."""
        if self.orientation != 1 or (self.path and dates.is_saved_as_shown(self.path.name)):
            return True
        taken = dates.from_metadata(self.embedded.taken)
        is_modern = self.embedded.camera_said_up and taken and taken.start.year >= _TILT_SENSORS_SINCE
        return bool(is_modern) or OUR_ORIENTATION in self.sidecar.xmp

    def labels(self) -> list[FaceLabel]:
        """The faces that other programs marked, in pixels of `picture`: from the sidecar, the file and Picasa."""
        size = self.picture.size
        faces = to_upright(xmp_people.regions(self.embedded.xmp) or [], self.file_orientation, size)
        if (regions := xmp_people.regions(self.sidecar.xmp)) is not None:
            if not regions:
                return []
            # The sidecar's writer saw the file's own regions, so one that it lacks was removed on purpose.
            faces = xmp_people.named_from(to_upright(regions, self.sidecar_orientation, size), faces)
        with suppress(BadLabels, OSError):
            if self.path and not self.page:
                faces = xmp_people.merged(
                    [faces, to_upright(picasa.regions_of(self.path), self.file_orientation, size)]
                )
        return faces


class _Decoder:
    """Apart from `OpenedPhoto`, so that no reference cycle keeps decoded pixels alive."""

    def __init__(self, source: Path | bytes, frame: int, orientation: int, whole: Image.Image | None) -> None:
        self._source, self._frame, self._orientation = source, frame, orientation
        self.damaged, self.applies_profile = False, True
        self._largest = self._finish(whole) if whole else None

    def __call__(self, scale: float) -> Image.Image:
        if self._largest:
            return self._largest
        with opened(self._source, scale, self._frame) as whole:
            image = whole
            if whole.info.get("progressive") and scale <= partial_jpeg.COARSE_SCALE:
                content = self._source.read_bytes() if isinstance(self._source, Path) else self._source
                image = Image.open(BytesIO(partial_jpeg.coarse_part(content)), formats=["JPEG"])
            capped = _shrink(image) > 1 and scale > 0.25
            scale = 0.5 if capped else scale
            image.draft(None, (max(1, int(image.width * scale)), max(1, int(image.height * scale))))
            if isinstance(image, JpegImagePlugin.JpegImageFile):
                self.damaged |= partial_jpeg.load(image)
            image.load()
            image.info = image.info if self.applies_profile else {}
            decoded = self._finish(to_srgb(image, _shrink(image)))
            if capped or _shrink(image) > 1:
                self._largest = decoded
        return decoded

    def _finish(self, image: Image.Image) -> Image.Image:
        image = orient_image(image, self._orientation)
        image.info = {}  # or saving a copy would carry the original's orientation, profile and location along
        return memory.keep_count_of(image)


def _page_frames(image: TiffImagePlugin.TiffImageFile) -> list[int]:
    """Which of a TIFF's images are pages. The others are thumbnails, smaller versions, and scanners' dust masks."""
    frames, first_side = [0], max(image.size)
    for frame in count(1):
        if frame > MAX_PAGES:
            raise UnreadablePhoto(f"Too many pages: the limit is {MAX_PAGES:,}.")
        try:
            image.seek(frame)
        except Exception:  # the end, or damage, which must not cost the pages before it
            if image.tell() != frame:
                break
        tags = image.tag_v2
        side = max(tags.get(ExifTags.Base.ImageWidth, 0), tags.get(ExifTags.Base.ImageLength, 0))
        reduced_or_mask = tags.get(ExifTags.Base.NewSubfileType, 0) & 0b101 or tags.get(ExifTags.Base.SubfileType) == 2
        if not reduced_or_mask and side > min(_THUMBNAIL_SIDE, first_side / 2):  # not every thumbnail is marked
            frames.append(frame)
    image.seek(0)
    return frames


def _shrink(image: Image.Image) -> int:
    return 2 if image.width * image.height > MAX_KEPT_PIXELS else 1


def _bytes_to_decode(image: Image.Image, scale: float | None) -> int:
    """Roughly: the decoder's pixels, and an upright copy of those that are kept."""
    pixels = image.width * image.height
    if isinstance(image, RawImage) and scale and scale > 0.5:
        return 13 * pixels  # LibRaw develops with four 16-bit channels
    if not isinstance(image, JpegImagePlugin.JpegImageFile):
        return 4 * pixels + 4 * pixels // _shrink(image) ** 2 if scale or image.format == "PNG" else 0
    coefficients = 0
    if image.info.get("progressive"):
        samples = [across * down for _, across, down, _ in image.layer]
        coefficients = 2 * pixels * sum(samples) // max(*samples, 1)
    if coefficients > MAX_PROGRESSIVE_BYTES:
        raise UnreadablePhoto("Too many pixels for a progressive JPEG. Save it as an ordinary one.")
    # A JPEG decodes at an eighth, a quarter, a half or the whole.
    return coefficients + int(8 * pixels * min(2 ** ceil(log2(scale)), 1 / _shrink(image)) ** 2) if scale else 0


@contextmanager
def opened(source: Path | bytes, scale: float | None = None, frame: int = 0) -> Iterator[Image.Image]:
    """The image with its limits checked, and with room in memory if it is to be decoded at a `scale`.

    Whatever goes wrong while it is open becomes `UnreadablePhoto`.
    """
    start = b""
    try:
        _check_length(source)
        with source.open("rb") if isinstance(source, Path) else BytesIO(source) as file, ExitStack() as room:
            start = file.read(12)
            if isinstance(source, Path) and kind_of(source.name) is Kind.RAW and not start.startswith(_SIGNATURES[:2]):
                image: Image.Image = RawImage(file, source)
            elif start.startswith(jpeg_xl.SIGNATURES):
                content = start + file.read()
                _check_pixels(size := jpeg_xl.header(content).size, MAX_PIXELS)
                room.enter_context(memory.room_for(16 * size[0] * size[1]))
                image = jpeg_xl.decode(content)
            else:
                image = Image.open(file, formats=_FORMATS)
                if frame:
                    image.seek(frame)
            _check_pixels(image.size, MAX_JPEG_PIXELS if image.format in _JPEGS else MAX_PIXELS)
            room.enter_context(memory.room_for(_bytes_to_decode(image, scale)))
            yield image
    except UnreadablePhoto:
        raise
    except Exception as error:  # decoders raise nearly every kind on damaged data
        raise UnreadablePhoto(_cause(error, start)) from error


def _heif_orientation(source: Path | bytes) -> int | None:
    with suppress(OSError), source.open("rb") if isinstance(source, Path) else BytesIO(source) as file:
        return heif.orientation(file)
    return None


def _check_pixels(size: tuple[int, int], most: int) -> None:
    if size[0] * size[1] > most:
        raise UnreadablePhoto(_TOO_MANY_PIXELS)


def _check_length(source: Path | bytes) -> None:
    if isinstance(source, Path):
        status = source.stat()
        if not stat.S_ISREG(status.st_mode):  # reading a pipe would never end
            raise UnreadablePhoto("Not an image: this is not an ordinary file.")
    length = status.st_size if isinstance(source, Path) else len(source)
    if not length:
        raise UnreadablePhoto("The file is empty.")
    if length > MAX_BYTES:
        raise UnreadablePhoto(f"The file is too large: the limit is {MAX_BYTES // 10**6} MB.")


def starts_like_a_picture(start: bytes) -> bool:
    """By a file's first 12 bytes."""
    return start.startswith(_SIGNATURES) or start[8:] in _BRANDS


def _cause(error: Exception, start: bytes) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return _TOO_MANY_PIXELS
    if isinstance(error, MemoryError):
        return "There is not enough memory to decode this photo."
    if isinstance(error, OSError) and error.errno and not start:
        return f"The file cannot be read: {error.strerror}."
    if isinstance(error, UnidentifiedImageError) and not starts_like_a_picture(start):
        return "Not an image, or in a format that is not supported."
    return "The file is truncated or damaged."


def _exif_orientation(image: Image.Image) -> int:
    """The decoder's own reading, so that the server can draw a picture without exiv2."""
    if image.format == "PNG":
        image.load()
    with suppress(Exception):  # damaged EXIF must not cost the photo
        return as_orientation(image.info.get("original_orientation") or image.getexif()[ExifTags.Base.Orientation]) or 1
    return 1


def _comments(image: Image.Image) -> list[str]:
    """The texts of a PNG or a GIF that are neither EXIF nor XMP."""
    if image.format == "GIF":
        return [image.info.get("comment", b"").decode(errors="replace")]
    return [text for key, text in getattr(image, "text", {}).items() if not key.startswith(("XML:", "Raw profile"))]
