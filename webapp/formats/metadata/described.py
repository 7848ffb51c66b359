"""What is said about a photo or a video: by the file itself, by its sidecar, by Takeout and Picasa, and by its path."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from webapp.errors import cause_of
from webapp.formats.filenames import first_file_in, fold, sidecar_names
from webapp.formats.labels import BadLabels, FaceLabel
from webapp.formats.metadata import dates, picasa, takeout, xmp, xmp_people
from webapp.formats.metadata.dates import CaptureDate
from webapp.formats.metadata.embedded import BOILERPLATE, Embedded
from webapp.formats.metadata.xmp import Xmp

LONGEST_CAPTION = 10_000  # characters; the names of a school's thousand pupils would not be much more
DATE_KEYS = ("exif.DateTimeOriginal", "photoshop.DateCreated", "xmp.CreateDate")  # the most trusted first
OUR_DATE = "facealbum.Date"  # says that we wrote the date, and holds what XMP cannot: "1950s", or UNDATED
OUR_ORIENTATION = "facealbum.Orientation"  # says that we wrote the orientation
UNDATED = "undated"
CAPTION_KEYS = ("dc.description", "exif.UserComment", "dc.title", "photoshop.Headline")


class Sidecar(NamedTuple):
    path: Path | None = None
    xmp: Xmp = {}
    is_from_first_release: bool = False  # Face Album 1.0.0 made it, and no other program has written it since
    problem: str = ""  # why it could not be read, which must not cost the photo


def date_from_outside(path: Path, folders: Sequence[str]) -> CaptureDate | None:
    """The date in a file's Takeout record, its name or the names of `folders`, which lead to it from the outside in."""
    by_folder = dates.first_possible(dates.from_folder_names(folders), path)
    by_file = dates.first_possible([takeout.record_of(path).date, dates.from_file_name(path.name)], path)
    return by_folder if not by_file or (by_folder and dates.narrows(by_folder, by_file)) else by_file


def tidy(caption: str) -> str:
    """With one kind of line end, and no other control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\ud800-\udfff]", "", re.sub(r"\r\n?", "\n", caption)).strip()


class Described:
    """What opened photos and videos share. Metadata is read when it is first asked for, which only workers do."""

    pages, page, page_offset = 1, 0, 0
    duration: float | None = None
    path: Path | None  # None for a picture that came as bytes

    @cached_property
    def embedded(self) -> Embedded:
        raise NotImplementedError

    @cached_property
    def sidecar(self) -> Sidecar:
        """Other programs see only the first page of a file, so that is what their sidecars are about."""
        if not self.path or self.page or not (path := first_file_in(self.path.parent, sidecar_names(self.path.name))):
            return Sidecar()
        try:
            with path.open("rb") as file:
                content = file.read(xmp.MAX_BYTES + 1)
            packet = xmp.parse(content) if content else {}
        except (BadLabels, OSError) as error:
            return Sidecar(path, problem=cause_of(error))
        # Lightroom says when IMG.xmp is about IMG.CR2, say, and not about the IMG.jpg beside it.
        if xmp.text(packet, "photoshop.SidecarForExtension").lower() not in ("", self.path.suffix[1:].lower()):
            return Sidecar()
        return Sidecar(path, packet, b'xmptk="Face Album"' in content)

    @cached_property
    def _takeout(self) -> takeout.Record:
        return takeout.record_of(self.path) if self.path else takeout.Record()

    @property
    def withheld(self) -> bool:
        """Whether its owner had put it in Google Photos' bin or locked folder."""
        return self._takeout.withheld

    def labels(self) -> list[FaceLabel]:
        """The faces that other programs marked. Of a video none, since regions do not say which frame they are in."""
        return []

    def tagged_names(self) -> list[str]:
        """The people who are said to be in it, with no word on which face is theirs."""
        names = xmp_people.tagged_names(self.sidecar.xmp) or xmp_people.tagged_names(self.embedded.xmp)
        return xmp_people.distinct([*names, *self._takeout.people])

    def caption(self) -> str:
        """A description if there is one, and otherwise a comment or a title."""
        own_name = fold(self.path.stem) if self.path else ""
        texts = map(tidy, self._captions())
        found = next((text for text in texts if not BOILERPLATE.fullmatch(text[:500]) and fold(text) != own_name), "")
        return found[:LONGEST_CAPTION]

    def _captions(self) -> Iterator[str]:
        yield xmp.text(self.sidecar.xmp, CAPTION_KEYS[0])
        yield self._takeout.description
        yield xmp.text(self.embedded.xmp, CAPTION_KEYS[0])
        with suppress(BadLabels, OSError):
            yield picasa.caption_of(self.path) if self.path and not self.page else ""
        yield from (
            xmp.text(packet, key) for key in CAPTION_KEYS[1:] for packet in (self.sidecar.xmp, self.embedded.xmp)
        )

    def capture_date(self, folders: Sequence[str] = ()) -> CaptureDate | None:
        """When it was taken, by its metadata or else by what lies around it; see `date_from_outside`."""
        if stated := self._date_in(self.sidecar.xmp):
            return stated
        if UNDATED in (xmp.text(self.sidecar.xmp, OUR_DATE), xmp.text(self.embedded.xmp, OUR_DATE)):
            return self._date_in(self.embedded.xmp) if OUR_DATE not in self.sidecar.xmp else None
        if own := self.own_date():
            return own
        outside = date_from_outside(self.path, folders) if self.path else None
        # Of a scanned print or a digitised tape, an earlier date from elsewhere is better than when it was saved.
        saved = dates.first_possible([dates.from_metadata(self.embedded.saved)], self.path)
        return outside if not saved or (outside and dates.is_before(outside, saved)) else saved

    def own_date(self) -> CaptureDate | None:
        """The capture date in the file itself."""
        exif = dates.first_possible(map(dates.from_metadata, (self.embedded.taken, self.embedded.digitised)), self.path)
        if exif and exif.start.time() != time.min:
            return exif
        in_xmp = self._date_in(self.embedded.xmp)  # EXIF must spell a year or a day as its first second; XMP need not
        return in_xmp if in_xmp and (not exif or exif.start == in_xmp.start) else exif

    def _date_in(self, packet: Xmp) -> CaptureDate | None:
        stated = dates.first_possible((dates.from_metadata(xmp.text(packet, key)) for key in DATE_KEYS), self.path)
        rough = dates.from_rough_words(xmp.text(packet, OUR_DATE), dates.Source.METADATA)
        return rough if rough and stated and rough.start == stated.start else stated  # or another program changed it
