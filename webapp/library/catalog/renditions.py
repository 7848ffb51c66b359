"""The renditions of a picture: its original, smaller copies, edits, a RAW file, a Live Photo's clip.

The best one that can be reached is the main rendition. The photo is shown from it, and its faces are in its frame. When
another becomes the best, the faces are carried over, and nothing else about the photo changes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from peewee import ModelSelect, fn

from facecore.arrays import Floats
from facecore.registration import in_pixels
from webapp.database import Table
from webapp.errors import UserError
from webapp.formats.filenames import Kind
from webapp.formats.labels import Size
from webapp.formats.orientation import chain, inverse, orient_size, orientation_matrix, turned
from webapp.library.catalog import faces, matching, photos, previews, visible, work
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.library.core.store import Library
from webapp.models import Embedding, Face, File, Photo, Rendition

IN_PLACE = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]  # the placement of a rendition that shows the same frame
MOST_LISTED = 20
RAW_WEIGHT = 0.2  # a developed picture with this share of a RAW file's pixels is better than that


def frame_of(photo: Photo, rendition: Rendition, orientation: int) -> tuple[Floats, Size]:
    """The matrix (2, 3) from the photo's pixels to those of a rendition under this orientation, and its size."""
    view = chain(inverse(rendition.orientation), orientation)
    to_photo = orientation_matrix(turned(1, photo.turn)) @ rendition.placement
    size = orient_size(rendition.size, view)
    return in_pixels(orientation_matrix(view) @ np.linalg.inv(to_photo), (photo.width, photo.height), size), size


def turn_of(photo: Photo, rendition: Rendition) -> int:
    """The turn that shows a rendition the same way up as the photo."""
    return max(range(4), key=lambda turn: frame_of(photo, rendition, turned(rendition.orientation, turn))[0][1, 1])


def is_clip(rendition: Rendition, photo: Photo) -> bool:
    return rendition.duration is not None and photo.duration is None


def photo_columns(rendition: Rendition, turn: int = 0) -> dict[str, Any]:
    """What a photo takes from its main rendition."""
    likeness, (width, height) = bytes(rendition.likeness), orient_size(rendition.size, turned(1, turn))
    same = {
        name: getattr(rendition, name) for name in ("digest", "length", "page", "orientation", "duration", "damaged")
    }
    return same | {
        "width": width,
        "height": height,
        "turn": turn,
        "picture_digest": matching.picture_digest(likeness, rendition.duration),
        "fingerprint": None if rendition.duration else matching.fingerprint(likeness),
    }


def _best_first(photo: Photo) -> list[Rendition]:
    """The renditions that can be read now."""
    usable = f"""SELECT rendition.* FROM file CROSS JOIN rendition USING (digest)
        WHERE file.photo_id = ? AND +reachable AND +state = 'read' AND (duration IS NULL) = ? GROUP BY digest
        ORDER BY damaged, is_edit, width * height * iif(kind = 'raw', {RAW_WEIGHT}, 1) DESC,
            rendition.length * iif(digest = ?, 1, {matching.RECOMPRESSED}) DESC LIMIT {MOST_LISTED}"""
    return list(Rendition.raw(usable, photo.id, photo.duration is None, photo.digest))  # new tags change nothing


def cuts_off_work(photo: Photo, rendition: Rendition) -> bool:
    matrix, size = frame_of(photo, rendition, rendition.orientation)
    worked_on = Face.select().where(Face.photo == photo, Face.live == 1, work.on_face())
    return not all(faces.lies_within(face.box, matrix, size) for face in worked_on)


def best(photo: Photo) -> Rendition | None:
    """The rendition that should be the main one. A crop that would lose work cannot be."""
    return next(
        (one for one in _best_first(photo) if one.digest == photo.digest or not cuts_off_work(photo, one)), None
    )


def choose_main(library: Library, photo: Photo) -> None:
    """Follow the files that have come or gone."""
    Photo.update(main_due=False).where(Photo.id == photo.id).execute()
    if not (main := best(photo)):
        _release_the_rest(photo)
    elif main.digest != photo.digest:
        old = previews.thumbnail_path(library, photo)
        same_frame = np.allclose(main.placement, IN_PLACE)
        thumbnail = old.read_bytes() if same_frame and old.exists() else None
        previews.discard(library, [photo])
        # A drive that comes and goes must not have every face described again.
        kept = list(Embedding.select(Embedding, Face).join(Face).where(Face.photo == photo))
        photo = make_main(Changes(), photo, main, **{} if same_frame else {"redetect": not photo.complete})
        there = set(Face.select(Face.id).where(Face.photo == photo).scalars())
        for one in (one for one in kept if one.face_id in there):
            faces.store_embedding(one.face_id, one.model, np.frombuffer(one.vector, "<f4"), one.quality)
            Face.update(grouped=one.face.grouped).where(Face.id == one.face_id).execute()
        if thumbnail:
            previews.keep(previews.thumbnail_path(library, photo), thumbnail)


