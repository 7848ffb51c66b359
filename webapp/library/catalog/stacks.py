"""Stacks: copies of one picture, which show and count as one photo. `scanning/stacking.py` finds them.

A copy is a photo of its own that is left out of all lists. Each of its faces has a twin in the photo on top, and SQLite
keeps what is decided about twins alike, so a copy that leaves its stack has all the names.
"""

from __future__ import annotations

from typing import Any

from peewee import ModelSelect

from webapp.errors import UserError
from webapp.library.catalog import visible
from webapp.library.core.history import decision
from webapp.models import Face, Photo


def others_in_stack(photo: Photo) -> ModelSelect[Photo]:
    """The top first, then the copies."""
    top = photo.copy_of_id or photo.id
    members = visible.photos().where((Photo.id == top) | (Photo.copy_of == top), Photo.id != photo.id)
    return members.order_by(Photo.copy_of, Photo.id)


def tops_over(photo_ids: Any = None) -> Any:
    """A query for the ids of the photos that are on top of any of these, or of any copy at all."""
    copy = Photo.alias()
    return copy.select(copy.copy_of).where(
        copy.copy_of.is_null(False), photo_ids is None or (copy.id + 0).in_(photo_ids)
    )


def unstack(photo_id: int) -> None:
    """Say that a copy is a photo of its own. It is never stacked again."""
    with decision("Took a photo out of its stack") as made:
        photo = visible.photo(photo_id)
        if photo.copy_of_id is None:
            raise UserError("This photo is not stacked under another.")
        made.update(Face, Face.photo == photo, twin=None)
        made.update(Photo, Photo.id == photo.id, unstacked=True, copy_of=None)
