"""The two parts of a JPEG that exiv2 does not know: extended XMP, and the index of further pictures (MPF)."""

import hashlib
import re
import struct
from collections.abc import Iterator
from mmap import mmap

from webapp.formats.metadata import xmp
from webapp.formats.metadata.xmp import Xmp

_EXIF, _EXTENSION, _INDEX = b"Exif\0\0", b"http://ns.adobe.com/xmp/extension/\0", b"MPF\0"
_LARGEST_PACKET = 65_400  # a segment holds 65,533 bytes, with its label
_SEGMENT = re.compile(rb"\xff+[^\xff\xda\xd9]")  # up to the picture

Bytes = bytes | bytearray | mmap


def _segments(content: Bytes, label: bytes) -> Iterator[slice]:
    """Where the data of each segment with this label lies, after the label."""
    position = 2
    while content[:2] == b"\xff\xd8" and (found := _SEGMENT.match(content, position)):
        position, start = found.end() + int.from_bytes(content[found.end() : found.end() + 2]), found.end() + 2
        if content[start : start + len(label)] == label:
            yield slice(start + len(label), position)


def _segment(data: bytes) -> bytes:
    return struct.pack(">2sH", b"\xff\xe1", len(data) + 2) + data


def around(exif: bytes) -> bytes:
    """A JPEG that holds nothing but this EXIF block."""
    return b"\xff\xd8" + (_segment(_EXIF + exif) if exif else b"") + b"\xff\xda\0\2\xff\xd9"


def exif_in(content: bytes) -> bytes:
    return content[next(_segments(content, _EXIF), slice(0))]


def extension(content: Bytes) -> bytes:
    """The XMP that did not fit in one segment."""
    # Each part starts with a 32-byte id, the full length and its offset, so sorting puts them in order.
    return b"".join(part[40:] for part in sorted(bytes(content[place]) for place in _segments(content, _EXTENSION)))


def split(packet: Xmp) -> tuple[bytes, list[bytes]]:
    """A packet that fits in a segment, and segments for its largest properties if it did not (XMP, part 3)."""
    kept = sorted(xmp.properties(packet).values(), key=lambda parts: len(str(parts)))
    standard, moved, extended, digest = xmp.serialise(packet), Xmp(), b"", ""
    while len(standard) > _LARGEST_PACKET:
        moved |= kept.pop()
        extended = re.sub(rb"\s*<\?xpacket .*?\?>\s*", b"", xmp.serialise(moved))
        digest = hashlib.md5(extended, usedforsecurity=False).hexdigest().upper()
        standard = xmp.serialise(xmp.combined(*kept, {"xmpNote.HasExtendedXMP": digest}))
    return standard, [
        _EXTENSION + digest.encode() + struct.pack(">II", len(extended), start) + extended[start:][:_LARGEST_PACKET]
        for start in range(0, len(extended), _LARGEST_PACKET)
    ]


def finished(written: bytes, extended: list[bytes], original: Bytes) -> bytes:
    """What exiv2 has `written`, with the new extension in place of the old one, and an index that is true again."""
    content = bytearray(written)
    for place in reversed(list(_segments(written, _EXTENSION))):
        del content[place.start - len(_EXTENSION) - 4 : place.stop]
    after_packet = next(_segments(content, b"http://ns.adobe.com/xap/1.0/\0"), slice(2)).stop
    content[after_packet:after_packet] = b"".join(map(_segment, extended))
    for old, new in zip(_segments(original, _INDEX), list(_segments(content, _INDEX)), strict=True):
        _mend_index(content, new.start, len(content) - len(original), new.start - old.start)
    return bytes(content)


def _mend_index(content: bytearray, base: int, growth: int, moved: int) -> None:
    """Gain maps and second views follow the main picture. The index lists them by their distance from itself."""
    order = "<" if content[base : base + 2] == b"II" else ">"
    directory = base + struct.unpack_from(f"{order}I", content, base + 4)[0]
    for index in range(struct.unpack_from(f"{order}H", content, directory)[0]):
        tag, _, length, start = struct.unpack_from(f"{order}HHII", content, directory + 2 + 12 * index)
        for entry in range(base + start + 4, base + start + length, 16) if tag == 0xB002 else ():
            size, offset = struct.unpack_from(f"{order}II", content, entry)
            if offset:
                struct.pack_into(f"{order}II", content, entry, size, offset + growth - moved)
            elif size:  # the main picture
                struct.pack_into(f"{order}I", content, entry, size + growth)
