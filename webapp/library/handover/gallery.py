"""A gallery that opens from a disk or any web host.

Its pictures and videos are made afresh and numbered, so no location, camera data or file name comes along.
"""

from __future__ import annotations

import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any

from peewee import ModelSelect

from webapp.assets import ASSETS, template
from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.filenames import GALLERY_SCRIPT
from webapp.library.catalog import captions, highlights, people, photos, previews, rendering, visible
from webapp.library.exchange.selection import Export, Files
from webapp.library.handover import originals
from webapp.models import Face, Person, Photo
from webapp.words import when

THUMBNAIL_HEIGHT, WIDEST_THUMBNAIL = 440, 1320  # twice the height of a row, for dense screens
LONGEST_VIDEO = 300  # seconds; each is converted while the export waits
PEOPLE_IN_TITLE = 3
WORKERS = min(os.cpu_count() or 1, 4)


@dataclass(frozen=True)
class _Drawn:
    picture: bytes
    thumbnail: bytes
    portraits: dict[int, bytes]  # by person
    video: bytes | None


def files(export: Export) -> Files:
    """The export called "gallery", oldest first."""
    present = _people_by_photo(export)
    kept: list[Photo] = []
    portraits: dict[int, str] = {}
    for photo, drawn in _drawn_in_order(export, _portrait_faces(export, present)):
        kept.append(photo)
        export.photos += 1
        export.videos_written += photo.duration is not None
        export.faces += len(present[photo.id])
        yield f"photos/{len(kept):04}.jpg", drawn.picture
        yield f"thumbnails/{len(kept):04}.jpg", drawn.thumbnail
        if drawn.video:
            yield f"videos/{len(kept):04}.mp4", drawn.video
        for person_id, portrait in drawn.portraits.items():
            portraits[person_id] = f"people/{len(portraits) + 1}.jpg"
            yield portraits[person_id], portrait
    counts = Counter(person_id for photo in kept for person_id in present[photo.id])
    names = {person.id: person.name or "" for person in people.by_id(counts).values()}
    places = {person_id: place for place, (person_id, _) in enumerate(counts.most_common(), 1)}
    redaction = captions.redaction_of(visible.hidden_names())
    items = [
        _item(number, photo, {places[one]: names[one] for one in present[photo.id]}, redaction.text(photo.caption))
        for number, photo in enumerate(kept, 1)
    ]
    everyone = [{"name": names[one], "count": counts[one], "portrait": portraits.get(one)} for one in places]
    yield from _page(export.options.title or usual_title(export.search.people), items, everyone)


def usual_title(person_ids: list[int]) -> str:
    """Never the query itself, which may name somebody who is hidden or left out."""
    found = people.by_id(person_ids)
    names = list(dict.fromkeys(name for one in person_ids if not found[one].hidden and (name := found[one].name)))
    if not 0 < len(names) <= PEOPLE_IN_TITLE:
        return "Photos"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _page(title: str, items: list[dict[str, Any]], people: list[dict[str, Any]]) -> Files:
    yield "gallery.css", (ASSETS / "static/gallery/gallery.css").read_bytes()
    yield GALLERY_SCRIPT, (ASSETS / "static/gallery/gallery.js").read_bytes()
    page = template("gallery/index.html").render(title=title, items=items, people=people, script=GALLERY_SCRIPT)
    yield "index.html", page.encode(errors="replace")


def _item(number: int, photo: Photo, names: dict[int, str], caption: str) -> dict[str, Any]:
    """`names` are by each person's place in the list of people, from 1."""
    date, is_video = when(photo) if photo.taken_at else "", photo.duration is not None
    return {
        "picture": f"photos/{number:04}.jpg",
        "thumbnail": f"thumbnails/{number:04}.jpg",
        "video": f"videos/{number:04}.mp4" if is_video else None,
        "ratio": round(min(max(photo.width / photo.height, 0.5), WIDEST_THUMBNAIL / THUMBNAIL_HEIGHT), 3),
        "date": date,
        "year": photo.year,
        "caption": caption,
        "people": list(names),
        "description": ", ".join(filter(None, ("Video" if is_video else "Photo", *names.values(), date))),
    }


