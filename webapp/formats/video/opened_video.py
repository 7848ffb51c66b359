"""A video as the library first meets it: one picture that stands for it, its length, and what is said about it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

from PIL import Image

from webapp.formats.filenames import Kind, kind_of, shares_its_stem
from webapp.formats.labels import BadLabels
from webapp.formats.metadata import dates, xmp
from webapp.formats.metadata.described import Described, Sidecar
from webapp.formats.metadata.embedded import BOILERPLATE, Embedded
from webapp.formats.stills.images import OpenedPhoto, open_photo

_TEXT_TAGS = ("description", "comment", "title", "keywords", "artist", "author", "synopsis", "album", "copyright")
_CAMCORDER_MARK = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_YEAR_AND_MONTH, _DAY_AND_TIME = 0x18, 0x19
_TAGS_OF_PHONES = ("com.android.", "com.apple.quicktime.", "com.samsung.")
# Who wrote the file, by its brands and the name of its picture track's handler.
_WRITERS_OF_UTC = re.compile(r"Core Media|produced by Google|XAVC|MSNV|mp4.*CAEP")  # the last three: Sony and Canon
_CAMERAS = re.compile(r"XAVC|MSNV|CAEP|niko|pana|3gp|GoPro|DJI|Ambarella|VideoHandle\b")


class OpenedVideo(Described):
    """What `OpenedPhoto` is for a photo. `picture` is the frame at `moment`, or else the poster."""

    path: Path
    duration: float
    # To whatever writes metadata, it is a still that is never turned and in which no face has a place.
    format, comments, is_turned_here = "VIDEO", (), False
    exif_orientation = file_orientation = sidecar_orientation = 1

    def __init__(self, path: Path, moment: float | None = None) -> None:
        from webapp.formats.video.videos import open_video

        self.path = path
        with open_video(path) as video:
            self.duration = video.duration()
            self.picture = (video.poster(self.duration) if moment is None else video.frame_at(moment)).picture
            self.orientation, self.damaged, self.stored_size = video.orientation, video.damaged, video.size
            self._tags = {
                name.lower(): text for name, text in (video.stream.metadata | video.container.metadata).items()
            }
            self._taken, self._saved = stated_dates(video.container.format.name, self._tags, video.stream_start)
        self.live_photo_id = self._tags.get("com.apple.quicktime.content.identifier")  # the still has it too

    @cached_property
    def sidecar(self) -> Sidecar:
        """Beside a photo of the same stem, `IMG.xmp` is that photo's."""
        found = super().sidecar
        return Sidecar() if found.path and found.path.stem == self.path.stem and shares_its_stem(self.path) else found

    @cached_property
    def embedded(self) -> Embedded:
        # Apple spells its tags like com.apple.quicktime.description.
        texts = [text for kind in _TEXT_TAGS for name, text in self._tags.items() if name.endswith(kind)]
        captions = (text for kind in _TEXT_TAGS[:3] for name, text in self._tags.items() if name.endswith(kind))
        caption = next((text for text in captions if not BOILERPLATE.fullmatch(text[:500])), None)
        packet: xmp.Xmp = {"dc.description": {"x-default": caption}} if caption else {}
        with suppress(BadLabels):
            packet = xmp.combined(xmp.parse(self._tags["xmp"].encode()), packet) if "xmp" in self._tags else packet
        return Embedded(packet, taken=self._taken, saved=self._saved, texts=texts)


Opened = OpenedPhoto | OpenedVideo


def open_media(
    path: Path, turn: int = 0, orientation: int | None = None, page: int = 0, moment: float | None = None
) -> Opened:
    return OpenedVideo(path, moment) if kind_of(path.name) is Kind.VIDEO else open_photo(path, turn, orientation, page)


def stated_dates(container: str, tags: Mapping[str, str], stream_start: bytes) -> tuple[str, str]:
    """When a camera took it, and when some program saved it, which may have been digitising a tape. Both are local.

    `tags` have their names in lower case, and `stream_start` is how the first frame begins.
    """
    writer = " ".join(tags.get(name, "") for name in ("major_brand", "compatible_brands", "handler_name"))
    is_phone = any(name.startswith(_TAGS_OF_PHONES) for name in tags)
    date, created = tags.get("date", ""), tags.get("creation_time", "")
    # The formats ask for UTC. Phones obey, whereas many cameras know no time zone and write their clock's time.
    if is_phone or "matroska" in container or _WRITERS_OF_UTC.search(writer):
        created = _local(created, tags.get("com.samsung.android.utc_offset"))
    is_camera = is_phone or container == "avi" or "make" in tags or _CAMERAS.search(writer)
    # `date` is a full local time, as older iPhones write it, or else may be no more than a year.
    taken = [_camcorder_date(stream_start), tags.get("com.apple.quicktime.creationdate", ""), date * (":" in date)]
    return _first_date([*taken, created, date] if is_camera else taken), _first_date([created, date])


def _first_date(fields: list[str]) -> str:
    return next(filter(dates.from_metadata, fields), "")


def _local(utc: str, offset: str | None) -> str:
    """In the time zone that the file states, or else in this computer's."""
    with suppress(ValueError, OverflowError, OSError):
        moment = datetime.fromisoformat(utc)
        if moment.year > 1970:  # an unset clock must stay recognisable
            return moment.astimezone(datetime.strptime(offset, "%z").tzinfo if offset else None).isoformat()
    return utc


def _camcorder_date(stream_start: bytes) -> str:
    """After the mark and a count come entries of a tag and four bytes, in binary-coded decimal."""
    note = stream_start.replace(b"\0\0\3", b"\0\0").partition(_CAMCORDER_MARK)[2]  # H.264 escapes runs of zeros
    body = note[1 : 1 + 5 * note[0]] if note else b""
    entries = {body[start]: body[start + 1 : start + 5].hex() for start in range(0, len(body) - 4, 5)}
    month, day = entries.get(_YEAR_AND_MONTH), entries.get(_DAY_AND_TIME)
    return f"{month[2:6]}-{month[6:]}-{day[:2]} {day[2:4]}:{day[4:6]}:{day[6:]}" if month and day else ""


def frame_of(path: Path, moment: float | None) -> Image.Image:
    """For a worker process: a whole frame."""
    return OpenedVideo(path, moment).picture.at_least(1)


def segment_of(path: Path, start: float, seconds: float) -> bytes:
    """For a worker process: see `video_segments.converted`."""
    from webapp.formats.video.video_segments import converted

    return converted(path, start, seconds)
