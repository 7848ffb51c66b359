"""Links by which a relative who has no account says who is in some photos. The answers become suggestions.

Like a session, a link is a random secret of which only the digest is stored.
"""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from peewee import AutoField, DateTimeField, ForeignKeyField, IntegerField, ModelSelect, TextField, fn

from webapp.database import JsonField, Table, db, listed
from webapp.errors import NotFoundError, UserError
from webapp.formats.group_captions import doubted
from webapp.library.accounts.credentials import digest_of
from webapp.library.catalog import people, photos, rows, suggestions, visible
from webapp.library.core.changes import Changes
from webapp.library.core.names import clean_name
from webapp.models import Account, Face, Person, Photo, Suggestion

MOST_FACES = 300
ANSWERS_PER_FACE = 3  # on average, so that a slip can be corrected
LIFETIMES = (7, 30, 90)  # days
LONGEST_RELATIVE = 60


class Invitation(Table):
    id = AutoField()
    digest = TextField()
    relative = TextField()  # who is asked
    account = ForeignKeyField(Account, backref="+")
    expires_at = DateTimeField()
    face_ids = JsonField()  # in the order of the questions
    reached = IntegerField(default=0)  # how many of them the relative has been through
    answers = IntegerField(default=0)


def among(face_ids: Iterable[int]) -> list[Face]:
    """Those that can be asked about, in the order given."""
    return visible.faces_by_id(face_ids, visible.face_on_show())[:MOST_FACES]


def of_groups(person_ids: Iterable[int] | None = None) -> list[Face]:
    """One face of each of these people, or else of each unnamed group: the one with the most pixels."""
    wanted = list(person_ids or people.unnamed().select(Person.id).limit(MOST_FACES).scalars())
    largest = Face.select(Face.group, Face.id, fn.MAX(Face.height)).where(Face.group.in_(listed(wanted)))
    found = {group: face for group, face, _ in db.execute(largest.group_by(Face.group))}
    return among(found[group] for group in wanted if group in found)


def in_photos(where: Any) -> list[Face]:
    """The faces without a name, along the rows of each photo, and only the first of each group."""
    named = Person.select().where(Person.id == Face.group, Person.name.is_null(False))
    nameless = Face.select().where(visible.face_on_show(), ~fn.EXISTS(named))
    chosen = photos.timeline(where & fn.EXISTS(nameless.where(Face.photo == Photo.id))).select(Photo.id)
    by_photo: dict[int, list[Face]] = {photo_id: [] for photo_id in chosen.limit(2 * MOST_FACES).scalars()}
    for face in nameless.where(Face.photo.in_(listed(by_photo))):
        by_photo[face.photo_id].append(face)
    first: dict[object, Face] = {}
    for face in (face for faces in by_photo.values() for row in rows.in_rows(faces) for face in row):
        first.setdefault(face.group_id or face, face)
        if len(first) == MOST_FACES:
            break
    return list(first.values())


def showing_hidden_people(faces: Iterable[Face]) -> set[int]:
    """Those of the faces' photos that also show someone who is hidden or forgotten, as a gallery's pictures may."""
    beside = Face.select(Face.photo).where(Face.photo.in_(listed(face.photo_id for face in faces)), Face.live + 0 == 1)
    return set(beside.where(~visible.face_on_show()).scalars())


def invite(account: Account, relative: str, face_ids: Iterable[int], days: int) -> str:
    """The link's secret, which cannot be shown again."""
    if not (faces := among(face_ids)):
        raise UserError("There is no face to ask about.")
    if days not in LIFETIMES:
        raise UserError(f"A link lasts for one of these numbers of days: {', '.join(map(str, LIFETIMES))}.")
    if len(relative := clean_name(relative)) > LONGEST_RELATIVE:
        raise UserError(f"This name can have at most {LONGEST_RELATIVE} characters.")
    secret, now = secrets.token_hex(16), datetime.now()
    with db.atomic():
        Invitation.delete().where(Invitation.expires_at < now).execute()
        ends = now + timedelta(days=days)
        ids = [face.id for face in faces]
        Invitation.create(digest=digest_of(secret), relative=relative, account=account, expires_at=ends, face_ids=ids)
    return secret


def in_force() -> ModelSelect[Invitation]:
    """A link ends with its maker's right to make it."""
    query = Invitation.select(Invitation, Account).join(Account).where(Account.active == 1, Account.role != "viewer")
    return query.where(Invitation.expires_at > datetime.now()).order_by(Invitation.id.desc())


def opened(secret: str) -> Invitation:
    if invitation := in_force().where(Invitation.digest == digest_of(secret)).get_or_none():
        return invitation
    raise NotFoundError("This link does not work, or no longer. Please ask for a new one.")


def questions(invitation: Invitation) -> dict[int, int]:
    """The ids of the faces by their number from 1, without those that have been hidden or forgotten since."""
    askable = set(visible.face_ids(invitation.face_ids, visible.face_on_show()))
    return {number: face_id for number, face_id in enumerate(invitation.face_ids, 1) if face_id in askable}


def face_of(invitation: Invitation, number: int) -> Face:
    if face_id := questions(invitation).get(number):
        return Face.get_by_id(face_id)
    raise NotFoundError("This picture is no longer part of the questions.")


def answer(secret: str, number: int, text: str) -> None:
    """An empty text is "I don't know". An answer is no decision, and so is in nobody's history."""
    with db.atomic():
        invitation = opened(secret)
        face = face_of(invitation, number)
        if text.strip(" ?"):
            if invitation.answers >= ANSWERS_PER_FACE * len(invitation.face_ids):
                raise UserError("This link has taken all the answers that it can. Please ask for a new one.")
            said = doubted(clean_name(text))
            sources = invitation.relative, f"{invitation.relative} (not sure)"
            earlier = (Suggestion.face == face) & Suggestion.source.in_(sources) & (Suggestion.answered == 0)
            Suggestion.delete().where(earlier).execute()
            suggestions.add(Changes(), [suggestions.Suggested(face.id, said.name)], sources[said.doubtful])
            invitation.answers += 1
        invitation.reached = max(invitation.reached, number)
        invitation.save()
