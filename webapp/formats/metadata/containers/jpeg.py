"""JPEG files: the segments in front of the picture are changed, and all that follows them is kept."""

import hashlib
import re
import struct
from xml.dom.minidom import Attr, Document

from webapp.formats.metadata import xmp_edit
from webapp.formats.metadata.containers import iptc
from webapp.formats.metadata.containers.base import CannotEmbed, Update
from webapp.formats.metadata.containers.tiff import EXIF_PREFIX, updated_exif

_APP0, _APP1, _APP13, _START_OF_SCAN = 0xE0, 0xE1, 0xED, 0xDA
_XMP, _EXTENSION = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_LARGEST_PACKET = 65_400  # a segment holds 65,533 bytes, with its label
_MARKER = re.compile(rb"\xff+([^\xff])")

Segment = tuple[int, bytes]


def rewritten(content: bytes, update: Update) -> bytes:
    old, rest = _segments(content)
    exif = next((data for marker, data in old if marker == _APP1 and data.startswith(EXIF_PREFIX)), b"")
    block = updated_exif(exif.removeprefix(EXIF_PREFIX), update)
    new = [segment for segment in old if segment[0] == _APP0]
    new += [(_APP1, EXIF_PREFIX + block)] if block else []
    new += [(_APP1, data) for data in _xmp_segments(update.xmp)]
    for marker, data in old:
        if marker != _APP0 and not (marker == _APP1 and (data is exif or data.startswith((_XMP, _EXTENSION)))):
            new.append((marker, iptc.updated_resources(data, update) if marker == _APP13 else data))
    head = bytearray(b"\xff\xd8")
    for marker, data in new:
        head += struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data
    _mend_picture_index(head, content[:rest])
    return b"".join((head, memoryview(content)[rest:]))


def _segments(content: bytes) -> tuple[list[Segment], int]:
    """The segments before the first scan, and where that scan begins."""
    segments: list[Segment] = []
    position = 2
    while found := _MARKER.match(content, position):
        if found[1][0] == _START_OF_SCAN:
            return segments, position
        position = found.end() + struct.unpack_from(">H", content, found.end())[0]
        segments.append((found[1][0], content[found.end() + 2 : position]))
    raise CannotEmbed


def _xmp_segments(document: Document) -> list[bytes]:
    """One packet. If that is too large, its largest properties move to an extension, as XMP's part 3 lays down."""
    packet = xmp_edit.serialise(document)
    if len(packet) <= _LARGEST_PACKET:
        return [_XMP + packet]
    standard, extension = xmp_edit.new_document(), xmp_edit.new_document()
    room = _LARGEST_PACKET - 10_000  # for the wrapper and the namespaces
    sizes = {
        node: len((node.value if isinstance(node, Attr) else node.toxml()).encode()) + 100
        for node in xmp_edit.properties(document).values()
    }
    for node in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[node]
        xmp_edit.copy_property(node, standard if room > 0 else extension)
    extended = extension.childNodes[1].toxml().encode()  # without the packet's wrapper
    digest = hashlib.md5(extended, usedforsecurity=False).hexdigest().upper()
    xmp_edit.set_property(standard, "xmpNote:HasExtendedXMP", digest)
    return [_XMP + xmp_edit.serialise(standard)] + [
        _EXTENSION + digest.encode() + struct.pack(">II", len(extended), start) + part
        for start in range(0, len(extended), _LARGEST_PACKET)
        if (part := extended[start : start + _LARGEST_PACKET])
    ]


def _mend_picture_index(head: bytearray, old_head: bytes) -> None:
    """Gain maps and second views follow the main picture. An index lists them by their distance from itself."""
    pattern = re.compile(rb"\xff\xe2..MPF\0", re.DOTALL)
    old, new = pattern.search(old_head), pattern.search(head)
    if not old or not new:
        return
    base, growth = new.end(), len(head) - len(old_head)
    order = "<" if head[base : base + 2] == b"II" else ">"
    directory = base + struct.unpack_from(f"{order}I", head, base + 4)[0]
    for index in range(struct.unpack_from(f"{order}H", head, directory)[0]):
        tag, _, length, start = struct.unpack_from(f"{order}HHII", head, directory + 2 + 12 * index)
        for entry in range(base + start + 4, base + start + length, 16) if tag == 0xB002 else ():
            size, offset = struct.unpack_from(f"{order}II", head, entry)
            if offset:
                struct.pack_into(f"{order}II", head, entry, size, offset + growth - (base - old.end()))
            elif size:  # the main picture
                struct.pack_into(f"{order}I", head, entry, size + growth)
