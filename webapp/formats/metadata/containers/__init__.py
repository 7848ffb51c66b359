"""Changing the metadata in a copy of a photo file. The compressed picture is carried over byte for byte."""

import struct

from webapp.formats.metadata.containers import heif, jpeg, png, tiff, webp
from webapp.formats.metadata.containers.base import CannotEmbed, Update

__all__ = ["CannotEmbed", "Update", "rewritten"]


def rewritten(content: bytes, image_format: str, update: Update) -> bytes:
    """The file with the update applied. `image_format` is Pillow's name for it. Raises `CannotEmbed`."""
    modules = {"JPEG": jpeg, "MPO": jpeg, "PNG": png, "WEBP": webp, "TIFF": tiff, "HEIF": heif, "AVIF": heif}
    if image_format not in modules:
        raise CannotEmbed
    try:
        result: bytes = modules[image_format].rewritten(content, update)
    except (struct.error, ValueError, LookupError, OverflowError) as error:  # the structure is damaged
        raise CannotEmbed from error
    return result
