"""Decoded pixels of any depth, palette or colour profile, as 8-bit sRGB."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms

from facecore.arrays import Floats

STRIP_PIXELS = 8_000_000  # larger images are converted a strip at a time, since each step makes a copy


def to_srgb(image: Image.Image, shrink: int = 1) -> Image.Image:
    """The image itself where it is sRGB already and need not shrink. Transparent parts become white."""
    is_plain = image.mode == "RGB" and not image.has_transparency_data and not transform_for(image, "RGB")
    if is_plain:
        return image.reduce(shrink) if shrink > 1 else image
    rows = max(1, STRIP_PIXELS // image.width // shrink) * shrink
    boxes = [(0, top, image.width, min(top + rows, image.height)) for top in range(0, image.height, rows)]
    white = _white_of(image, boxes) if image.mode.startswith(("I", "F")) else None
    if len(boxes) == shrink == 1:
        return _converted(image, white)
    whole = Image.new("RGB", (-(-image.width // shrink), -(-image.height // shrink)))
    for box in boxes:
        whole.paste(_converted(image.crop(box), white).reduce(shrink), (0, box[1] // shrink))
    return whole


def _converted(original: Image.Image, white: float | None) -> Image.Image:
    image = original
    if white:  # Pillow's own conversion clips at 255, which turns a deep grey image white
        image = Image.fromarray((_values(image) * (255 / white)).clip(0, 255).round().astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    if transform := transform_for(original, image.mode):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _values(image: Image.Image) -> Floats:
    return np.nan_to_num(np.array(image, dtype=np.float32), copy=False, posinf=0)


def _white_of(image: Image.Image, strips: list[tuple[int, int, int, int]]) -> float:
    """Scanners and lab cameras store 8, 10 or 12 bits in 16 without saying so, and floats run to 1."""
    brightest = max(float(_values(image.crop(box)).max()) for box in strips)
    whites = (1, 255, 65535) if image.mode == "F" else (255, 1023, 4095, 65535)
    return next((white for white in whites if brightest <= white), brightest)


def transform_for(image: Image.Image, mode: str) -> ImageCms.ImageCmsTransform | None:
    return _transform(profile, mode) if isinstance(profile := image.info.get("icc_profile"), bytes) else None


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for sRGB, and for a profile that is damaged or made for other pixels."""
    try:
        source = ImageCms.ImageCmsProfile(BytesIO(profile))
        if "srgb" in (name := (source.profile.profile_description or "").lower()) and "linear" not in name:
            return None
        # Without its one-pixel cache, a transform can be shared between threads.
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
