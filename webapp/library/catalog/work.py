"""Has anyone worked on this? Work is what a person decided or brought in. No scan may replace or drop it.

What a model found is no work, nor is a turn that the scan guessed, because both can be made again.
"""

from typing import Any

from peewee import fn

from webapp.database import is_set
from webapp.models import CoveredPhoto, Face, Person, Photo, Proposal


def on_face() -> Any:
    """The condition that a face was judged, named or described, or that a label or a proposal set marks it."""
    proposed = fn.EXISTS(Proposal.select().where(Proposal.face == Face.id))
    return Face.has_decisions() | (Face.source == "imported") | proposed


def fixes_box() -> Any:
    """The condition that no detector may move a face. A set's box that is below its threshold gives way."""
    return Face.has_decisions() | (on_face() & (Face.live == 1))


def on_faces_of_photo() -> Any:
    return fn.EXISTS(Face.select().where(Face.photo == Photo.id, on_face()))


def on_photo() -> Any:
    """The condition that there is work on a photo itself, or on any of its faces."""
    condition = on_faces_of_photo() | fn.EXISTS(CoveredPhoto.select().where(CoveredPhoto.photo == Photo.id))
    for field in Photo.marked("decided"):
        condition |= fn.COALESCE(Photo.turn_source, "") == "user" if field is Photo.turn else is_set(field)
    return condition


def keeps_photo() -> Any:
    """The condition that a photo stays when its file is overwritten: it has work, or shows someone who has a name."""
    named = Face.select().join(Person, on=Face.guess).where(Face.photo == Photo.id, Person.name.is_null(False))
    return on_photo() | fn.EXISTS(named)
