"""The one place where photo files are decoded."""

import stat
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import time
from io import BytesIO
from itertools import count
from math import ceil, log2
from pathlib import Path
from xml.dom.minidom import Document

import pillow_heif
from PIL import ExifTags, Image, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError

from facecore.picture import Picture
from webapp.errors import UserError
from webapp.formats.filenames import Kind, kind_of, picasa_file_of, sidecar_of
from webapp.formats.labels import BadLabels, FaceLabel
from webapp.formats.metadata import dates, path_dates, people_tags, picasa, takeout, xmp
from webapp.formats.metadata.containers import heif
from webapp.formats.metadata.regions import merged, named_from
from webapp.formats.orientation import as_orientation, chain, inverse, orient_image, orient_size, to_upright, turned
from webapp.formats.stills import damaged_jpeg, jpeg_xl, memory, progressive
from webapp.formats.stills.colour import to_srgb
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
    """Read a photo's header and sidecar. No file stays open.

    `orientation` takes the place of the one that they state, and `turn` adds clockwise quarter turns.
    `page` counts from 0, and is less than the result's `pages`. Only a TIFF has several.
    """
    return OpenedPhoto(source, turn, orientation, page)


def own_orientation(path: Path) -> int:
    """The orientation in the file itself, which is all that most other programs go by."""
    with opened(path) as image:
        return _read_exif(image)[1]


def date_from_outside(path: Path, folders: Sequence[str]) -> dates.CaptureDate | None:
    """The date in a file's Takeout record, its name or the names of `folders`, which lead to it from the outside in."""
    return takeout.record_of(path).date or path_dates.from_file_name(path.name) or path_dates.from_folder_names(folders)


class OpenedPhoto:
    """`picture` is upright sRGB, decoded on demand; `orientation` (1-8) is the one applied before `turn`."""

    def __init__(self, source: Path | bytes, turn: int, orientation: int | None, page: int) -> None:
        self._source, self.page = source, page
        # Other programs see only the first page, so that is what their sidecars and regions are about.
        self.sidecar_path = sidecar_of(source) if isinstance(source, Path) and not page else None
        self._sidecar = None
        if isinstance(source, Path) and self.sidecar_path:
            with suppress(BadLabels, OSError):  # a damaged sidecar must not cost the photo
                self._sidecar = xmp.load(self.sidecar_path)
            if self._sidecar and not xmp.belongs_to(self._sidecar, source.name):
                self.sidecar_path = self._sidecar = None
        with opened(source) as image:
            self.format = image.format or ""
            frames = _page_frames(image) if isinstance(image, TiffImagePlugin.TiffImageFile) else [0]
            self.pages = len(frames)
            if page >= self.pages:
                raise UnreadablePhoto(f"The file has no page {page + 1}.")
            if page:
                image.seek(frames[page])
                _check_pixels(image.size, MAX_PIXELS)
            self._exif_dates, own, self._camera_said_up = _read_exif(image)
            self._packets = xmp_packets(image)
            # The HEIF, TIFF and JPEG XL decoders turn the pixels themselves.
            by_decoder = own if self.format in ("HEIF", "TIFF") or "original_orientation" in image.info else 1
            size = orient_size(image.size, by_decoder)
            # A PNG's metadata may follow its pixels, and JPEG XL's comes with them, so they were read already.
            whole = to_srgb(image, _shrink(image)) if self.format in ("PNG", "JXL") else None
        # A HEIF is turned by its own boxes, which its EXIF may not repeat. This leads from its pixels to EXIF's frame.
        to_exif_frame = chain(_heif_orientation(source) or own, inverse(own)) if self.format == "HEIF" else 1
        self.stored_size = orient_size(size, to_exif_frame)
        stated = xmp.orientation(self._sidecar) if self._sidecar else None
        # A program that gets HEIF pixels ready turned writes 1 into the sidecar, and regions to match.
        sidecar_is_upright = self.format == "HEIF" and stated == 1
        by_sidecar = chain(inverse(to_exif_frame), stated) if stated and not sidecar_is_upright else None
        self.orientation = orientation or by_sidecar or own
        upright = turned(self.orientation, turn)
        # What leads to `picture` from the frame of the file's own regions, and from that of the sidecar's.
        self.file_orientation = self.sidecar_orientation = chain(to_exif_frame, upright)
        if sidecar_is_upright:
            self.sidecar_orientation = chain(inverse(own), upright)
        elif self._sidecar and xmp.is_from_first_release(self._sidecar):  # which went by EXIF alone
            self.sidecar_orientation = upright
        self._decoder = _Decoder(source, frames[page], chain(inverse(by_decoder), upright), whole)
        self.picture = Picture(orient_size(size, upright), self._decoder)

    @property
    def damaged(self) -> bool:
        """Whether the file is cut off or broken before its end. That shows only once `picture` has been decoded."""
        return self._decoder.damaged

    @property
    def withheld(self) -> bool:
        """Whether its owner had put it in Google Photos' bin or locked folder."""
        return isinstance(self._source, Path) and takeout.record_of(self._source).withheld

    @property
    def knows_which_way_is_up(self) -> bool:
        """Whether the orientation was measured or chosen. Scanners and older cameras write 1 whatever they see."""
        if isinstance(self._source, Path) and path_dates.is_saved_as_shown(self._source.name):
            return True
        taken = dates.from_metadata(self._exif_dates[:1])
        return self.orientation != 1 or bool(self._camera_said_up and taken and taken.start.year >= _TILT_SENSORS_SINCE)

    def capture_date(self, folders: Sequence[str] = ()) -> dates.CaptureDate | None:
        """When the photo was taken, by its metadata or else by what lies around it; see `date_from_outside`."""
        own = dates.from_metadata(self._date_fields())
        if own and own.start.time() == time.min:  # EXIF must spell a year or a day as its first second; XMP need not
            in_xmp = (dates.from_metadata(xmp.dates(document)) for document in self._embedded(b"Date"))
            own = next((date for date in in_xmp if date and date.start == own.start), own)
        if own:
            return own
        outside = date_from_outside(self._source, folders) if isinstance(self._source, Path) else None
        # Scanners and editors write only when they saved the file, so an earlier date from elsewhere is the better one.
        saved = dates.from_metadata(self._exif_dates[2:])
        return outside if not saved or (outside and dates.is_before(outside, saved)) else saved

    def labels(self) -> list[FaceLabel]:
        """The faces that other programs marked, in pixels of `picture`: from the sidecar, the file and Picasa."""
        size = self.picture.size
        embedded = (xmp.regions(document) or [] for document in self._embedded(b"Region"))
        faces = to_upright(merged(embedded), self.file_orientation, size)
        if self._sidecar and (regions := xmp.regions(self._sidecar)) is not None:
            if not regions:
                return []
            # The sidecar's writer saw the file's own regions, so one that it lacks was removed on purpose.
            faces = named_from(to_upright(regions, self.sidecar_orientation, size), faces)
        if isinstance(self._source, Path) and not self.page and (listing := picasa_file_of(self._source)):
            with suppress(BadLabels, OSError):
                faces = merged(
                    [faces, to_upright(picasa.regions_of(self._source.name, listing), self.file_orientation, size)]
                )
        return faces

    def tagged_names(self) -> list[str]:
        """The people who are said to be in the photo, with no word on which face is theirs."""
        names = people_tags.names_in(self._sidecar) if self._sidecar else []
        names = names or [name for document in self._embedded(b"rdf:li") for name in people_tags.names_in(document)]
        from_takeout = takeout.record_of(self._source).people if isinstance(self._source, Path) else ()
        return people_tags.distinct([*names, *from_takeout])

    def _date_fields(self) -> Iterator[object]:
        taken, digitised, _ = self._exif_dates
        if self._sidecar:
            yield from xmp.dates(self._sidecar)
        yield from (taken, digitised)
        for document in self._embedded(b"Date"):
            yield from xmp.dates(document)

    def _embedded(self, wanted: bytes) -> Iterator[Document]:
        for packet in self._packets:
            if wanted in packet:
                with suppress(BadLabels):
                    yield xmp.parse(packet.rstrip(b"\0"))