def _release_the_rest(photo: Photo) -> None:
    """No file can show the whole picture, so a Live Photo's clip is read again as a video, unless it was hidden.

    A crop becomes a photo of its own, unless the whole picture is only offline.
    """
    own = File.select(File.digest).where(File.photo == photo)
    if not own.where(File.digest == photo.digest, File.state != "excluded").exists():
        for crop in _best_first(photo)[:1]:
            separate(Changes(), photo, crop)
    clips = list(own.where(File.kind == Kind.VIDEO, File.reachable == 1, File.state == "read").scalars())
    if clips and photo.duration is None and not photo.hidden:
        Rendition.delete().where(Rendition.digest.in_(clips)).execute()
        File.update(photo=None).where(File.photo == photo, File.digest.in_(clips)).execute()
        # Should the still come back, it is read again, and asks for its clip.
        File.update(state="edited").where(File.photo == photo, File.state == "read").execute()


def make_main(changes: Changes, photo: Photo, rendition: Rendition, turn: int | None = None, **columns: Any) -> Photo:
    """Carry the photo's faces into this rendition's frame. Those that it cuts off go."""
    turn = turn_of(photo, rendition) if turn is None else turn
    matrix, size = frame_of(photo, rendition, turned(rendition.orientation, turn))
    if not np.allclose(matrix, np.eye(2, 3)):
        own = Face.select().where(Face.photo == photo)
        changes.delete(Face, Face.id.in_([face.id for face in own if not faces.lies_within(face.box, matrix, size)]))
        faces.carry_all(changes, photo, matrix)
    if not np.allclose(rendition.placement, IN_PLACE):
        back, all_of_them = np.linalg.inv(rendition.placement), Rendition.select().where(Rendition.photo == photo)
        changes.update_each(
            Rendition, {one.id: {"placement": (back @ one.placement).round(9).tolist()} for one in all_of_them}
        )
    changes.update(Photo, Photo.id == photo.id, **photo_columns(rendition, turn), **columns)
    return Photo.get_by_id(photo.id)


def separate(changes: Changes, photo: Photo, rendition: Rendition, **columns: Any) -> Photo:
    """Make a rendition a photo of its own, with a copy of the work on the faces that it shows."""
    copy = Photo.get_by_id(_copy_row(changes, photo, digest=rendition.digest, **columns))
    changes.update(Rendition, Rendition.id == rendition.id, photo=copy.id)
    return make_main(changes, copy, rendition)


def _copy_row(changes: Changes, row: Table, **changed: Any) -> int:
    values = {field.name: row.__data__.get(field.name) for field in row.stored_fields()}
    copy_id = changes.insert(type(row), **values | changed)
    for key in row.parts():
        for part in list(key.model.select().where(key == row)):
            _copy_row(changes, part, **{key.name: copy_id})
    return copy_id


def unstack(photo_id: int, rendition_id: int) -> None:
    """Say that one of a photo's renditions is a picture of its own."""
    with decision("Took a photo out of its stack") as made:
        photo = visible.photo(photo_id)
        rendition = visible.one(Rendition.select().where(Rendition.photo == photo), rendition_id)
        if rendition.digest == photo.digest or is_clip(rendition, photo):
            raise UserError("This file is no copy of the photo.")
        photos.hold_frame(made, photo)
        separate(made, photo, rendition, unstacked=True)


def others_of(photo: Photo) -> list[tuple[Rendition, File]]:
    """The renditions beside the main one that are in the library's folders, each with one of its files."""
    files = photos.files_with_paths().where(File.photo == photo, File.digest != photo.digest, File.state != "excluded")
    by_digest = {file.digest: file for file in files.group_by(File.digest).order_by(File.id).limit(MOST_LISTED)}
    return [(one, by_digest[one.digest]) for one in Rendition.select().where(Rendition.digest.in_(list(by_digest)))]


def _with_several() -> Any:
    """A query for the ids of the photos that have had more than one rendition."""
    return Rendition.select(Rendition.photo).group_by(Rendition.photo).having(fn.COUNT(1) > 1)


def other_files() -> ModelSelect[File]:
    """The files that hold another rendition than their photo's main one."""
    return File.select().where(
        File.photo.in_(_with_several()), ~File.holds_main(), File.length > 0, File.state != "excluded"
    )


def without_their_best() -> Any:
    """A query for the ids of the photos that are shown from a smaller copy or an edit, since the original is gone."""
    main, there = Rendition.alias(), File.select().where(File.photo == Photo.id, File.digest == Rendition.digest)
    larger = Rendition.width * Rendition.height * matching.RESIZED**2 > Photo.width * Photo.height
    better = (Rendition.is_edit == 0) & (Rendition.damaged == 0) & (larger | (main.is_edit == 1))
    query = Photo.select(Photo.id).join(main, on=main.digest == Photo.digest).switch(Photo).join(Rendition)
    gone = ~fn.EXISTS(there.where(File.reachable + 0 == 1, File.state != "excluded"))
    return query.where(
        Photo.id.in_(_with_several()), better, gone, Rendition.duration.is_null() == Photo.duration.is_null()
    )
