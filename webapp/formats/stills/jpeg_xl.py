"""JPEG XL. Pillow's plugin decodes a file before it tells its size, so only its decoder is used."""

from io import BytesIO
from typing import NamedTuple

from PIL import Image

from webapp.formats.labels import Size
from webapp.formats.metadata.heif import boxes

_CODESTREAM, _CONTAINER = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
SIGNATURES = (_CODESTREAM, _CONTAINER)
_ASPECT_RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))


class Header(NamedTuple):
    size: Size  # as stored
    orientation: int  # the format says that this counts, and EXIF's does not


def header(content: bytes) -> Header:
    """The first fields of the codestream (ISO/IEC 18181-1: SizeHeader, then ImageMetadata)."""
    stream = content
    if content.startswith(_CONTAINER):  # which holds it whole, or in parts that each begin with their number
        parts = [box for box in boxes(BytesIO(content)) if box.kind in (b"jxlc", b"jxlp")]
        stream = b"".join(content[box.body + 4 * (box.kind == b"jxlp") : min(box.end, box.body + 20)] for box in parts)
    bits = int.from_bytes(stream[2:16], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    small = take(1)
    height, ratio = side(), take(3)
    width = height * _ASPECT_RATIOS[ratio - 1][0] // _ASPECT_RATIOS[ratio - 1][1] if ratio else side()
    has_orientation = not take(1) and take(1)
    return Header((width, height), take(3) + 1 if has_orientation else 1)


def decode(content: bytes) -> Image.Image:
    """A JPEG that was packed without loss comes back as that JPEG."""
    from pillow_jxl import Decoder

    is_jpeg, info, pixels, profile, _ = Decoder(num_threads=0)(content)
    if is_jpeg:
        image: Image.Image = Image.open(BytesIO(pixels), formats=["JPEG"])
        image.format = "JXL"
        return image
    image = Image.frombytes(info.mode.replace("F;16", "F"), (info.width, info.height), pixels)
    image.format = "JXL"
    image.info = {"icc_profile": profile or None, "original_orientation": header(content).orientation}  # as applied
    return image
