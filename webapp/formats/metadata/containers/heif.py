"""HEIC and AVIF files. Their turn is in the `irot` and `imir` properties; EXIF's orientation only repeats it."""

import struct
from contextlib import suppress
from functools import reduce
from io import BytesIO
from typing import BinaryIO

from webapp.formats.metadata import xmp_edit
from webapp.formats.metadata.containers.base import CannotEmbed, Update
from webapp.formats.metadata.containers.heif_boxes import Location, Meta, boxes
from webapp.formats.metadata.containers.tiff import EXIF_PREFIX, updated_exif
from webapp.formats.orientation import chain, inverse

# As EXIF orientations: `irot` counts quarter turns anticlockwise, and `imir` flips top to bottom or left to right.
_STEPS = {b"irot": (1, 8, 3, 6), b"imir": (4, 2)}
_EXIF_ITEM, _XMP_ITEM = b"Exif", b"mime"
_XMP_TYPE = b"application/rdf+xml\0"


def orientation(file: BinaryIO) -> int | None:
    """What the decoder does to the main picture, as an EXIF orientation. None if that cannot be read."""
    with suppress(struct.error, ValueError, LookupError):
        meta = Meta(file)
        return _orientation(meta, meta.primary)
    return None


def _orientation(meta: Meta, item: int) -> int:
    steps = (_STEPS[kind][data[0] % len(_STEPS[kind])] for kind, data in meta.properties_of(item) if kind in _STEPS)
    return reduce(chain, steps, 1)


def rewritten(content: bytes, update: Update) -> bytes:
    top = {box.kind: box for box in reversed(list(boxes(BytesIO(content))))}
    meta, store = Meta(BytesIO(content)), top[b"mdat"]
    # Sequences and Samsung's trailer hold offsets of their own, which would no longer be true.
    if b"moov" in top or b"sefd" in top or store.start < meta.box.end:
        raise CannotEmbed
    change = chain(inverse(_orientation(meta, meta.primary)), update.orientation)
    for item in (meta.primary, *meta.referring_to_primary(b"thmb", b"auxl")) if change != 1 else ():
        _set_orientation(meta, item, chain(_orientation(meta, item), change))
    data = bytearray(content)
    new_items = {_item(meta, _XMP_ITEM): xmp_edit.serialise(update.xmp)}
    old_exif = _take_out(meta, _find(meta, _EXIF_ITEM), data)
    # The item begins with the distance to the byte order mark.
    if block := updated_exif(old_exif[4 + int.from_bytes(old_exif[:4]) :], update):
        new_items[_item(meta, _EXIF_ITEM)] = struct.pack(">I", len(EXIF_PREFIX)) + EXIF_PREFIX + block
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
        raise CannotEmbed
    found = b"".join(data[offset : offset + length] for offset, length in location.extents)
    for offset, length in location.extents:
        data[offset : offset + length] = bytes(len(data[offset : offset + length]))
    return found
