"""A video as the library first meets it: one picture that stands for it, its length, and what is said about it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from webapp.formats.filenames import sidecar_of
from webapp.formats.labels import BadLabels, FaceLabel
from webapp.formats.metadata import dates, people_tags, takeout, xmp
from webapp.formats.stills.images import date_from_outside


class OpenedVideo:
    """What `OpenedPhoto` is for a photo. `picture` is the frame at `moment`, or else the poster."""

    pages = 1

    def __init__(self, path: Path, moment: float | None = None) -> None:
        from webapp.formats.video.videos import open_video

        self._path = path
        with open_video(path) as video:
            self.duration = video.duration()
            self.picture = (video.poster(self.duration) if moment is None else video.frame_at(moment)).picture
            self.orientation, self.damaged, self.live_photo_id = video.orientation, video.damaged, video.live_photo_id
            self._date_fields = list(video.date_fields())
        self._sidecar = None
        with suppress(BadLabels, OSError):  # a damaged sidecar must not cost the video
            if (sidecar := sidecar_of(path)) and xmp.belongs_to(document := xmp.load(sidecar), path.name):
                self._sidecar = document

    @property
    def withheld(self) -> bool:
        return takeout.record_of(self._path).withheld

    def capture_date(self, folders: Sequence[str] = ()) -> dates.CaptureDate | None:
        stated = xmp.dates(self._sidecar) if self._sidecar else []
        return dates.from_metadata([*stated, *self._date_fields]) or date_from_outside(self._path, folders)

    def labels(self) -> list[FaceLabel]:
        """None, since other programs' regions do not say which frame they are in."""
        return []

    def tagged_names(self) -> list[str]:
        names = people_tags.names_in(self._sidecar) if self._sidecar else []
        return people_tags.distinct([*names, *takeout.record_of(self._path).people])


def frame_of(job: tuple[Path, float | None]) -> Image.Image:
    """For a worker process: the whole picture of `OpenedVideo(*job)`."""
    return OpenedVideo(*job).picture.at_least(1)


def segment_of(job: tuple[Path, float, float]) -> bytes:
    """For a worker process: see `video_segments.converted`."""
    from webapp.formats.video.video_segments import converted

    return converted(*job)