def _named_faces(export: Export) -> ModelSelect[Face]:
    chosen = photos.timeline(export.where).select(Photo.id).order_by()
    faces = Face.select().join(Person, on=Face.group).where(Person.name.is_null(False), Person.hidden == 0)
    return faces.where(Face.photo.in_(chosen), not export.options.confirmed or Face.person.is_null(False))


def _people_by_photo(export: Export) -> dict[int, list[int]]:
    """From left to right."""
    present: dict[int, list[int]] = defaultdict(list)
    for photo_id, person_id in db.execute(_named_faces(export).select(Face.photo, Face.group).order_by(Face.x)):
        if person_id not in present[photo_id]:
            present[photo_id].append(person_id)
    return present


def _portrait_faces(export: Export, present: dict[int, list[int]]) -> dict[int, list[Face]]:
    """By photo. A person's portrait is cut from one of the gallery's own photos."""
    photos_of, chosen = defaultdict(list), defaultdict(list)
    for photo_id, person_ids in present.items():
        for person_id in person_ids:
            photos_of[person_id].append(photo_id)
    for person_id, photo_ids in photos_of.items():
        theirs = Face.select().join(Photo).where(Face.group == person_id, Face.photo.in_(listed(photo_ids)))
        if face_id := highlights.best_portrait(theirs.where(Photo.availability == "online", Photo.duration.is_null())):
            face = Face.get_by_id(face_id)
            chosen[face.photo_id].append(face)
    return chosen


def _drawn_in_order(export: Export, portrait_faces: dict[int, list[Face]]) -> Iterator[tuple[Photo, _Drawn]]:
    """Pillow decodes and encodes outside Python's lock, so a few threads work ahead. They use no database."""
    waiting: deque[tuple[Photo, str, Future[_Drawn]]] = deque()

    def finished(leaving: int) -> Iterator[tuple[Photo, _Drawn]]:
        while len(waiting) > leaving:
            photo, name, drawn = waiting.popleft()
            try:
                yield photo, drawn.result()
            except UserError as error:
                export.problems.append((name, str(error)))

    with ThreadPoolExecutor(WORKERS) as pool:
        for photo_id, known in originals.files_by_photo(export.where, oldest_first=True):
            if photo := Photo.get_or_none(Photo.id == photo_id):
                drawn = pool.submit(_draw, photo, known, portrait_faces.get(photo_id, []))
                waiting.append((photo, originals.name_of(photo_id, known), drawn))
            yield from finished(leaving=WORKERS)
        yield from finished(leaving=0)


def _as_mp4(video: Photo, duration: float, path: Path) -> bytes:
    from webapp.formats.video import video_segments

    if duration > LONGEST_VIDEO:
        raise UserError(f"A gallery takes videos of up to {LONGEST_VIDEO // 60} minutes.")
    segments = (previews.converted(video, number, path) for number in range(ceil(duration / previews.SEGMENT_SECONDS)))
    return video_segments.joined(segments, previews.SEGMENT_SECONDS, duration)


def _draw(photo: Photo, known: list[originals.Original], faces: list[Face]) -> _Drawn:
    path = originals.main_path(known)
    video = _as_mp4(photo, photo.duration, path) if photo.duration else None
    picture = previews.picture_of(photo, path=path)
    large = rendering.shrunk(picture, previews.SCREEN_SIDE)
    small = large.copy()
    small.thumbnail((WIDEST_THUMBNAIL, THUMBNAIL_HEIGHT))
    portraits = {face.group_id or 0: rendering.face_crop(picture, face.box) for face in faces}
    return _Drawn(rendering.as_jpeg(large, quality=86), rendering.as_jpeg(small, quality=78), portraits, video)
