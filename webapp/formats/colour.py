"""Decoded pixels of any depth, palette or colour profile, as 8-bit sRGB."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms


def to_srgb(image: Image.Image) -> Image.Image:
    """The image itself where it is sRGB already. Transparent parts become white."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _to_eight_bits(image)
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGB")
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        return transform.apply(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a deep grey image white."""
    values = np.nan_to_num(np.array(image, dtype=np.float32), copy=False, posinf=0)
    # Scanners and lab cameras store 8, 10 or 12 bits in 16 without saying so; floats run to 1.
    brightest = float(values.max())
    whites = (1, 255, 65535) if image.mode == "F" else (255, 1023, 4095, 65535)
    values *= 255 / next((white for white in whites if brightest <= white), brightest)
    return Image.fromarray(values.clip(0, 255, out=values).round(out=values).astype(np.uint8))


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
