"""Whether one photo is a copy of another: a messenger's smaller one, an export, or an edit named after its original.

This works from what the library has stored, so the files may be offline.
"""

import json
import os
from functools import cached_property
from io import BytesIO
from pathlib import PurePath

import numpy as np
from PIL import Image

from facecore.arrays import Floats
from facecore.matching import pair_faces
from webapp.database import db
from webapp.errors import UserError
from webapp.formats.filenames import fold, original_stem
from webapp.formats.labels import Size
from webapp.formats.orientation import orient_size, turned
from webapp.library.catalog import faces, likeness, previews, resemblance
from webapp.library.core.store import Library
from webapp.library.scanning.edits import CLEAR_QUALITY, LEAST_COSINE
from webapp.models import Embedding, Face, Photo

Twins = list[tuple[Face, Face]]  # a face of the copy, and the same face in the other photo

RECOMPRESSED = 3 / 4  # of the bytes. A messenger shrinks a file by more; two shots of a burst differ by less

_SIMILAR = " UNION ".join(
    f"""SELECT * FROM (SELECT photo_id, fingerprint, found_date FROM likeness CROSS JOIN photo ON photo.id = photo_id
        WHERE (fingerprint >> {at}) & 32767 = ? AND copy_of_id IS NULL LIMIT 100)"""
    for at in range(0, resemblance.BANDS * resemblance.BAND_BITS, resemblance.BAND_BITS)
)
_NAMED = "SELECT photo_id, name FROM file WHERE directory_id = ? AND name >= ? AND name < ? AND photo_id != ? LIMIT 30"


def similar_to(photo_id: int, fingerprint: int) -> list[int]:
    """The other photos that look much the same from afar, the closest first. A stack is there by its top."""
    rows = db.execute_sql(_SIMILAR, resemblance.bands_of(fingerprint))
    close = [row for row in rows if row[0] != photo_id and resemblance.are_close(fingerprint, row[1])]
    photo = Photo.first_where("id = ?", photo_id) if close else None
    if photo and (own := _shot_at(photo.found_date)):  # this spares loading a whole burst
        close = [row for row in close if _shot_at(row[2] and json.loads(row[2])) in (own, None)]
    return [row[0] for row in sorted(close, key=lambda row: ((row[1] ^ fingerprint).bit_count(), row[0]))]


def _shot_at(found_date: list[str] | None) -> str | None:
    """The time that the camera wrote, if it wrote one."""
    start, precision, source = found_date or (None, None, None)
    return start if precision == "time" and source in ("metadata", None) else None


def edits_of(photo_id: int) -> set[int]:
    """The photos whose file names say that they are an edit of this one, or its original."""
    found = set()
    for directory, name in db.execute_sql(
        "SELECT directory_id, name FROM file WHERE photo_id = ?", (photo_id,)
    ).fetchall():
        stem = _stem(name)
        original = original_stem(stem)
        # An original looks only for the usual "-edited"; an edit that is read later looks for its original.
        start = os.fsencode(f"{stem}-" if original == stem else f"{original}.")
        for other, other_name in db.execute_sql(_NAMED, (directory, start, start + b"\xff", photo_id)):
            if original_stem(_stem(other_name)) == original:
                found.add(other)
    return found


def _stem(name: bytes) -> str:
    return PurePath(os.fsdecode(name)).stem


