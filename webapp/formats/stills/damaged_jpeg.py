"""JPEGs that are cut off or broken near their end. Phones write such panoramas, and viewers show what is there."""

from PIL import Image, ImageFile

LEAST_SHARE = 1 / 10  # of the rows; with fewer there is no picture to speak of
_END = b"\xff\xd9"


def load(image: ImageFile.ImageFile) -> bool:
    """Decode as much of a JPEG as there is, and say whether it was damaged. Rows that are missing stay blank.

    Pillow's own switch for this holds for every format and thread, and does not tell whether it was needed.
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
    try:
        image.load()
    except OSError as error:
        if error.errno or image.tile:  # the drive failed, or decoding never began
            raise
        damaged = True
    if damaged and _is_blank(image.crop((0, int(image.height * LEAST_SHARE), image.width, image.height))):
        raise OSError("Too little of the picture is left.")
    return damaged


def _is_blank(image: Image.Image) -> bool:
    return image.getcolors(1) is not None
