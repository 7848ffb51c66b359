"""The faces and photos that show a person best."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from peewee import SQL, ModelSelect, Select, fn

from facecore import highlights
from facecore.arrays import Floats
from webapp.database import db, listed
from webapp.formats.orientation import inverse, orient_box, turned
from webapp.library.catalog.matching import SIDE
from webapp.models import Embedding, Face, Photo, Rendition

BEST_OF = 24
CANDIDATES_A_YEAR = 40  # the largest faces; judging every face of a large person would slow each page of their best
PORTRAIT_CANDIDATES = (30, 2000)
NEARLY_BLACK = 35  # a mean grey level
UNKNOWN_QUALITY = 0.5  # of a face that has no embedding yet


def best_photos(person_ids: Sequence[int], where: Any = True) -> list[int]:
    """Of the photos that match, those with clear, large faces of these people, spread over the years."""
    by_size = fn.ROW_NUMBER().over([fn.SUBSTR(Photo.taken_at, 1, 4)], [(Face.height / Photo.height).desc(), Face.id])
    theirs = Face.select(Face.id, by_size.alias("place")).join(Photo)
    theirs = theirs.where(Face.group.in_(listed(person_ids)), Photo.duration.is_null(), where)
    largest = Select([theirs], [SQL("id")]).where(SQL("place") <= CANDIDATES_A_YEAR)
    judged = _Judged(largest)
    chosen = highlights.best_of(judged.merits, judged.days, judged.thumbnails, BEST_OF)
    return [judged.photo_ids[index] for index in chosen]


def best_portrait(faces: ModelSelect[Face]) -> int | None:
    """The id of a clear, large face from among the first few. More are looked at only if those are all nearly black."""
    for count in PORTRAIT_CANDIDATES:
        judged = _Judged(faces.select(Face.id).order_by(Face.photo).limit(count))
        lit = judged.brightness >= NEARLY_BLACK
        if lit.any() or len(lit) < count:
            break
    return judged.face_ids[int((judged.merits + lit).argmax())] if judged.face_ids else None


class _Judged:
    """Faces as parallel arrays. The light on a face is read from its photo's likeness, so nothing is decoded."""

    def __init__(self, face_ids: Any) -> None:
        quality = Embedding.select(Embedding.quality).where(Embedding.face == Face.id)
        likeness = Rendition.select(Rendition.likeness).where(Rendition.digest == Photo.digest)
        query = Face.select(
            *(Face.id, Photo.id, likeness, Photo.turn, Face.x, Face.y, Face.width, Face.height),
            *(Photo.width, Photo.height, fn.COALESCE(quality, UNKNOWN_QUALITY), fn.JULIANDAY(Photo.taken_at)),
        )
        rows = db.execute(query.join(Photo).where(Face.id.in_(face_ids)).order_by(Face.id)).fetchall()
        self.face_ids: list[int] = [row[0] for row in rows]
        self.photo_ids: list[int] = [row[1] for row in rows]
        pixels = b"".join(row[2] for row in rows)
        self.thumbnails: Floats = np.frombuffer(pixels, np.uint8).reshape(-1, SIDE, SIDE).astype(np.float32)
        numbers = np.array([row[4:] for row in rows], float).reshape(-1, 8)
        self.days: Floats = numbers[:, 7]
        boxes = numbers[:, :4] / np.tile(numbers[:, 4:6], 2)
        unturned = [orient_box(tuple(box), inverse(turned(1, row[3]))) for box, row in zip(boxes, rows, strict=True)]
        self.brightness = highlights.face_brightness(self.thumbnails, np.reshape(unturned, (-1, 4)))
        self.merits = highlights.merit(numbers[:, 6], numbers[:, 3], boxes[:, 3], self.brightness)
