"""The `meta` box of a HEIC or AVIF file (ISO/IEC 23008-12): its items, where their data lies, and their properties."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO, NamedTuple

LARGEST_META = 16_000_000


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
