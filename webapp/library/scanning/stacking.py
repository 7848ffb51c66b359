"""The scan's step that puts copies of one picture into a stack. `catalog/stacks.py` says what a stack is."""

from __future__ import annotations

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from peewee import SQL, ModelSelect, fn

from facecore.work import Progress
from webapp.database import db, listed
from webapp.formats.filenames import original_stem
from webapp.library.catalog import dating, resemblance, tags
from webapp.library.core import history
from webapp.library.core.store import Library
from webapp.library.identities import index
from webapp.library.importing import absorbing
from webapp.library.scanning import copies
from webapp.library.scanning.copies import Compared, Twins
from webapp.models import Face, NotPerson, Photo, Tag

STEP = "Stacking copies"
PAGE, SLICE_SECONDS = 500, 0.2
MOST_COMPARED = 6  # closely, with one photo; a long burst could offer hundreds
NO_DIFFERENCE = 2  # grey levels; no other photo can be closer in any way that counts
_SHARED = ("person_id", "verdict", "forgotten")  # what twins have alike
_IN_A_STACK = "SELECT 1 FROM photo WHERE copy_of_id = :id OR (id = :id AND copy_of_id)"


def waiting() -> ModelSelect[Photo]:
    return Photo.select().where(Photo.stack_due == 1)


def stack_copies(library: Library) -> Iterator[Progress]:
    done, total = 0, waiting().count()
    placed: set[tuple[int, int, int]] = set()  # clock, copy and top, or a stack would be compared anew for each copy
    while page := list(waiting().select(Photo.id).limit(PAGE).scalars()):
        fingerprints, clock = _store_fingerprints(page), history.clock()
        checked: list[int] = []
        deadline = time.monotonic() + SLICE_SECONDS
        for photo_id in page:
            if time.monotonic() > deadline or not _restack(
                library, photo_id, fingerprints.get(photo_id), clock, placed
            ):
                break
            checked.append(photo_id)
        Photo.update(stack_due=False).where(Photo.id.in_(listed(checked))).execute()
        done += len(checked)
        yield Progress(STEP, done, max(done, total))


def _store_fingerprints(photo_ids: list[int]) -> dict[int, int]:
    ids = listed(photo_ids)
    stills = f"""SELECT id, pixels, fingerprint FROM photo JOIN likeness ON photo_id = id
                 WHERE id IN {ids.sql} AND duration IS NULL"""
    with db.atomic():
        rows = [(resemblance.fingerprint(row[1]), row[0], row[2]) for row in db.execute_sql(stills, ids.params)]
        changed = [(new, photo_id) for new, photo_id, old in rows if new != old]
        db.cursor().executemany("UPDATE likeness SET fingerprint = ? WHERE photo_id = ?", changed)
    return {photo_id: fingerprint for fingerprint, photo_id, _ in rows}


def _restack(
    library: Library, photo_id: int, fingerprint: int | None, clock: int, placed: set[tuple[int, int, int]]
) -> bool:
    """Form the photo's stack anew. False if somebody decided something meanwhile, so that it must be done again."""
    if fingerprint is None:
        return True
    similar, edits = copies.similar_to(photo_id, fingerprint), copies.edits_of(photo_id)
    if not (similar or edits or db.execute_sql(_IN_A_STACK, {"id": photo_id}).fetchone()):
        return True
    members = _members(library, photo_id, similar, edits)
    if len(members) < 2:
        return True
    worked_on = _with_own_work(members)
    top, *others = sorted(members, key=lambda one: _claim_to_the_top(one, one.photo.id in worked_on), reverse=True)
    twins = {
        other: None if other.photo.id in worked_on else _twins_if_stackable(other, top)
        for other in others
        if other.photo.copy_of_id != top.photo.id or (clock, other.photo.id, top.photo.id) not in placed
    }
    if not twins and top.photo.copy_of_id is None:
        return True
    with db.atomic():
        if history.clock() != clock:
            return False
        _place(top.photo, None, [])
        for other, pairs in twins.items():
            _place(other.photo, None if pairs is None else top.photo, pairs or [])
    if any(own.forgotten != other.forgotten for pairs in twins.values() for own, other in pairs or ()):
        index.unload()  # it may hold the embeddings that were just deleted
    placed.update((clock, other.photo.id, top.photo.id) for other in twins)
    return True


