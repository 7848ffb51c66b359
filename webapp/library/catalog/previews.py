"""The cache of thumbnails, face crops and video segments. Files are named after what they show, so none goes stale."""

import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import xxhash
from peewee import fn

from facecore.picture import Picture
from webapp.errors import NotFoundError
from webapp.files import replacing
from webapp.formats.labels import Box
from webapp.formats.stills import memory
from webapp.formats.stills.images import open_photo
from webapp.formats.video import opened_video
from webapp.library.catalog import rendering
from webapp.library.catalog.decoding import in_worker
from webapp.library.catalog.photos import main_file
from webapp.library.core.store import Library
from webapp.models import Face, Photo

SCREEN_SIDE = 2048
SEGMENTS = "videos"  # the folder of the cache for converted videos
SEGMENT_SECONDS = 4.096  # a whole number of AAC frames
SHORTEST_SEGMENT = 0.1
MOST_CACHED_BYTES = 2_000_000_000  # of segments
CROPS_PER_DECODE = 200
_DRAWING_LOCKS = [threading.Lock() for _ in range(64)]  # shared out among the photos


def photo_key(photo: Photo) -> str:
    """Changes when the photo's pixels do."""
    return xxhash.xxh3_64_hexdigest(f"{photo.digest} {photo.picture_digest} {photo.turn}".encode())


def box_key(box: Sequence[float]) -> str:
    return xxhash.xxh32_hexdigest(" ".join(f"{value:.1f}" for value in box).encode())


def thumbnail_path(library: Library, photo: Photo) -> Path:
    key = photo_key(photo)
    return library.cache / key[:2] / f"{key}.jpg"


def crop_path(library: Library, photo: Photo, box: Box, moment: float | None = None) -> Path:
    key = photo_key(photo)
    return library.cache / key[:2] / f"{key}-{box_key(box if moment is None else (*box, moment))}.jpg"


def picture_of(photo: Photo, moment: float | None = None, path: Path | None = None) -> Picture:
    """A photo's pixels; of a video, the frame at `moment` or its poster. Given its file, it uses no database."""
    path = path or main_file(photo).path
    if photo.duration is None:
        return open_photo(path, *photo.pose).picture
    moment = moment and min(max(moment, 0), photo.duration)
    with memory.room_for(12 * photo.width * photo.height):  # it arrives as bytes, which are copied twice
        image = memory.keep_count_of(in_worker(opened_video.frame_of, path, moment))
    return Picture(image.size, lambda scale: image)


def segment(library: Library, video: Photo, number: int) -> bytes:
    """A few seconds of the video in a form that browsers play, converted now unless it is in the cache."""
    if not 0 <= number * SEGMENT_SECONDS < (video.duration or 0):
        raise NotFoundError("The video has no such part.")
    path = library.cache / SEGMENTS / f"{photo_key(video)}-{number}.mp4"
    with suppress(OSError):
        return path.read_bytes()
    _make_room(path.parent)
    return keep(path, converted(video, number, main_file(video).path))


def converted(video: Photo, number: int, path: Path) -> bytes:
    start = number * SEGMENT_SECONDS
    seconds = max(SHORTEST_SEGMENT, min(SEGMENT_SECONDS, (video.duration or 0) - start))
    return in_worker(opened_video.segment_of, path, start, seconds)


def _make_room(folder: Path) -> None:
    with suppress(OSError):  # there is none yet, or another request is at it too
        newest_first = sorted(((path.stat(), path) for path in folder.iterdir()), key=lambda file: -file[0].st_mtime)
        held = 0
        for status, path in newest_first:
            held += status.st_size
            if held > MOST_CACHED_BYTES:
                path.unlink()


def keep(path: Path, content: bytes) -> bytes:
    with suppress(OSError):  # a full disk must not stop pages from showing pictures
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return content


def draw_thumbnail(picture: Picture) -> bytes:
    return rendering.as_jpeg(rendering.thumbnail(picture))


def thumbnail(library: Library, photo: Photo) -> bytes:
    path = thumbnail_path(library, photo)
    return path.read_bytes() if path.exists() else keep(path, draw_thumbnail(picture_of(photo)))


def crop(library: Library, face: Face) -> bytes:
    """A page asks for many faces of one photo at once, so the first request draws them all from one decode."""
    path = crop_path(library, face.photo, face.box, face.moment)
    if path.exists():
        return path.read_bytes()
    with _DRAWING_LOCKS[face.photo_id % len(_DRAWING_LOCKS)]:
        if path.exists():
            return path.read_bytes()
        picture = picture_of(face.photo, face.moment)
        beside = Face.select().where(Face.photo == face.photo_id, Face.moment == face.moment)
        nearest = beside.order_by(fn.ABS(Face.id - face.id)).limit(CROPS_PER_DECODE)
        boxes = {crop_path(library, face.photo, other.box, other.moment): other.box for other in nearest}
        # The smallest first: it needs the most detail, which then serves the others.
        lacking = sorted(
            (box[3], box, place) for place, box in (boxes | {path: face.box}).items() if not place.exists()
        )
        drawn = {place: keep(place, rendering.face_crop(picture, box)) for _, box, place in lacking}
        return drawn.get(path) or path.read_bytes()


def view(photo: Photo, longest_side: int, moment: float | None = None) -> bytes:
    """The upright photo, without its metadata. Large views are left to the browser's cache."""
    return rendering.as_jpeg(rendering.shrunk(picture_of(photo, moment), longest_side), quality=90)


def discard(library: Library, photos: Iterable[Photo]) -> None:
    """Delete these photos' thumbnails, crops and converted segments."""
    keys = {photo_key(photo) for photo in photos}
    for shelf in {key[:2] for key in keys} | {SEGMENTS}:
        for cached in (library.cache / shelf).glob("*.*"):
            if cached.stem.partition("-")[0] in keys:
                cached.unlink(missing_ok=True)
