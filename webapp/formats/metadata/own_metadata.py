"""What a photo says about itself, as XMP: the starting point of its sidecar and of its copies.

digiKam reads a sidecar in place of the photo's XMP, and drops the EXIF and IPTC captions and keywords that the sidecar
does not repeat. So a sidecar that held only our names would make those vanish.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.dom.minidom import Document

from PIL import ExifTags, ImageFile, IptcImagePlugin

from webapp.formats.labels import BadLabels
from webapp.formats.metadata import xmp, xmp_edit
from webapp.formats.metadata.containers import iptc
from webapp.formats.stills import images

_Tag = ExifTags.Base
_CAMERA_CAPTIONS = re.compile(r"(?i)(\w+ )*(digital (still )?camera|dsc)|default|ascii")
# Each XMP property, its kind of array if any, and where IPTC and then EXIF hold the same thing.
_OLDER_FIELDS = [
    ("dc:description", "rdf:Alt", (2, 120), [_Tag.ImageDescription, _Tag.XPComment]),
    ("dc:title", "rdf:Alt", (2, 5), [_Tag.XPTitle]),
    ("dc:rights", "rdf:Alt", (2, 116), [_Tag.Copyright]),
    ("dc:creator", "rdf:Seq", (2, 80), [_Tag.Artist]),
    ("dc:subject", "rdf:Bag", iptc.KEYWORDS, [_Tag.XPKeywords]),
    ("exif:UserComment", "rdf:Alt", None, [_Tag.UserComment]),
    ("xmp:Rating", None, None, [_Tag.Rating]),
    ("photoshop:SupplementalCategories", "rdf:Bag", (2, 20), []),
    ("photoshop:Urgency", None, (2, 10), []),
    ("photoshop:Category", None, (2, 15), []),
    ("photoshop:Instructions", None, (2, 40), []),
    ("photoshop:AuthorsPosition", None, (2, 85), []),
    ("photoshop:City", None, (2, 90), []),
    ("Iptc4xmpCore:Location", None, (2, 92), []),
    ("photoshop:State", None, (2, 95), []),
    ("Iptc4xmpCore:CountryCode", None, (2, 100), []),
    ("photoshop:Country", None, (2, 101), []),
    ("photoshop:TransmissionReference", None, (2, 103), []),
    ("photoshop:Headline", None, (2, 105), []),
    ("photoshop:Credit", None, (2, 110), []),
    ("photoshop:Source", None, (2, 115), []),
    ("photoshop:CaptionWriter", None, (2, 122), []),
]
# These describe the file's own bytes, such as a depth map or a motion photo's clip, and mean nothing in a sidecar.
_ABOUT_THE_BYTES = (
    "http://ns.google.com/photos/",
    "http://ns.adobe.com/hdr-gain-map/",
    "http://ns.apple.com/HDRGainMap/",
)


def for_sidecar(photo: Path, sidecar: bytes | None) -> Document:
    """The sidecar as it is, or a new one that repeats the photo's metadata. Raises `BadLabels` if it is damaged."""
    existing = xmp.parse(sidecar) if sidecar else None
    if existing and not is_begun_afresh(existing):
        return existing
    document, exif = _read(photo, None)
    for (namespace, _), node in xmp_edit.properties(document).items():
        if namespace.startswith(_ABOUT_THE_BYTES):
            xmp_edit.remove(node)
    # A sidecar's date wins over the file's, so a date in it must be the one that the camera wrote.
    if any(xmp.dates(document)) and (taken := _capture_date(exif)):
        xmp_edit.set_property(document, "exif:DateTimeOriginal", taken)
    return document


def for_copy(content: bytes, sidecar: bytes | None) -> Document:
    """The photo's metadata and its sidecar's in one. The sidecar wins."""
    existing = xmp.parse(sidecar) if sidecar else None
    document, _ = _read(content, None if existing and is_begun_afresh(existing) else existing)
    xmp_edit.remove_property(document, "photoshop:SidecarForExtension")
    return document


