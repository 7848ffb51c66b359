"""TIFF files, and EXIF blocks, which have the same structure.

Nothing is ever moved, because maker notes and strips are found by offsets that cannot all be known. A value that grows
and a directory that changes are appended, and only the pointer to them is changed.
"""

import struct

from webapp.formats.metadata import xmp_edit
from webapp.formats.metadata.containers.base import CannotEmbed, Update

EXIF_PREFIX = b"Exif\0\0"
_ORIENTATION, _XMP, _EXIF_DIRECTORY, _DATE_TAKEN, _EXIF_VERSION = 274, 700, 34665, 36867, 36864
_BYTE, _ASCII, _SHORT, _LONG, _UNDEFINED = 1, 2, 3, 4, 7
_EMPTY = b"MM\0*\0\0\0\x08" + bytes(6)


def rewritten(content: bytes, update: Update) -> bytes:
    return _updated(content, update, xmp_edit.serialise(update.xmp))


def updated_exif(block: bytes | None, update: Update) -> bytes | None:
    """An EXIF block, from its byte order mark on, with the orientation and the date. None if none is needed."""
    if not block and update.orientation == 1 and not update.taken_at:
        return None
    return _updated(block or _EMPTY, update, None)


def _updated(content: bytes, update: Update, packet: bytes | None) -> bytes:
    if content[:4] not in (b"II*\0", b"MM\0*"):  # BigTIFF, or damage
        raise CannotEmbed
    data, order = bytearray(content), "<" if content.startswith(b"II") else ">"
    main = _Directory(data, order, struct.unpack_from(f"{order}I", data, 4)[0])
    if update.orientation != 1 or _ORIENTATION in main.entries:
        main.put(_ORIENTATION, _SHORT, struct.pack(f"{order}H", update.orientation))
    if packet:
        main.put(_XMP, _BYTE, packet)
    if update.taken_at:
        exif = _Directory(data, order, main.pointer(_EXIF_DIRECTORY))
        if _EXIF_VERSION not in exif.entries:
            exif.put(_EXIF_VERSION, _UNDEFINED, b"0232")
        exif.put(_DATE_TAKEN, _ASCII, f"{update.taken_at:%Y:%m:%d %H:%M:%S}\0".encode())
        main.put(_EXIF_DIRECTORY, _LONG, struct.pack(f"{order}I", exif.save()))
    struct.pack_into(f"{order}I", data, 4, main.save())
    return bytes(data)


class _Directory:
    """An image file directory: each tag with its type, its count, and its value or the offset of that."""

    def __init__(self, data: bytearray, order: str, offset: int) -> None:
        self._data, self._order, self._offset = data, order, offset
        self._entry = struct.Struct(f"{order}HHI4s")
        self._room = struct.unpack_from(f"{order}H", data, offset)[0] if offset else 0
        rows = (self._entry.unpack_from(data, offset + 2 + 12 * index) for index in range(self._room))
        self.entries = {tag: (kind, count, value) for tag, kind, count, value in rows}
        end = offset + 2 + 12 * self._room
        self._next = bytes(data[end : end + 4] if offset else b"").ljust(4, b"\0")

    def pointer(self, tag: int) -> int:
        return int(struct.unpack(f"{self._order}I", self.entries[tag][2])[0]) if tag in self.entries else 0

    def put(self, tag: int, kind: int, value: bytes) -> None:
        count = len(value) // {_SHORT: 2, _LONG: 4}.get(kind, 1)
        if len(value) > 4:
            old_kind, old_length, _ = self.entries.get(tag, (0, 0, b""))
            start = self.pointer(tag)
            if old_kind in (_BYTE, _ASCII, _UNDEFINED) and old_length > 4 and start + old_length <= len(self._data):
                self._data[start : start + old_length] = bytes(old_length)  # a corrected name must not linger
            else:
                old_length = 0
            value = struct.pack(f"{self._order}I", self._place(value, start if old_length >= len(value) else 0))
        self.entries[tag] = kind, count, value

    def save(self) -> int:
        """Write the directory, and return its offset."""
        rows = b"".join(self._entry.pack(tag, *self.entries[tag]) for tag in sorted(self.entries))
        table = struct.pack(f"{self._order}H", len(self.entries)) + rows + self._next
        return self._place(table, self._offset if len(self.entries) <= self._room else 0)

    def _place(self, value: bytes, offset: int) -> int:
        if not offset:
            self._data += bytes(len(self._data) % 2)  # offsets are even
            offset = len(self._data)
        self._data[offset : offset + len(value)] = value
        return offset