class _Decoder:
    """Apart from `OpenedPhoto`, so that no reference cycle keeps decoded pixels alive."""

    def __init__(self, source: Path | bytes, frame: int, orientation: int, whole: Image.Image | None) -> None:
        self._source, self._frame, self._orientation = source, frame, orientation
        self.damaged = False
        self._largest = self._finish(whole) if whole else None

    def __call__(self, scale: float) -> Image.Image:
        if self._largest:
            return self._largest
        with opened(self._source, scale, self._frame) as whole:
            image = whole
            if whole.info.get("progressive") and scale <= progressive.COARSE_SCALE:
                content = self._source.read_bytes() if isinstance(self._source, Path) else self._source
                image = Image.open(BytesIO(progressive.coarse_part(content)), formats=["JPEG"])
            capped = _shrink(image) > 1 and scale > 0.25
            scale = 0.5 if capped else scale
            image.draft(None, (max(1, int(image.width * scale)), max(1, int(image.height * scale))))
            if isinstance(image, JpegImagePlugin.JpegImageFile):
                self.damaged |= damaged_jpeg.load(image)
            image.load()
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


def _read_exif(image: Image.Image) -> tuple[list[object], int, bool]:
    """The dates taken, digitised and modified, the orientation, and whether a camera stated that."""
    if image.format == "PNG":
        image.load()
    found: list[object] = [None, None, None]
    orientation = exposure = None
    with suppress(Exception):  # damaged EXIF must not cost the photo
        exif = image.getexif()
        orientation = image.info.get("original_orientation") or exif.get(ExifTags.Base.Orientation)
        tags = exif.get_ifd(ExifTags.IFD.Exif)
        exposure = tags.get(ExifTags.Base.ExposureTime)
        found = [
            tags.get(tag) or exif.get(tag)
            for tag in (ExifTags.Base.DateTimeOriginal, ExifTags.Base.DateTimeDigitized, ExifTags.Base.DateTime)
        ]
    return found, as_orientation(orientation) or 1, bool(orientation and exposure)


def xmp_packets(image: Image.Image) -> list[bytes]:
    """The XMP packet, and the extension in which a JPEG holds what does not fit in 64 kB."""
    marker = b"http://ns.adobe.com/xmp/extension/\0"
    parts = [data[len(marker) :] for _, data in getattr(image, "applist", []) if data.startswith(marker)]
    # Each part starts with a 32-byte id, the full length and its offset, so sorting puts them in order.
    packets = [image.info.get("xmp"), b"".join(part[40:] for part in sorted(parts))]
    return [
        packet.encode() if isinstance(packet, str) else packet for packet in packets if isinstance(packet, str | bytes)
    ]
