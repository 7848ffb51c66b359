"""HEIC and AVIF files (ISO/IEC 23008-12), which exiv2 reads but neither turns nor writes.

Their turn is in the `irot` and `imir` properties; EXIF's orientation only repeats it. No library changes their metadata
without compressing the picture again, and most phones' photos are such files.
"""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from io import BytesIO
from mmap import mmap
from typing import BinaryIO, NamedTuple

from webapp.formats.orientation import chain, inverse

DAMAGE = (struct.error, ValueError, LookupError, OverflowError)  # what a file raises that is not as expected
LARGEST_META = 16_000_000
# As EXIF orientations: `irot` counts quarter turns anticlockwise, and `imir` flips top to bottom or left to right.
_STEPS = {b"irot": (1, 8, 3, 6), b"imir": (4, 2)}
_EXIF_ITEM, _XMP_ITEM = b"Exif", b"mime"
_XMP_TYPE = b"application/rdf+xml\0"


class Box(NamedTuple):
    kind: bytes
    start: int
    body: int  # where its header ends
    end: int


@dataclass
class Location:
    method: int  # 0: offsets count from the start of the file; otherwise from within the `meta` box or another item
    extents: list[tuple[int, int]]  # offset and length


def boxes(file: BinaryIO) -> Iterator[Box]:
    start, length = 0, file.seek(0, 2)
    while start + 8 <= length:
        file.seek(start)
        size, kind = struct.unpack(">I4s", file.read(8))
        size = struct.unpack(">Q", file.read(8))[0] if size == 1 else size or length - start
        if size < 8:
            raise ValueError("a box is shorter than its header")
        yield Box(kind, start, file.tell(), start + size)
        start += size


def without_pictures(content: bytearray | mmap) -> bytearray:
    """The header of a CR3 file, which is made of the same boxes. exiv2 refuses one whose pictures are cut off."""
    start = content[:1_000_000]
    with suppress(*DAMAGE):
        _, _, xmp_box, *_ = boxes(BytesIO(start))  # after the file's type and its EXIF
        return bytearray(start[: xmp_box.end] + packed(b"free", bytes(64)))  # exiv2 reads past the end of the XMP
    return bytearray(start)


def _children(data: bytes) -> list[tuple[bytes, bytes]]:
    return [(box.kind, data[box.body : box.end]) for box in boxes(BytesIO(data))]


