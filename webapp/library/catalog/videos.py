"""Frames and playable segments of the library's videos. They are decoded outside the server's own process."""

from contextlib import suppress
from pathlib import Path

from facecore.picture import Picture
from webapp.errors import NotFoundError
from webapp.files import replacing
from webapp.formats.stills import memory
from webapp.formats.video import opened_video
from webapp.library.catalog.decoding import in_worker
from webapp.library.catalog.photos import main_file
from webapp.models import Photo

SEGMENT_SECONDS = 4.096  # a whole number of AAC frames
SHORTEST_SEGMENT = 0.1
MOST_CACHED_BYTES = 2_000_000_000


def frame(video: Photo, moment: float | None) -> Picture:
    """The frame at this second, or the poster."""
    path = main_file(video).path
    with memory.room_for(12 * video.width * video.height):  # it arrives as bytes, which are copied twice
        image = memory.keep_count_of(in_worker(opened_video.frame_of, (path, moment)))
    return Picture(image.size, lambda scale: image)


def segment(video: Photo, number: int, folder: Path, key: str) -> Path:
    """A few seconds of the video in a form that browsers play, converted now unless it is in the cache `folder`."""
    start, end = number * SEGMENT_SECONDS, video.duration or 0
    if not 0 <= start < end:
        raise NotFoundError("The video has no such part.")
    path = folder / f"{key}-{number}.mp4"
    if not path.exists():
        job = main_file(video).path, start, max(SHORTEST_SEGMENT, min(SEGMENT_SECONDS, end - start))
        content = in_worker(opened_video.segment_of, job)
        folder.mkdir(parents=True, exist_ok=True)
        _make_room(folder)
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return path


def _make_room(folder: Path) -> None:
    with suppress(OSError):  # another request is at it too
        newest_first = sorted(((path.stat(), path) for path in folder.iterdir()), key=lambda file: -file[0].st_mtime)
        held = 0
        for status, path in newest_first:
            held += status.st_size
            if held > MOST_CACHED_BYTES:
                path.unlink()
