"""Decoding a part of a JPEG: as much as there is of a damaged one, or the coarse scans of a progressive one."""

import re

from PIL import ImageFile

LEAST_SHARE = 1 / 10  # of the rows; with fewer there is no picture to speak of
READ_BYTES = 2**20  # the decoder slows down near the end of each block that it is given
COARSE_SCALE = 1 / 4  # at this size a block of 8 x 8 pixels shows little but its first three coefficients
_COEFFICIENTS = frozenset(range(3))
_START_OF_FRAME, _START_OF_SCAN, _END = 0xC2, 0xDA, b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd8\xff]")  # restart markers and stuffed bytes belong to a scan's data


def coarse_part(jpeg: bytes) -> bytes:
    """The file up to the scan that completes its coarse picture; all of it if it is cut short or laid out oddly."""
    lacking: dict[int, frozenset[int]] = {}
    at = 0
    while marker := _MARKER.search(jpeg, at):
        if lacking and not any(lacking.values()):
            return jpeg[: marker.start()] + _END if jpeg.rfind(_END) >= marker.start() else jpeg
        at = marker.end() + int.from_bytes(jpeg[marker.end() : marker.end() + 2])
        kind, body = marker[0][1], jpeg[marker.end() + 2 : at]
        if kind == _START_OF_FRAME:
            lacking = dict.fromkeys(body[6::3], _COEFFICIENTS)
        elif kind == _START_OF_SCAN and len(body) >= 6:
            for component in lacking.keys() & body[1:-3:2]:
                lacking[component] -= set(range(body[-3], body[-2] + 1))
    return jpeg


def load(image: ImageFile.ImageFile) -> bool:
    """Decode as much of a JPEG as there is, and say whether it was damaged. Rows that are missing stay blank.

    Phones write such panoramas. Pillow's own switch for this holds for every format and thread, and tells nothing.
    """
    file, damaged = image.fp, False
    assert file is not None

    def read(length: int) -> bytes:
        nonlocal damaged
        if (data := file.read(length)) or damaged:
            return data
        damaged = True
        return _END

    image.load_read = read  # type: ignore[attr-defined]
    image.decodermaxblock = READ_BYTES
    try:
        image.load()
    except OSError as error:
        if error.errno or image.tile:  # the drive failed, or decoding never began
            raise
        damaged = True
    if damaged and image.crop((0, int(image.height * LEAST_SHARE), image.width, image.height)).getcolors(1):  # blank
        raise OSError("Too little of the picture is left.")
    return damaged