def packed(kind: bytes, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return struct.pack(">I4s", len(body) + 8, kind) + body


class _Fields:
    """Reads the numbers in a box that begins with a version and flags."""

    def __init__(self, data: bytes) -> None:
        self._data = BytesIO(data)
        self.version, self.flags = self.take(1), self.take(3)

    def take(self, size: int) -> int:
        if len(data := self._data.read(size)) < size:
            raise ValueError("a box is cut short")
        return int.from_bytes(data)


class Meta:
    """What writing metadata has to change. Item ids are 16 bits, as every camera writes them."""

    def __init__(self, file: BinaryIO) -> None:
        self.box = next((box for box in boxes(file) if box.kind == b"meta"), Box(b"", 0, 0, 0))
        if not 0 < self.box.end - self.box.body <= LARGEST_META:
            raise ValueError("there is no usable meta box")
        file.seek(self.box.body + 4)
        self.parts = dict(_children(file.read(self.box.end - self.box.body - 4)))
        self.primary = int.from_bytes(self.parts[b"pitm"][4:])
        infos = _children(self.parts[b"iinf"][8 if self.parts[b"iinf"][0] else 6 :])
        self.infos = {int.from_bytes(info[4 : 8 if info[0] == 3 else 6]): info for _, info in infos}
        self.locations = dict(_locations(self.parts[b"iloc"]))
        self.references = _children(self.parts.get(b"iref", b"")[4:])
        about_properties = _children(self.parts[b"iprp"])
        self.properties = _children(dict(about_properties)[b"ipco"])
        # For each item, the properties that it has: their place in `properties` from 1, and whether they are essential.
        self.associations = dict(
            row for kind, data in about_properties if kind == b"ipma" for row in _associations(data)
        )

    def properties_of(self, item: int) -> list[tuple[bytes, bytes]]:
        return [self.properties[index - 1] for index, _ in self.associations.get(item, []) if index]

    def referring_to_primary(self, *kinds: bytes) -> list[int]:
        if self.parts.get(b"iref", b"\0")[0]:
            raise ValueError("the item ids have 32 bits")
        rows = (struct.unpack(f">{len(data) // 2}H", data) for kind, data in self.references if kind in kinds)
        return [source for source, _, *targets in rows if self.primary in targets]

    def serialised(self) -> bytes:
        """Its length does not depend on the offsets in it."""
        locations = (
            struct.pack(">4H", item, location.method, 0, len(location.extents))
            + b"".join(struct.pack(">II", *extent) for extent in location.extents)
            for item, location in self.locations.items()
        )
        wide = len(self.properties) > 127
        associations = (
            struct.pack(">HB", item, len(rows))
            + b"".join((index | essential << (15 if wide else 7)).to_bytes(1 + wide) for index, essential in rows)
            for item, rows in sorted(self.associations.items())
        )
        parts = self.parts | {
            b"iinf": struct.pack(">IH", 0, len(self.infos)) + b"".join(packed(b"infe", i) for i in self.infos.values()),
            b"iloc": struct.pack(">B3xBxH", 1, 0x44, len(self.locations)) + b"".join(locations),
            b"iref": bytes(4) + b"".join(packed(*reference) for reference in self.references),
            b"iprp": packed(b"ipco", *(packed(*each) for each in self.properties))
            + packed(b"ipma", struct.pack(">II", wide, len(self.associations)), *associations),
        }
        return packed(b"meta", bytes(4), *(packed(*part) for part in parts.items()))


def _locations(data: bytes) -> Iterator[tuple[int, Location]]:
    fields = _Fields(data)
    (offset_size, length_size), (base_size, index_size) = divmod(fields.take(1), 16), divmod(fields.take(1), 16)
    id_size = 4 if fields.version == 2 else 2
    for _ in range(fields.take(id_size)):
        item, method = fields.take(id_size), fields.take(2) & 15 if fields.version else 0
        in_other_file, base, count = fields.take(2), fields.take(base_size), fields.take(2)
        if in_other_file or (fields.version and index_size) or not length_size:
            raise ValueError("an item's data is not simply a stretch of this file")
        yield (
            item,
            Location(method, [(base + fields.take(offset_size), fields.take(length_size)) for _ in range(count)]),
        )


def _associations(data: bytes) -> Iterator[tuple[int, list[tuple[int, bool]]]]:
    fields = _Fields(data)
    size, essential = (2, 0x8000) if fields.flags & 1 else (1, 0x80)
    for _ in range(fields.take(4)):
        item = fields.take(4 if fields.version else 2)
        values = [fields.take(size) for _ in range(fields.take(1))]
        yield item, [(value & ~essential, bool(value & essential)) for value in values]


def orientation(file: BinaryIO) -> int | None:
    """What the decoder does to the main picture, as an EXIF orientation. None if that cannot be read."""
    with suppress(*DAMAGE):
        meta = Meta(file)
        return _orientation(meta, meta.primary)
    return None


def _orientation(meta: Meta, item: int) -> int:
    steps = (_STEPS[kind][data[0] % len(_STEPS[kind])] for kind, data in meta.properties_of(item) if kind in _STEPS)
    return reduce(chain, steps, 1)


def rewritten(content: bytes, wanted: int, packet: bytes, new_exif: Callable[[bytes], bytes]) -> bytes:
    """The file with another orientation, XMP packet and EXIF block."""
    top = {box.kind: box for box in reversed(list(boxes(BytesIO(content))))}
    meta, store = Meta(BytesIO(content)), top[b"mdat"]
    # Sequences and Samsung's trailer hold offsets of their own, which would no longer be true.
    if b"moov" in top or b"sefd" in top or store.start < meta.box.end:
        raise ValueError("its data cannot be moved")
    change = chain(inverse(_orientation(meta, meta.primary)), wanted)
    for item in (meta.primary, *meta.referring_to_primary(b"thmb", b"auxl")) if change != 1 else ():
        _set_orientation(meta, item, chain(_orientation(meta, item), change))
    data = bytearray(content)
    new_items = {_item(meta, _XMP_ITEM): packet}
    old_exif = _take_out(meta, _find(meta, _EXIF_ITEM), data)
    # The item begins with the distance to the byte order mark.
    if block := new_exif(old_exif[4 + int.from_bytes(old_exif[:4]) :]):
        new_items[_item(meta, _EXIF_ITEM)] = b"\0\0\0\6Exif\0\0" + block
    _take_out(meta, _find(meta, _XMP_ITEM), data)

    # The new items go to the front of the first data box, so all that follows moves by a known amount.
    added = b"".join(new_items.values())
    meta.locations |= {item: Location(0, [(0, 0)]) for item in new_items}
    growth = len(meta.serialised()) - (meta.box.end - meta.box.start) + 8 - (store.body - store.start)
    for location in meta.locations.values():
        if location.method == 0:
            location.extents = [(offset + growth + len(added), length) for offset, length in location.extents]
    position = store.body + growth
    for item, value in new_items.items():
        meta.locations[item].extents = [(position, len(value))]
        position += len(value)
    header = struct.pack(">I4s", 8 + len(added) + store.end - store.body, b"mdat")
    between = data[meta.box.end : store.start]
    return b"".join((data[: meta.box.start], meta.serialised(), between, header, added, memoryview(data)[store.body :]))


def _set_orientation(meta: Meta, item: int, wanted: int) -> None:
    rotation = (b"irot", bytes([_STEPS[b"irot"].index(wanted if wanted in _STEPS[b"irot"] else chain(wanted, 2))]))
    steps = [rotation] if wanted in _STEPS[b"irot"] else [rotation, (b"imir", b"\1")]
    meta.properties += [step for step in steps if step not in meta.properties]
    kept = [row for row in meta.associations.get(item, []) if meta.properties[row[0] - 1][0] not in _STEPS]
    meta.associations[item] = kept + [(meta.properties.index(step) + 1, True) for step in steps]


def _find(meta: Meta, kind: bytes) -> int | None:
    """The item of this kind that describes the main picture. A gain map has XMP of its own."""
    describing = (item for item in meta.referring_to_primary(b"cdsc") if meta.infos[item][8:12] == kind)
    return next((item for item in describing if kind != _XMP_ITEM or _XMP_TYPE in meta.infos[item]), None)


def _item(meta: Meta, kind: bytes) -> int:
    """The id of the EXIF or XMP item, which is made if there is none."""
    item = _find(meta, kind)
    if item is None:
        groups = meta.parts.get(b"grpl", b"")  # groups share the items' numbers
        taken = [int.from_bytes(groups[box.body + 4 : box.body + 8]) for box in boxes(BytesIO(groups))]
        item = max(*meta.infos, *taken, 0) + 1
        meta.references.append((b"cdsc", struct.pack(">3H", item, 1, meta.primary)))
    # Version 2, hidden, unprotected, with an empty name.
    meta.infos[item] = struct.pack(">IHH4sx", 0x02000001, item, 0, kind) + (_XMP_TYPE if kind == _XMP_ITEM else b"")
    return item


def _take_out(meta: Meta, item: int | None, data: bytearray) -> bytes:
    """An item's data, which is blanked in the file so that a corrected name does not linger."""
    location = meta.locations.get(item or 0, Location(0, []))
    if location.method:
        raise ValueError("the item lies in the meta box")
    found = b"".join(data[offset : offset + length] for offset, length in location.extents)
    for offset, length in location.extents:
        data[offset : offset + length] = bytes(len(data[offset : offset + length]))
    return found