class Compared:
    """A photo with what is needed to compare it, loaded on demand."""

    def __init__(self, library: Library, photo: Photo) -> None:
        self._library, self.photo = library, photo
        self.size: Size = orient_size((photo.width, photo.height), turned(1, photo.turn))  # before `turn`
        self.differences: dict[int, float] = {}  # from other photos, by their ids
        self.shot_at = _shot_at(photo.found_date)

    @cached_property
    def stems(self) -> set[str]:
        return {_stem(row[0]) for row in db.execute_sql("SELECT name FROM file WHERE photo_id = ?", (self.photo.id,))}

    @cached_property
    def edits(self) -> set[int]:
        return edits_of(self.photo.id)

    @cached_property
    def faces(self) -> list[Face]:
        return list(Face.select().where(Face.photo == self.photo).order_by(Face.id))

    @cached_property
    def thumbnail(self) -> Image.Image | None:
        try:
            cached = Image.open(BytesIO(previews.thumbnail(self._library, self.photo)))
            cached.load()
            return cached.rotate(90 * self.photo.turn, expand=True) if self.photo.turn else cached
        except (UserError, OSError):
            return None

    def is_named_after(self, other: "Compared") -> bool:
        return other.photo.id in self.edits or self.photo.id in other.edits or bool(self.edits & other.edits)


def may_be_copies(first: Compared, second: Compared) -> bool:
    """What can be ruled out without loading a thumbnail."""
    if not resemblance.have_one_shape(first.size, second.size):
        return False
    if first.shot_at and second.shot_at and first.shot_at != second.shot_at:
        return False
    return not _could_be_a_burst(first, second) or first.photo.picture_digest == second.photo.picture_digest


def _could_be_a_burst(first: Compared, second: Compared) -> bool:
    lighter, heavier = sorted(one.photo.length for one in (first, second))
    alike = first.size == second.size and bool(first.shot_at) == bool(second.shot_at)
    alike &= bool(first.shot_at) or lighter > RECOMPRESSED * heavier
    return alike and set(map(fold, first.stems)).isdisjoint(map(fold, second.stems))


def difference(first: Compared, second: Compared) -> float:
    if second.photo.id not in first.differences:
        first.differences[second.photo.id] = second.differences[first.photo.id] = _difference(first, second)
    return first.differences[second.photo.id]


def _difference(first: Compared, second: Compared) -> float:
    if not (may_be_copies(first, second) and first.thumbnail and second.thumbnail):
        return np.inf
    if _could_be_a_burst(first, second):  # then only the very same pixels will do, as after a change to metadata
        return 0 if first.thumbnail.tobytes() == second.thumbnail.tobytes() else np.inf
    return resemblance.difference(first.thumbnail, first.size, second.thumbnail, second.size)


def twins_between(copy: Compared, top: Compared) -> Twins | None:
    """The faces that are in both photos, or None if they are different pictures."""
    if (fractions := _mapping(copy, top)) is None:
        return None
    before, after = (likeness.orientation_matrix(turned(1, one.photo.turn)) for one in (copy, top))
    sizes = ((one.photo.width, one.photo.height) for one in (copy, top))
    matrix = likeness.in_pixels(after @ fractions @ np.linalg.inv(before), *sizes)
    moved = [faces.carried(face, matrix) for face in copy.faces]
    boxes = np.array([[face[key] for key in ("x", "y", "width", "height")] for face in moved]).reshape(-1, 4)
    twins = [(copy.faces[own], top.faces[other]) for own, other in pair_faces(boxes, faces.boxes_of(top.faces))]
    return None if any(_are_strangers(*pair) for pair in twins) else twins


def _mapping(copy: Compared, top: Compared) -> Floats | None:
    """From fractions of the copy to fractions of the other photo."""
    if difference(copy, top) <= resemblance.LARGEST_DIFFERENCE:
        return np.eye(3)
    if copy.is_named_after(top) and copy.thumbnail and top.thumbnail:
        relation = likeness.edit_between(copy.thumbnail, top.thumbnail)
        return relation.matrix if relation else None
    return None


def _are_strangers(first: Face, second: Face) -> bool:
    clear = Embedding.select(Embedding.face).where(
        Embedding.face.in_([first.id, second.id]), Embedding.quality >= CLEAR_QUALITY
    )
    ids, vectors = faces.vectors_of(list(clear.scalars()))
    return len(ids) == 2 and float(vectors[0] @ vectors[1]) < LEAST_COSINE
