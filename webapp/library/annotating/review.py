"""Judging boxes: is this a face or not?"""

from collections.abc import Collection

from webapp.database import listed
from webapp.errors import UserError
from webapp.library.catalog import visible
from webapp.library.catalog.faces import reject_within
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.models import Face
from webapp.words import counted


def judge(faces: Collection[int], not_faces: Collection[int], left_out: Collection[int] = ()) -> None:
    """Confirm some boxes, reject others and leave doubtful ones out, as one decision.

    Many doubtful boxes are real faces, too dim or small to want. Leaving one out only stops review from asking
    again: unlike a rejection, it teaches no detector, and a better one may still propose the face.
    """
    if not set(faces).isdisjoint(not_faces):
        raise UserError("A box cannot be both confirmed and rejected.")
    with decision("") as made:
        faces, not_faces, left_out = map(visible.face_ids, (faces, not_faces, left_out))
        restored = Face.select().where(Face.id.in_(listed(faces)), Face.verdict == "rejected").count()
        confirmed, rejected = confirm_within(made, faces), reject_within(made, not_faces)
        passed = made.update(Face, Face.id.in_(listed(left_out)) & (Face.live + 0 == 0), left_out=True, flagged=False)
        parts = [
            f"{'restored' if restored == confirmed else 'confirmed'} {counted(confirmed, 'face')}" if confirmed else "",
            f"rejected {counted(rejected, 'box', 'boxes')}" if rejected else "",
            f"left out {counted(passed, 'doubtful box', 'doubtful boxes')}" if passed else "",
        ]
        made.label = ", ".join(filter(None, parts)).capitalize()


def confirm(face_ids: Collection[int]) -> None:
    """Also rescues doubtful boxes and restores rejected ones."""
    judge(face_ids, ())


def reject(face_ids: Collection[int]) -> None:
    judge((), face_ids)


def confirm_within(made: Changes, face_ids: Collection[int]) -> int:
    return made.update(Face, Face.id.in_(listed(face_ids)), verdict="confirmed", flagged=False)
