"""What the containers share."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from xml.dom.minidom import Document


class CannotEmbed(Exception):
    """The file is of a kind, or in a state, in which its metadata cannot be changed safely."""


@dataclass(frozen=True)
class Update:
    """What to write into a copy of a photo."""

    xmp: Document  # takes the place of the file's own
    orientation: int  # 1-8, from the stored picture to the upright one
    taken_at: datetime | None = None  # None leaves the file's date as it is
    dropped: Collection[str] = ()  # names to take out of the keywords that lie outside the XMP
