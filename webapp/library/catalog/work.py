"""Has anyone worked on this? Work is what a person decided or brought in. No scan may replace or drop it.

What a model found is no work, nor is a turn that the scan guessed, because both can be made again.
"""

from typing import Any

from peewee import SQL, fn

from webapp.models import CoveredPhoto, Face, Photo, Proposal


def on_face() -> Any:
    """The condition that a face was judged, named or described, or that a label or a proposal set marks it."""
    proposed = fn.EXISTS(Proposal.select().where(Proposal.face == Face.id))
    return Face.has_decisions() | (Face.source == "imported") | proposed


def on_faces_of_photo() -> Any:
    return fn.EXISTS(Face.select().where(Face.photo == Photo.id, on_face()))


def on_photo() -> Any:
    """The condition that there is work on a photo itself, or on any of its faces."""
    condition = on_faces_of_photo() | fn.EXISTS(CoveredPhoto.select().where(CoveredPhoto.photo == Photo.id))
    for field in Photo.marked("decided"):
        condition |= (
            fn.COALESCE(Photo.turn_source, "") == "user" if field is Photo.turn else fn.COALESCE(field, 0) != SQL("0")
        )
    return condition


def is_on(photo: Photo) -> bool:
    return bool(Photo.select().where(Photo.id == photo.id, on_photo()).exists())
