"""Whether a file still holds a photo that the library knows."""

from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO

from PIL import Image

from webapp.formats.labels import Size
from webapp.formats.orientation import orient_size, turned
from webapp.library.catalog import likeness, previews
from webapp.library.catalog.likeness import Relation
from webapp.library.core.store import Library
from webapp.models import Likeness, Photo

SAME_LENGTH = 0.1  # seconds


@dataclass(frozen=True)
class KnownPicture:
    """What is left of a photo when its file has changed. It can be sent to another process or machine."""

    digest: str
    likeness: bytes
    size: Size  # before `turn`
    turn: int
    thumbnail: bytes  # empty if the cache has lost it
    duration: float | None = None

    @classmethod
    def of(cls, library: Library, photo: Photo) -> "KnownPicture":
        size = orient_size((photo.width, photo.height), turned(1, photo.turn))
        pixels = bytes(Likeness.get_by_id(photo.id).pixels)
        thumbnail = b""
        with suppress(OSError):
            thumbnail = previews.thumbnail_path(library, photo).read_bytes()
        return cls(photo.digest, pixels, size, photo.turn, thumbnail, photo.duration)

    def relation_to(self, thumbnail: Image.Image, size: Size, duration: float | None = None) -> Relation | None:
        """How a picture follows from this one, before `turn`. None if it is another picture.

        A video must have the same length and the very same poster: after a cut, its faces would be at other times.
        """
        if abs((duration or 0) - (self.duration or 0)) > SAME_LENGTH:
            return None
        if orientation := likeness.orientation_between(self.likeness, self.size, likeness.likeness_of(thumbnail), size):
            return Relation(likeness.orientation_matrix(orientation), orientation)
        if self.duration is not None:
            return None
        try:
            with Image.open(BytesIO(self.thumbnail)) as cached:
                old = cached.rotate(90 * self.turn, expand=True)
        except OSError:
            old = likeness.as_image(self.likeness, self.size)
        return likeness.edit_between(old, thumbnail)
