"""The older IPTC record, which a JPEG holds among its Photoshop resources."""

import hashlib
import struct
from collections.abc import Iterator

from webapp.formats.filenames import fold
from webapp.formats.metadata.containers.base import Update

KEYWORDS, DATE_CREATED, TIME_CREATED = (2, 25), (2, 55), (2, 60)
_LABEL = b"Photoshop 3.0\0"
_RECORD, _DIGEST = 0x0404, 0x0425


def decoded(value: bytes) -> str:
    """The record is UTF-8 when today's programs wrote it, and Windows' Latin when older ones did."""
    try:
        return value.decode().strip("\0 ")
    except UnicodeDecodeError:
        return value.decode("cp1252", errors="replace").strip("\0 ")


def updated_resources(segment: bytes, update: Update) -> bytes:
    """Take out the corrected names and the corrected date, which would contradict the XMP."""
    if not segment.startswith(_LABEL) or not (update.dropped or update.taken_at):
        return segment
    resources = list(_resources(segment))
    record = b"".join(_kept_datasets(b"".join(data for kind, _, data in resources if kind == _RECORD), update))
    # Programs compare the digest with the record, to see whether it was edited behind the XMP's back.
    changed = {_RECORD: record, _DIGEST: hashlib.md5(record, usedforsecurity=False).digest()}
    rewritten = ((head, changed.get(kind, data)) for kind, head, data in resources)
    return _LABEL + b"".join(
        head + struct.pack(">I", len(data)) + data + bytes(len(data) % 2) for head, data in rewritten
    )


def _resources(segment: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each resource's kind, its header up to the length, and its data."""
    position = len(_LABEL)
    while position + 12 <= len(segment):
        kind, name_length = struct.unpack_from(">HB", segment, position + 4)
        start = position + 6 + (name_length + 2) // 2 * 2
        length = struct.unpack_from(">I", segment, start)[0]
        if start + 4 + length > len(segment):
            raise ValueError("the resource goes on in another segment")
        yield kind, segment[position:start], segment[start + 4 : start + 4 + length]
        position = start + 4 + length + length % 2


def _kept_datasets(record: bytes, update: Update) -> Iterator[bytes]:
    dropped = set(map(fold, update.dropped))
    position = 0
    while record[position : position + 1] == b"\x1c":
        *tag, length = struct.unpack_from(">BBH", record, position + 1)
        if length > 0x7FFF:  # binary data, such as a preview, which comes after all text
            break
        dataset = record[position : position + 5 + length]
        position += len(dataset)
        is_old_name = tuple(tag) == KEYWORDS and fold(decoded(dataset[5:])) in dropped
        if not is_old_name and not (update.taken_at and tuple(tag) in (DATE_CREATED, TIME_CREATED)):
            yield dataset
    yield record[position:]
