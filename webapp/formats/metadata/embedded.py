"""The EXIF, IPTC and XMP inside a picture's file, through exiv2. Only worker processes call this.

exiv2 is always given bytes: it would fetch a path that looks like an address.
"""

import mmap
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from webapp.formats.labels import BadLabels
from webapp.formats.metadata import heif, jpeg, xmp
from webapp.formats.metadata.xmp import Array, Xmp

Content = bytearray | mmap.mmap  # exiv2 changes a TIFF where it lies, so these are private copies

# Where EXIF holds what XMP has a property for, the most trusted first. exiv2 knows the same of IPTC.
_EXIF_TEXTS = {
    "Image.ImageDescription": "dc.description",
    "Image.XPComment": "exif.UserComment",
    "Photo.UserComment": "exif.UserComment",
    "Image.XPTitle": "dc.title",
    "Image.XPSubject": "photoshop.Headline",
    "Image.XPKeywords": "dc.subject",
    "Image.Copyright": "dc.rights",
    "Image.Artist": "dc.creator",
    "Image.XPAuthor": "dc.creator",
    "Image.Rating": "xmp.Rating",
}
# These may name somebody too.
_OTHER_EXIF_TEXTS = ("Image.DocumentName", "Image.PageName", "Photo.CameraOwnerName", "Canon.OwnerName")
# What cameras and programs write where a caption belongs.
BOILERPLATE = re.compile(
    r"""(?:\w+\ ){0,3}(?:digital\ (?:still\ )?camera|dsc|csc|camera\ pictures?) | <.*> | \{.*\} | \W* | [\d\W_]{5,}
    | default | ascii | unicode | untitled | screenshot | picture | my\ beautiful\ picture | samsung | user\ comments?
    | (?:created|processed|edited|made|converted)\ (?:with|by|using)\ (?:the\ )?(?:gimp|vsco|snapseed|\w+\ v?\d).*
    | lead\ technologies.* | exif_jpeg\w* | dcim[\\/].* | imagej=.* | maker:.*date:.*
    | (?:[\w-]+\ ?[:=]\ ?[^;\ ]*;\s*){3}.*
    | (?:oz|sdr_|hdr_)?(?:cof|dav|sdr|hdr|hdrpl|mde|nor|ptr|ptfbty|btr|bty|btf|rbt|rpt|rhdr|fbt|edf|dig|smart)(?:_\w+)?
    | \S+\.(?:jpe?g|tiff?|png|heic|mp4|mov|avi) | (?:img|dsc[a-z]?|pict|vid|mvi|p)[-_\ ]?\d[\d_-]{3,}""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


class CannotEmbed(Exception):
    """The file is of a kind, or in a state, in which its metadata cannot be changed safely."""


@dataclass(frozen=True)
class Embedded:
    """What a file says about itself."""

    xmp: Xmp = field(default_factory=dict)  # completed from IPTC and EXIF
    taken: str = ""
    digitised: str = ""
    saved: str = ""  # scanners and editors write only this date
    camera_said_up: bool = False  # whether it has an orientation that a camera wrote
    texts: list[str] = field(default_factory=list)  # all free text outside the XMP


@dataclass(frozen=True)
class Update:
    """What to write into a copy of a photo."""

    xmp: Xmp  # takes the place of the file's own
    orientation: int  # 1-8, from the stored picture to the upright one
    taken_at: datetime | None  # None leaves the file's date as it is
    text: Callable[[str], str]  # what becomes of a text outside the XMP
    keeps: Callable[[str], bool]  # whether a keyword outside the XMP stays


def content_of(source: Path | bytes, page_offset: int = 0) -> Content:
    """The file, read only where it is looked at. A TIFF is made to hold just the page at this offset."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            content: Content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    else:
        content = bytearray(source)
    if page_offset and content[2:4] in (b"*\0", b"\0*"):
        order: Any = "little" if content[:2] == b"II" else "big"
        content[4:8] = page_offset.to_bytes(4, order)
        next_page = page_offset + 2 + 12 * int.from_bytes(content[page_offset : page_offset + 2], order)
        content[next_page : next_page + 4] = bytes(4)
    return content


def read(content: Content) -> Embedded | None:
    """None if exiv2 does not know the format, or the file is too damaged."""
    try:
        image = _opened(heif.without_pictures(content) if content[4:12] == b"ftypcrx " else content)
    except xmp.library().Exiv2Error:
        return None
    exif = image.exifData()

    def first(*keys: str) -> str:
        return next(filter(None, (_exif_text(exif, key) for key in keys)), "")

    own = [xmp.from_exiv2(image.xmpData())]
    refused = b""
    if not own[0]:  # `xmp.parse` takes more than exiv2 does by itself
        in_exif = _as_bytes(first("Image.XMLPacket", "PanasonicRaw.0x02bc"))
        refused = (image.xmpPacket() or "").encode(errors="surrogateescape") or in_exif
    for packet in filter(None, (refused, jpeg.extension(content))):
        with suppress(BadLabels):
            own.append(xmp.parse(packet))
    exif_texts = {key: text for key in _EXIF_TEXTS if (text := first(key))}
    iptc_texts = [(datum.key(), _decoded(datum.toString())) for datum in image.iptcData()]
    older = [_iptc_as_xmp(iptc_texts), *(_exif_as_xmp(_EXIF_TEXTS[key], text) for key, text in exif_texts.items())]
    other_texts = [*map(first, _OTHER_EXIF_TEXTS), *(text for _, text in iptc_texts)]
    taken = first("Photo.DateTimeOriginal", "Image.DateTimeOriginal")
    return Embedded(
        xmp.combined(*map(_without_boilerplate, (*own, *older))),
        taken=taken and taken + first("Photo.OffsetTimeOriginal"),
        digitised=first("Photo.DateTimeDigitized"),
        saved=first("Image.DateTime"),
        camera_said_up=bool(first("Image.Orientation") and first("Photo.ExposureTime", "Image.ExposureTime")),
        texts=[*exif_texts.values(), *other_texts, _decoded(image.comment() or "")],
    )


def read_blocks(exif: bytes, packet: bytes) -> Embedded:
    """The same from the blocks that a decoder found."""
    found = read(bytearray(exif.removeprefix(b"Exif\0\0"))) or Embedded()
    with suppress(BadLabels):
        return replace(found, xmp=xmp.combined(_without_boilerplate(xmp.parse(packet) if packet else {}), found.xmp))
    return found


def _opened(content: Content) -> Any:
    xmp.claim_prefixes()
    image = xmp.library().ImageFactory.open(content)
    image.readMetadata()
    return image


def _decoded(text: str) -> str:
    """Text is UTF-8 when today's programs wrote it, and Windows' Latin when older ones did."""
    data = text.encode(errors="surrogateescape")
    try:
        return data.decode().strip("\0 ")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace").strip("\0 ")


def _as_bytes(numbers: str) -> bytes:
    return bytes(int(number) % 256 for number in re.findall(r"\d+", numbers))


def _exif_text(exif: Any, key: str) -> str:
    exiv2 = xmp.library()
    if exif.empty() or (datum := exif.findKey(exiv2.ExifKey(f"Exif.{key}"))) == exif.end():
        return ""
    if not key.startswith(("Image.XP", "Photo.UserComment")) or datum.typeId() == exiv2.TypeId.asciiString:
        return _decoded(datum.toString())
    if isinstance(comment := datum.value(), exiv2.CommentValue):
        data, is_big_endian = bytes(comment.data() or b""), comment.byteOrder_ == exiv2.ByteOrder.bigEndian
    else:
        data, is_big_endian = _as_bytes(datum.toString()), False
    if key.startswith("Image.XP"):
        return data.decode("utf-16-le", errors="replace").strip("\0 ")
    # The first eight bytes name the encoding. Under no name, programs keep text here, and cameras binary data.
    encoding, body = data[:8].rstrip(b"\0"), data[8:]
    if encoding == b"UNICODE":
        zeros = body[::2].count(0) - body[1::2].count(0)  # writers do not all follow the order of the EXIF block
        order = "be" if zeros > 0 or (not zeros and is_big_endian) else "le"
        return body.decode(f"utf-16-{order}", errors="replace").strip("\0 \ufeff")
    text = body.decode(errors="surrogateescape").rstrip("\0 ")
    return _decoded(text) if encoding == b"ASCII" or (not encoding and "".join(text.split()).isprintable()) else ""


def _exif_as_xmp(name: str, text: str) -> Xmp:
    if name in ("dc.subject", "dc.creator"):
        return {name: Array(filter(None, map(str.strip, text.split(";"))), "Bag" if name == "dc.subject" else "Seq")}
    return {name: text if name in ("xmp.Rating", "photoshop.Headline") else {"x-default": text}}


def _iptc_as_xmp(texts: list[tuple[str, str]]) -> Xmp:
    """exiv2 converts IPTC when it writes a sidecar."""
    if not texts:
        return {}
    exiv2 = xmp.library()
    sidecar = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
    for key, text in texts:
        with suppress(exiv2.Exiv2Error):
            if key.startswith("Iptc.Application2.") and "Date" not in key and text:
                sidecar.iptcData().add(exiv2.IptcKey(key), exiv2.StringValue(text))
    with suppress(exiv2.Exiv2Error, BadLabels):
        sidecar.writeMetadata()
        return xmp.parse(bytes(sidecar.data()))
    return {}


def _without_boilerplate(packet: Xmp) -> Xmp:
    """So that it does not stand in front of a real caption in an older field."""
    empty = [key for key in ("dc.description", "exif.UserComment") if BOILERPLATE.fullmatch(xmp.text(packet, key))]
    return {key: value for key, value in packet.items() if key not in empty}


def rewritten(content: Content, image_format: str, update: Update) -> bytes:
    """The file with the update applied, and its compressed picture byte for byte. Raises `CannotEmbed`."""
    exiv2 = xmp.library()
    try:
        if image_format in ("HEIF", "AVIF"):
            packet = xmp.serialise(update.xmp)
            return heif.rewritten(bytes(content), update.orientation, packet, lambda old: _exif_block(old, update))
        if image_format in ("JPEG", "MPO"):
            packet, extension = jpeg.split(update.xmp)
            return jpeg.finished(_written(content, update, packet), extension, content)
        if image_format in ("TIFF", "DNG"):
            # Removing the XMP and adding some makes exiv2 lay the file out afresh, with nothing left of other pages.
            packet = xmp.serialise(update.xmp or {"tiff.Orientation": str(update.orientation)})
            return _written(bytearray(_written(content, update, b"")), update, packet)
        if image_format in ("PNG", "WEBP"):
            return _written(content, update, xmp.serialise(update.xmp))
    except (exiv2.Exiv2Error, *heif.DAMAGE) as error:
        raise CannotEmbed from error
    raise CannotEmbed


def _exif_block(old: bytes, update: Update) -> bytes:
    """exiv2 writes no HEIF, but it updates an EXIF block that lies in a JPEG."""
    return jpeg.exif_in(_written(bytearray(jpeg.around(old)), update, b""))


def _written(content: Content, update: Update, packet: bytes) -> bytes:
    image = _opened(content)
    _update_exif(image.exifData(), update)
    _update_iptc(image.iptcData(), update)
    if (comment := _decoded(image.comment() or "")) != update.text(comment):
        image.setComment(update.text(comment))
    image.clearXmpData()
    image.setXmpPacket(packet.decode())
    image.writeXmpFromPacket(bool(packet))
    image.writeMetadata()
    return bytes(image.data())


def _update_exif(exif: Any, update: Update) -> None:
    exiv2 = xmp.library()
    for key in (*_EXIF_TEXTS, *_OTHER_EXIF_TEXTS):
        old = _exif_text(exif, key)
        new = ";".join(filter(update.keeps, old.split(";"))) if key == "Image.XPKeywords" else update.text(old)
        if new != old:  # the XMP holds what is left of it
            exif.erase(exif.findKey(exiv2.ExifKey(f"Exif.{key}")))
    # Each value has its type. A plain one would be given that of the old value, which crashes if that is damaged.
    if update.orientation != 1 or _exif_text(exif, "Image.Orientation"):
        exif["Exif.Image.Orientation"] = exiv2.UShortValue(update.orientation)
    if update.taken_at:
        if not _exif_text(exif, "Photo.ExifVersion"):
            exif["Exif.Photo.ExifVersion"] = "48 50 51 50"  # 2.32
        exif["Exif.Photo.DateTimeOriginal"] = exiv2.AsciiValue(f"{update.taken_at:%Y:%m:%d %H:%M:%S}")


def _update_iptc(iptc: Any, update: Update) -> None:
    """Take out what would contradict the XMP."""
    datum = iptc.begin()
    while datum != iptc.end():
        key, text = datum.key(), _decoded(datum.toString())
        is_old_date = update.taken_at and key.endswith(("DateCreated", "TimeCreated"))
        stays = update.keeps(text) if key.endswith("Keywords") else update.text(text) == text
        if is_old_date or not stays:
            datum = iptc.erase(datum)
        else:
            next(datum)
