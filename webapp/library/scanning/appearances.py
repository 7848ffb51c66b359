"""Finding who appears in the library's videos. Each stretch is stored as it is done, so a scan can stop anywhere.

A video waits for this while its `redetect` is set. When its last stretch is in, each appearance becomes a face.
"""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from peewee import ModelSelect

from facecore import tracking
from facecore.geometry import pair_faces
from facecore.tracking import SAMPLE_SECONDS, Anchor, Track, Tracker, View
from webapp.database import listed
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import faces, photos, previews, work
from webapp.library.core.processes import CrashError, StalledError
from webapp.library.core.store import Library
from webapp.library.engines.engine import Engine, load_detector, load_embedder
from webapp.library.scanning import examine, intake
from webapp.library.scanning.examine import PhotoJob
from webapp.models import Face, Photo, VideoScan

STRETCH_SECONDS = 20  # a video is scanned in stretches, which share the cores and are stored one by one
LONGEST_STRETCH = 300.0  # seconds of work; a slow computer needs minutes for 8K


@dataclass(frozen=True, kw_only=True)
class StretchJob(PhotoJob):
    number: int
    count: int  # of the video's stretches
    anchors: list[Anchor]


@dataclass(frozen=True)
class Watched:
    tracks: list[Track]
    damaged: bool


def waiting() -> ModelSelect[Photo]:
    return Photo.select().where(Photo.redetect == 1, Photo.availability == "online", Photo.duration.is_null(False))


def stretches(engine: Engine) -> tuple[Iterator[StretchJob], int, int]:
    """The jobs, how many stretches an earlier scan did, and how many there are."""
    videos = list(waiting().order_by(Photo.duration, Photo.id))
    done = sum(len(_state(video, engine).done) for video in waiting().join(VideoScan))
    return (job for video in videos for job in _jobs(video, engine)), done, sum(map(_stretch_count, videos))


def _stretch_count(video: Photo) -> int:
    return max(1, round((video.duration or 0) / STRETCH_SECONDS))


def _state(video: Photo, engine: Engine) -> VideoScan:
    """How far the scan of a video has come. What another model found, or found in another frame, does not count."""
    basis = f"{previews.photo_key(video)} {engine.detector.signature} {engine.embedder.name}"
    stored = VideoScan.get_or_none(VideoScan.photo == video, VideoScan.basis == basis)
    return stored or VideoScan(photo=video, basis=basis, done=[], stalled=[], tracks=[])


def _jobs(video: Photo, engine: Engine) -> Iterator[StretchJob]:
    done, count = set(_state(video, engine).done), _stretch_count(video)
    anchors = [Anchor(face.id, face.moment or 0, face.box) for face in _decided_faces(video)]
    for number in range(count):
        if number in done:
            continue
        file = photos.best_files([video.id]).get(video.id)
        if not (file and file.reachable and file.state == "read" and file.digest == video.digest):
            return  # an earlier stretch failed
        where = file.id, file.path, engine, video.id, video.pose, (file.length, file.modified_ns)
        yield StretchJob(*where, {}, number=number, count=count, anchors=anchors)


def _decided_faces(video: Photo) -> ModelSelect[Face]:
    return Face.select().where(Face.photo == video, work.on_face())


def watch(job: StretchJob) -> Watched:
    """Runs in a worker process."""
    from webapp.formats.video.videos import open_video

    examine.check_unchanged(job)
    detector, embedder = load_detector(job.engine.detector), load_embedder(job.engine.embedder)
    tracker = Tracker(detector, embedder, examine.crop, job.anchors)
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


def store(library: Library, job: StretchJob, result: Watched | BaseException) -> None:
    video = waiting().where(Photo.id == job.photo_id).get_or_none()
    if video is None or video.pose != job.pose:
        return
    state = _state(video, job.engine)
    if job.number in state.done:
        return
    # A stall may be the drive's fault, so the stretch gets another try at the next scan.
    stalled_before = isinstance(result, StalledError) and job.number in state.stalled
    if stalled_before or isinstance(result, CrashError | UnreadablePhoto):
        result = Watched([], damaged=True)
    if isinstance(result, BaseException):
        intake.store_failure(job.file_id, result)
        state.stalled += [job.number] * isinstance(result, StalledError)
    else:
        tracks = tracking.appearances([*map(_from_json, state.tracks), *result.tracks])
        state.done, state.tracks = [*state.done, job.number], list(map(_as_json, tracks))
        if result.damaged:
            Photo.update(damaged=True).where(Photo.id == video.id).execute()
        if len(state.done) == job.count:
            VideoScan.delete().where(VideoScan.photo == video).execute()
            _store_faces(library, video, tracks, job.engine)
            return
    VideoScan.insert(**state.__data__).on_conflict_replace().execute()


def _store_faces(library: Library, video: Photo, tracks: list[Track], engine: Engine) -> None:
    """Replace the video's undecided faces. A decided one stays, and learns from its track when it is in view."""
    decided = {face.id: face for face in _decided_faces(video)}
    Face.delete().where(Face.photo == video, Face.id.not_in(listed(decided))).execute()
    for track in tracks:
        spans = np.round(track.spans, 3).tolist()
        if known := decided.get(track.anchor or 0) or _decided_meanwhile(track, list(decided.values())):
            Face.update(spans=spans).where(Face.id == known.id).execute()
            continue
        view = track.best
        columns = faces.geometry_columns(view.box, view.points) | {"spans": spans, "moment": round(view.time, 3)}
        found = {"score": round(view.score, 4), "source": engine.detector.name, "doubtful": track.doubtful}
        face = Face.get_by_id(Face.add_row(photo=video, **columns, **found))
        if not track.doubtful:
            faces.store_embedding(face.id, engine.embedder.name, track.embedding, view.quality)
        previews.keep(previews.crop_path(library, video, face.box, face.moment), view.crop)
    Photo.update(detector=engine.detector.signature, redetect=False).where(Photo.id == video.id).execute()


def _decided_meanwhile(track: Track, decided: list[Face]) -> Face | None:
    """A face that was judged while the scan ran was no anchor, but it is the best view of a track as before."""
    there = [face for face in decided if abs((face.moment or 0) - track.best.time) <= SAMPLE_SECONDS / 2]
    return next((there[index] for _, index in pair_faces(track.best.box[None], faces.boxes_of(there))), None)


def _as_json(track: Track) -> dict[str, Any]:
    view = track.best
    arrays = {"box": view.box.tolist(), "points": view.points.tolist(), "crop": b64encode(view.crop).decode()}
    return asdict(track) | {"best": asdict(view) | arrays, "total": track.total.tolist()}


def _from_json(stored: dict[str, Any]) -> Track:
    view = stored["best"]
    arrays = {"box": np.array(view["box"]), "points": np.array(view["points"]), "crop": b64decode(view["crop"])}
    whole: dict[str, Any] = {
        "best": View(**view | arrays),
        "total": np.array(stored["total"]),
        "spans": tuple(map(tuple, stored["spans"])),
    }
    return Track(**stored | whole)
