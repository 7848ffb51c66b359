"""A gallery that opens from a disk or any web host.

Its pictures and videos are made afresh and numbered, so no location, camera data or file name comes along.
"""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from math import ceil
from pathlib import Path
from typing import Any

from webapp.assets import ASSETS, template
from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.filenames import GALLERY_SCRIPT
from webapp.library.catalog import captions, highlights, people, photos, previews, rendering, visible
from webapp.library.core.store import active_library
from webapp.library.exchange.selection import Export, Files
from webapp.library.handover import originals
from webapp.models import Face, Person, Photo
from webapp.words import when

THUMBNAIL_HEIGHT, WIDEST_THUMBNAIL = 440, 1320  # twice the height of a row, for dense screens
LONGEST_VIDEO = 300  # seconds; each is converted while the export waits
PEOPLE_IN_TITLE = 3
PICTURE, THUMBNAIL, VIDEO = "photos/{:04}.jpg", "thumbnails/{:04}.jpg", "videos/{:04}.mp4"
WORKERS = min(os.cpu_count() or 1, 4)

_Drawn = dict[str, bytes]  # a photo's files, by the pattern of their names


def files(export: Export) -> Files:
    """The export called "gallery", oldest first."""
    present = _people_by_photo(export)
    kept: list[Photo] = []
    photos_of: dict[int, list[int]] = defaultdict(list)
    for photo, drawn in _drawn_in_order(export):
        kept.append(photo)
        export.photos += 1
        export.videos_written += photo.duration is not None
        export.faces += len(present[photo.id])
        yield from ((name.format(len(kept)), content) for name, content in drawn.items())
        for person_id in present[photo.id]:
            photos_of[person_id].append(photo.id)
    names = {person.id: person.name or "" for person in people.by_id(photos_of).values()}
    places = {one: place for place, one in enumerate(sorted(photos_of, key=lambda one: -len(photos_of[one])), 1)}
    everyone = []
    for person_id, place in places.items():
        path, portrait = f"people/{place}.jpg", _portrait(person_id, photos_of[person_id])
        if portrait:
            yield path, portrait
        everyone.append({"name": names[person_id], "count": len(photos_of[person_id]), "portrait": portrait and path})
    redaction = captions.redaction_of(visible.hidden_names())
    items = [
        _item(number, photo, {places[one]: names[one] for one in present[photo.id]}, redaction.text(photo.caption))
        for number, photo in enumerate(kept, 1)
    ]
    title = export.options.title or usual_title(export.search.people)
    page = template("gallery/index.html").render(title=title, items=items, people=everyone, script=GALLERY_SCRIPT)
    yield "index.html", page.encode(errors="replace")
    yield "gallery.css", (ASSETS / "static/gallery/gallery.css").read_bytes()
    yield GALLERY_SCRIPT, (ASSETS / "static/gallery/gallery.js").read_bytes()


def usual_title(person_ids: list[int]) -> str:
    """Never the query itself, which may name somebody who is hidden or left out."""
    found = people.by_id(person_ids)
    names = list(dict.fromkeys(name for one in person_ids if not found[one].hidden and (name := found[one].name)))
    if not 0 < len(names) <= PEOPLE_IN_TITLE:
        return "Photos"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _item(number: int, photo: Photo, names: dict[int, str], caption: str) -> dict[str, Any]:
    """`names` are by each person's place in the list of people, from 1."""
    date, is_video = when(photo) if photo.taken_at else "", photo.duration is not None
    return {
        "picture": PICTURE.format(number),
        "thumbnail": THUMBNAIL.format(number),
        "video": VIDEO.format(number) if is_video else None,
        "ratio": round(min(max(photo.width / photo.height, 0.5), WIDEST_THUMBNAIL / THUMBNAIL_HEIGHT), 3),
        "date": date,
        "year": photo.year,
        "caption": caption,
        "people": list(names),
        "description": ", ".join(filter(None, ("Video" if is_video else "Photo", *names.values(), date))),
    }


def _people_by_photo(export: Export) -> dict[int, list[int]]:
    """From left to right."""
    chosen = photos.timeline(export.where).select(Photo.id).order_by()
    faces = Face.select(Face.photo, Face.group).join(Person, on=Face.group).where(Face.photo.in_(chosen))
    faces = faces.where(Person.name.is_null(False), Person.hidden == 0)
    faces = faces.where(not export.options.confirmed or Face.person.is_null(False))
    present: dict[int, list[int]] = defaultdict(list)
    for photo_id, person_id in db.execute(faces.order_by(Face.x)):
        if person_id not in present[photo_id]:
            present[photo_id].append(person_id)
    return present


def _portrait(person_id: int, photo_ids: list[int]) -> bytes | None:
    """It is cut from one of the gallery's own photos."""
    face_id = highlights.best_portrait(Face.select().where(Face.group == person_id, Face.photo.in_(listed(photo_ids))))
    with suppress(UserError):
        return previews.crop(active_library.get(), Face.get_by_id(face_id)) if face_id else None
    return None


def _drawn_in_order(export: Export) -> Iterator[tuple[Photo, _Drawn]]:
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
                waiting.append((photo, originals.name_of(photo_id, known), pool.submit(_draw, photo, known)))
            yield from finished(leaving=WORKERS)
        yield from finished(leaving=0)


def _as_mp4(video: Photo, duration: float, path: Path) -> bytes:
    from webapp.formats.video import video_segments

    if duration > LONGEST_VIDEO:
        raise UserError(f"A gallery takes videos of up to {LONGEST_VIDEO // 60} minutes.")
    segments = (previews.converted(video, number, path) for number in range(ceil(duration / previews.SEGMENT_SECONDS)))
    return video_segments.joined(segments, previews.SEGMENT_SECONDS, duration)


def _draw(photo: Photo, known: list[originals.Original]) -> _Drawn:
    path = originals.main_path(known)
    drawn = {VIDEO: _as_mp4(photo, photo.duration, path)} if photo.duration else {}
    image = rendering.shrunk(previews.picture_of(photo, path=path), previews.SCREEN_SIDE).copy()
    drawn[PICTURE] = rendering.as_jpeg(image, quality=86)
    image.thumbnail((WIDEST_THUMBNAIL, THUMBNAIL_HEIGHT))
    return drawn | {THUMBNAIL: rendering.as_jpeg(image, quality=78)}
