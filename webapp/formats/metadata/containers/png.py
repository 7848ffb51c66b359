"""PNG files. The new metadata goes in front of the picture, where browsers look for it."""

import struct
import zlib
from collections.abc import Iterator

from webapp.formats.metadata import xmp_edit
from webapp.formats.metadata.containers.base import Update
from webapp.formats.metadata.containers.tiff import EXIF_PREFIX, updated_exif

_XMP = b"XML:com.adobe.xmp\0"


def rewritten(content: bytes, update: Update) -> bytes:
    header, *others = _chunks(content)
    exif = next((chunk[8:-4] for chunk in others if chunk[4:8] == b"eXIf"), b"")
    block = updated_exif(exif.removeprefix(EXIF_PREFIX), update)
    added = [_chunk(b"eXIf", block)] if block else []
    added.append(_chunk(b"iTXt", _XMP + bytes(4) + xmp_edit.serialise(update.xmp)))
    kept = [chunk for chunk in others if chunk[4:8] != b"eXIf" and not chunk.startswith(_XMP, 8)]
    return b"".join([content[:8], header, *added, *kept])


def _chunks(content: bytes) -> Iterator[bytes]:
    position = 8
    while position < len(content):
        length, kind = struct.unpack_from(">I4s", content, position)
        end = len(content) if kind == b"IEND" else position + 12 + length
        yield content[position:end]
        position = end


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
