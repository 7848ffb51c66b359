"""A video as the library first meets it: one picture that stands for it, its length, and what is said about it."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from PIL import Image

from webapp.formats.labels import BadLabels
from webapp.formats.metadata import xmp
from webapp.formats.metadata.described import Described
from webapp.formats.metadata.embedded import BOILERPLATE, Embedded

_TEXT_TAGS = ("description", "comment", "title", "keywords", "artist", "author", "synopsis")


class OpenedVideo(Described):
    """What `OpenedPhoto` is for a photo. `picture` is the frame at `moment`, or else the poster."""

    def __init__(self, path: Path, moment: float | None = None) -> None:
        from webapp.formats.video.videos import open_video

        self.path = path
        with open_video(path) as video:
            self.duration = video.duration()
            self.picture = (video.poster(self.duration) if moment is None else video.frame_at(moment)).picture
            self.orientation, self.damaged, self.live_photo_id = video.orientation, video.damaged, video.live_photo_id
            self._tags, self._dates = video.tags, video.dates()

    @cached_property
    def embedded(self) -> Embedded:
        # Apple spells its tags like com.apple.quicktime.description.
        texts = [text for kind in _TEXT_TAGS for name, text in self._tags.items() if name.endswith(kind)]
        captions = (text for kind in _TEXT_TAGS[:3] for name, text in self._tags.items() if name.endswith(kind))
        caption = next((text for text in captions if not BOILERPLATE.fullmatch(text[:500])), None)
        packet: xmp.Xmp = {"dc.description": {"x-default": caption}} if caption else {}
        with suppress(BadLabels):
            packet = xmp.combined(xmp.parse(self._tags["xmp"].encode()), packet) if "xmp" in self._tags else packet
        return Embedded(packet, taken=self._dates.taken, saved=self._dates.saved, texts=texts)


def frame_of(job: tuple[Path, float | None]) -> Image.Image:
    """For a worker process: the whole picture of `OpenedVideo(*job)`."""
    return OpenedVideo(*job).picture.at_least(1)


def segment_of(job: tuple[Path, float, float]) -> bytes:
    """For a worker process: see `video_segments.converted`."""
    from webapp.formats.video.video_segments import converted

    return converted(*job)
