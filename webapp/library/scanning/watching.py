"""The work on one stretch of a video. It runs in worker processes, and never touches the database."""

from dataclasses import dataclass

from facecore.arrays import Floats
from facecore.picture import Picture
from facecore.tracking import SAMPLE_SECONDS, Anchor, Track, Tracker
from webapp.library.catalog import rendering
from webapp.library.engines.engine import load_detector, load_embedder
from webapp.library.scanning.examine import PhotoJob, check_unchanged

STRETCH_SECONDS = 20  # a video is scanned in stretches, which share the cores and are stored one by one


@dataclass(frozen=True, kw_only=True)
class StretchJob(PhotoJob):
    number: int
    count: int  # of the video's stretches
    anchors: list[Anchor]


@dataclass(frozen=True)
class Watched:
    tracks: list[Track]
    damaged: bool


def watch(job: StretchJob) -> Watched:
    from webapp.formats.video.videos import open_video

    check_unchanged(job)
    tracker = Tracker(load_detector(job.engine.detector), load_embedder(job.engine.embedder), _crop, job.anchors)
    with open_video(job.path) as video:
        is_last = job.number == job.count - 1
        start = video.keyframe_after(job.number * STRETCH_SECONDS) if job.number else 0
        end = video.duration() if is_last else video.keyframe_after((job.number + 1) * STRETCH_SECONDS)
        limit = end + STRETCH_SECONDS * is_last  # the stated length may be a little short
        frame = video.sample_from(start, limit)
        while frame:
            following = video.next_sample(tracker.see(*frame), limit)
            # In a slide show or a screen recording, one frame may be in view for seconds.
            if (following.time if following else end) - frame.time >= 2 * SAMPLE_SECONDS:
                tracker.see(frame.time + SAMPLE_SECONDS, frame.picture)
            frame = following
        return Watched(tracker.appearances(), video.damaged or (is_last and video.ends_early()))


def _crop(picture: Picture, box: Floats) -> bytes:
    return rendering.face_crop(picture, tuple(box), enough=picture.overview_scale)