def is_begun_afresh(sidecar: Document) -> bool:
    """Release 1.0.0 wrote regions alone. They are all in the library, so such a sidecar is simply made anew."""
    only_regions = set(xmp_edit.properties(sidecar)) <= {xmp.expand("mwg-rs:Regions")}
    return only_regions and xmp.is_from_first_release(sidecar)


def _read(source: Path | bytes, sidecar: Document | None) -> tuple[Document, Mapping[int, Any]]:
    packets, exif, record = _blocks(source)
    document = xmp_edit.new_document()
    taken = {xmp.expand("tiff:Orientation"), xmp.expand("xmpNote:HasExtendedXMP")}  # often stale; EXIF has the turn
    for each in filter(None, (sidecar, *_parsed(packets))):
        for key, node in xmp_edit.properties(each).items():
            if key not in taken:
                taken.add(key)
                xmp_edit.copy_property(node, document)
    for name, array, dataset, tags in _OLDER_FIELDS:
        values = _iptc_texts(record.get(dataset)) or [text for tag in tags for text in _exif_texts(tag, exif.get(tag))]
        if values and xmp.expand(name) not in taken:
            if array == "rdf:Alt":
                xmp_edit.set_translatable(document, name, values[0])
            elif array:
                xmp_edit.set_list(document, name, values, array)
            else:
                xmp_edit.set_property(document, name, values[0])
    return document, exif


def _blocks(source: Path | bytes) -> tuple[list[bytes], Mapping[int, Any], Mapping[Any, Any]]:
    """The XMP packets, the EXIF tags and the IPTC datasets. What is damaged or cannot be read counts as absent."""
    packets: list[bytes] = []
    tags: dict[int, Any] = {}
    record = None
    with suppress(images.UnreadablePhoto), images.opened(source) as image:
        exif = image.getexif()  # of a PNG, this also reads the chunks that follow the picture
        packets = images.xmp_packets(image)
        tags = dict(exif)
        tags |= exif.get_ifd(ExifTags.IFD.Exif)
        record = IptcImagePlugin.getiptcinfo(image) if isinstance(image, ImageFile.ImageFile) else None
    return packets, tags, record or {}


def _parsed(packets: list[bytes]) -> Iterator[Document]:
    for packet in packets:
        with suppress(BadLabels):
            yield xmp.parse(packet.rstrip(b"\0"))


def _iptc_texts(values: bytes | list[bytes] | None) -> list[str]:
    return [
        text for value in (values if isinstance(values, list) else [values]) if (text := iptc.decoded(value or b""))
    ]


def _exif_texts(tag: int, value: object) -> list[str]:
    if isinstance(value, str):  # Pillow reads text as Latin-1, whatever it is
        text = iptc.decoded(value.encode("latin-1", errors="replace"))
    elif isinstance(value, bytes) and tag == _Tag.UserComment:
        text = _user_comment(value)
    elif isinstance(value, bytes):  # Windows' own fields
        text = value.decode("utf-16-le", errors="replace")
    else:
        text = str(value) if isinstance(value, int) else ""
    texts = (part.strip("\0 ") for part in (text.split(";") if tag == _Tag.XPKeywords else [text]))
    return [text for text in texts if text and not _CAMERA_CAPTIONS.fullmatch(text)]


def _user_comment(value: bytes) -> str:
    """The first eight bytes name the encoding. Cameras also keep binary data here, under no name."""
    encoding, text = value[:8].rstrip(b"\0"), value[8:]
    if encoding == b"UNICODE":
        return text.decode("utf-16-be" if text[::2].count(0) > text[1::2].count(0) else "utf-16-le", errors="replace")
    return iptc.decoded(text) if encoding == b"ASCII" else ""


def _capture_date(exif: Mapping[int, Any]) -> str | None:
    """EXIF's date as XMP spells it, with the time zone if the camera gave one."""
    found = re.fullmatch(r"([1-9]\d{3}):(\d\d):(\d\d) (\d\d:\d\d:\d\d)\W*", str(exif.get(_Tag.DateTimeOriginal)))
    zone = re.match(r"[-+]\d\d:\d\d", str(exif.get(_Tag.OffsetTimeOriginal)))
    return found.expand(r"\1-\2-\3T\4") + (zone[0] if zone else "") if found else None