def _members(library: Library, photo_id: int, similar: list[int], edits: set[int]) -> list[Compared]:
    """The photo, its edits, the one photo that it is most clearly a copy of, and all that is stacked with those."""
    ids = listed([photo_id, *similar, *edits])
    found = {
        one.id: Compared(library, one) for one in Photo.raw(f"SELECT * FROM photo WHERE id IN {ids.sql}", *ids.params)
    }
    if not (own := found.get(photo_id)):
        return []
    free = {key: one for key, one in found.items() if _is_free(one.photo) and one.photo.hidden == own.photo.hidden}
    joined = [own]
    if photo_id in free:
        joined += _closest(own, [free[key] for key in similar if key in free])
        joined += [free[key] for key in edits if key in free]
    tops = listed(one.photo.copy_of_id or one.photo.id for one in joined)
    stacked = Photo.raw(f"SELECT * FROM photo WHERE id IN {tops.sql} OR copy_of_id IN {tops.sql}", *tops.params * 2)
    return [found.get(one.id) or Compared(library, one) for one in stacked]


def _closest(own: Compared, others: list[Compared]) -> list[Compared]:
    """The one of which it is most clearly a copy, if any. Two shots of a burst may both be close enough."""
    close = {}
    for other in islice((one for one in others if copies.may_be_copies(own, one)), MOST_COMPARED):
        if (difference := copies.difference(own, other)) <= NO_DIFFERENCE:
            return [other]
        if difference <= resemblance.LARGEST_DIFFERENCE:
            close[other] = difference, other.photo.id
    return sorted(close, key=close.__getitem__)[:1]


def _is_free(photo: Photo) -> bool:
    return not photo.unstacked and photo.availability != "excluded" and photo.duration is None


def _claim_to_the_top(one: Compared, has_own_work: bool) -> tuple[Any, ...]:
    """A hidden stack stays hidden, and work stays in sight. Otherwise the original that has the most pixels wins."""
    photo, is_edit = one.photo, all(original_stem(stem) != stem for stem in one.stems)
    sound = photo.availability == "online", not photo.damaged, photo.turn_source == "user"
    best = not is_edit, photo.width * photo.height, photo.length
    return _is_free(photo), photo.hidden, has_own_work, *sound, *best, -photo.id


def _with_own_work(members: list[Compared]) -> set[int]:
    """The ids of the photos about which a person decided something that twins do not share."""
    condition: Any = SQL("0")
    for field in Photo.marked("decided"):
        if field.name not in ("turn", "hidden", "unstacked"):
            condition |= fn.COALESCE(field, 0) != SQL("0")
    placed = (Face.clicked == 1) | (Face.source == "drawn") | Face.landmarks.is_null(False)
    judged = Face.attributes.is_null(False) | fn.EXISTS(NotPerson.select().where(NotPerson.face == Face.id))
    marked = Face.select().where(Face.photo == Photo.id, placed | judged)
    chosen = Photo.select(Photo.id).where(Photo.id.in_(listed(one.photo.id for one in members)))
    return set(chosen.where(condition | fn.EXISTS(marked)).scalars())


def _twins_if_stackable(copy: Compared, top: Compared) -> Twins | None:
    """None unless it is a copy, and stacking would put no decision out of sight and overrule none."""
    if not (_is_free(copy.photo) and _is_free(top.photo)):
        return None
    if (twins := copies.twins_between(copy, top)) is None:
        return None
    paired = {own.id for own, _ in twins}
    left_over = any(face.verdict == "confirmed" and face.id not in paired for face in copy.faces)
    at_odds = any(len(_said(own, other, column)) > 1 for own, other in twins for column in _SHARED)
    at_odds |= any(_said(*pair, "forgotten") and _said(*pair, "person_id") for pair in twins)
    return None if left_over or at_odds else twins


def _said(first: Face, second: Face, column: str) -> set[Any]:
    return {getattr(face, column) for face in (first, second)} - {None, False}


def _place(photo: Photo, top: Photo | None, twins: Twins) -> None:
    Face.update(twin=None).where(Face.photo == photo, Face.twin.is_null(False)).execute()
    if photo.copy_of_id != (top.id if top else None):
        Photo.update(copy_of=top).where(Photo.id == photo.id).execute()
    for own, other in twins:
        Face.update(twin=other.id, guess=other.guess_id).where(Face.id == own.id).execute()
        # Written to one twin, a decision reaches the others.
        if decided := {column: said.pop() for column in _SHARED if (said := _said(own, other, column))}:
            columns = ", ".join(f"{column} = ?" for column in decided)
            db.execute_sql(f"UPDATE face SET {columns} WHERE id = ?", (*decided.values(), other.id))
    if top:
        dating.note_found(Photo.get_by_id(top.id), dating.found_date(photo), alone=False)
        names = list(Tag.select(Tag.name).where(Tag.photo == photo).scalars())
        tags.absorb(top.id, absorbing.new_names(top.id, names), alone=False)
