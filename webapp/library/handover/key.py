"""The numbered key to a group photo: the picture with a number by each face, and the names row by row."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from facecore.geometry import intersections
from webapp.assets import ASSETS, template
from webapp.database import listed
from webapp.errors import UserError
from webapp.library.catalog import captions, previews, rows, suggestions, visible
from webapp.library.catalog.faces import boxes_of
from webapp.library.exchange.selection import Export, Files
from webapp.models import Face, Photo
from webapp.words import when

SHEETS_PER_FILE = 50
OLDEST_FIRST = (Photo.taken_at, Photo.id)

# The size of a number, as a share of a face's height and of the picture's longer side.
OF_FACE, LEAST, MOST = 0.5, 1 / 110, 1 / 36
SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)])  # under the chin is best


@dataclass(frozen=True)
class Entry:
    number: int
    face: Face
    name: str  # empty if unknown
    doubtful: bool
    spot: tuple[float, float]  # the middle of its number


@dataclass(frozen=True)
class Key:
    photo: Photo
    rows: list[tuple[str, list[Entry]]]  # each with its title
    type_size: float  # in pixels of the photo

    @property
    def about(self) -> str:
        """Its date and its own caption, without the names of hidden people."""
        caption = self.photo.caption and captions.redaction_of(visible.hidden_names()).text(self.photo.caption)
        return " · ".join(filter(None, (when(self.photo) if self.photo.taken_at else "", caption)))

    @property
    def text(self) -> str:
        """As a caption, which can be pasted on another print of the same group."""
        lines = []
        for title, entries in self.rows:
            names = (entry.name + "?" * entry.doubtful or "unknown" for entry in entries)
            lines.append(f"{title}{', left to right' if len(self.rows) > 1 else ''}: {', '.join(names)}")
        return "\n".join(lines)


def of(photo: Photo, found: rows.Rows | None = None, *, confirmed: bool = False) -> Key:
    """Guessed and suggested names are doubtful, or with `confirmed` left out. A hidden person has a blank line."""
    # The numbers on the paper must mean the same faces to whoever types its names in.
    found = rows.in_rows(rows.faces_in(photo, withheld=True)) if found is None else found
    faces, side = [face for row in found for face in row], max(photo.width, photo.height)
    size = float(np.clip(OF_FACE * np.median([face.height for face in faces] or [0]), LEAST * side, MOST * side))
    suggested = suggestions.of_faces(face.id for face in faces)
    numbers, spots = count(1), iter(_spots(photo, faces, size))

    def entry(face: Face) -> Entry:
        name = face.who.name if face.who and not face.who.hidden else None
        doubtful = not (name and face.person_id)
        if doubtful and face.id in suggested:
            name = suggested[face.id][0].name
        name = "" if doubtful and confirmed else name or ""
        return Entry(next(numbers), face, name, doubtful and bool(name), next(spots))

    return Key(photo, [(rows.title(at, len(found)), list(map(entry, row))) for at, row in enumerate(found)], size)


def _spots(photo: Photo, faces: list[Face], size: float) -> list[tuple[float, float]]:
    """For each face, the place beside it where its number covers least of any face or earlier number."""
    taken, spots = boxes_of(faces), []
    for number, box in enumerate(boxes_of(faces), 1):
        extent = size * np.array([0.6 * len(str(number)) + 0.2, 1])
        corners = box[:2] + box[2:] / 2 + SIDES * (box[2:] + extent) * 0.51 - extent / 2
        places = np.hstack([corners.clip(0, (photo.width, photo.height) - extent), np.tile(extent, (len(SIDES), 1))])
        near = taken[abs(taken[:, 1] + taken[:, 3] / 2 - box[1]) < taken[:, 3] + box[3] + 2 * size]
        best = places[intersections(places, near).sum(axis=1).argmin()]
        taken = np.vstack([taken, best])
        spots.append((round(best[0] + extent[0] / 2, 1), round(best[1] + extent[1] / 2, 1)))
    return spots


def files(export: Export) -> Files:
    """The export called "key", for a folder."""
    ids = chosen(export)
    for number, start in enumerate(range(0, len(ids), SHEETS_PER_FILE), 1):
        content = b"".join(page(export, ids[start : start + SHEETS_PER_FILE]))
        yield "index.html" if number == 1 else f"part-{number}.html", content


def page(export: Export, ids: list[int] | None = None) -> Iterator[bytes]:
    """A web page with a sheet for each photo. The pictures are inside it, so that no scan takes them for photos."""

    def sheets() -> Iterator[tuple[Key, str]]:
        for photo in Photo.select().where(Photo.id.in_(listed(ids or chosen(export)))).order_by(*OLDEST_FIRST):
            try:
                picture = b64encode(previews.view(photo, previews.SCREEN_SIDE)).decode()
            except UserError as error:
                export.problems.append((export.names.get(photo.id, f"Photo {photo.id}"), str(error)))
                continue
            export.photos += 1
            export.faces += photo.face_count
            key = of(photo, confirmed=export.options.confirmed)
            yield key, f"data:image/jpeg;base64,{picture}"

    style = (ASSETS / "static/css/key.css").read_text("utf-8")
    return (part.encode() for part in template("key/exported.html").generate(sheets=sheets(), style=style))


def chosen(export: Export) -> list[int]:
    if ids := list(export.chosen().where(Photo.face_count > 0).order_by(*OLDEST_FIRST).scalars()):
        return ids
    raise UserError("No photo with a face matches, so there is nothing to number.")
