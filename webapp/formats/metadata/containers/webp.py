"""WebP files. Metadata needs the extended layout, whose first chunk says what the file holds."""

import struct

from webapp.formats.metadata import xmp_edit
from webapp.formats.metadata.containers.base import Update
from webapp.formats.metadata.containers.tiff import EXIF_PREFIX, updated_exif

_HAS_ALPHA, _HAS_EXIF, _HAS_XMP = 0x10, 0x08, 0x04


def rewritten(content: bytes, update: Update) -> bytes:
    chunks = _chunks(content)
    header = bytearray(chunks.pop(0)[1] if chunks[0][0] == b"VP8X" else _header_for(*chunks[0]))
    block = updated_exif(dict(chunks).get(b"EXIF", b"").removeprefix(EXIF_PREFIX), update)
    header[0] |= _HAS_XMP | (_HAS_EXIF if block else 0)
    chunks = [(b"VP8X", bytes(header)), *(chunk for chunk in chunks if chunk[0] not in (b"EXIF", b"XMP "))]
    chunks += [(b"EXIF", block)] if block else []
    chunks.append((b"XMP ", xmp_edit.serialise(update.xmp)))
    body = b"".join(struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2) for kind, data in chunks)
    return struct.pack("<4sI4s", b"RIFF", len(body) + 4, b"WEBP") + body


def _chunks(content: bytes) -> list[tuple[bytes, bytes]]:
    chunks, position = [], 12
    while position < 8 + struct.unpack_from("<I", content, 4)[0]:
        kind, length = struct.unpack_from("<4sI", content, position)
        chunks.append((kind, content[position + 8 : position + 8 + length]))
        position += 8 + length + length % 2
    return chunks


def _header_for(kind: bytes, picture: bytes) -> bytes:
    """The flags and the size less one, read from the lossless or lossy picture of a file in the simple layout."""
    if kind == b"VP8L":
        bits = struct.unpack_from("<I", picture, 1)[0]
        flags, size = _HAS_ALPHA * (bits >> 28 & 1), [bits & 0x3FFF, bits >> 14 & 0x3FFF]
    else:
        flags, size = 0, [(side & 0x3FFF) - 1 for side in struct.unpack_from("<HH", picture, 6)]
    return struct.pack("<I", flags) + b"".join(side.to_bytes(3, "little") for side in size)
