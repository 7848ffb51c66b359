"""Sending corrections to Immich. A plan is stored and shown first; its rows then become the record of what was sent.

A row goes from planned over started to sent or skipped, and from there to taken back. Each step looks at the face in
Immich first, so a step that is repeated after an interruption does no harm.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from peewee import ModelSelect, fn

from facecore.geometry import same_face
from facecore.work import Progress
from webapp.database import db
from webapp.library.catalog import people, visible
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library
from webapp.library.immich import client, pairing
from webapp.library.immich.client import Client, GoneError, RemoteFace, RemotePerson
from webapp.library.immich.pairing import Links
from webapp.models import Face, ImmichChange, ImmichFace, ImmichPerson, NotPerson, Person
from webapp.words import counted

Problems = list[tuple[str, str]]


def waiting() -> ModelSelect[ImmichChange]:
    return ImmichChange.select().where(ImmichChange.state.in_(["planned", "started"])).order_by(ImmichChange.id)


def last_sent() -> ModelSelect[ImmichChange]:
    """The latest sending that has not been taken back."""
    written = ImmichChange.select().where(ImmichChange.state.in_(["started", "sent"]))
    return written.where(ImmichChange.sending == written.select(fn.MAX(ImmichChange.sending))).order_by(ImmichChange.id)


def described(query: ModelSelect[ImmichChange]) -> list[tuple[Face, str]]:
    """Each change's face here, and what is to happen to it there."""
    changes, earlier = list(query), dict(db.execute(ImmichPerson.select(ImmichPerson.remote, ImmichPerson.name)))
    faces = {face.id: face for face in visible.faces_by_id(change.face_id for change in changes)}
    names = dict(db.execute(Person.select(Person.id, Person.name)))

    def words(change: ImmichChange) -> str:
        name, was = names.get(change.person_id), earlier.get(change.was) or "another person"
        if not change.was_named:
            return f"Name a face {name}" if change.remote else f"Add a face as {name}"
        return f"Move a face from {was} to {name}" if name else f"Take a face away from {was}"

    still_there = (one for one in changes if one.face_id in faces and (not one.person_id or names.get(one.person_id)))
    return [(faces[change.face_id], words(change)) for change in still_there]


def plan(library: Library) -> Steps[Problems]:
    """Work out what to change in Immich, and change nothing there. Guesses and hidden people are never sent."""
    with client.connected(library) as immich:
        found = yield from pairing.survey(immich)
    links, rows = Links(), []
    named = set(people.named().select(Person.id).scalars())
    refusals = set(db.execute(NotPerson.select(NotPerson.face, NotPerson.person)))
    had = Counter(ImmichFace.select(ImmichFace.asset).scalars())
    for done, shared in enumerate(found.shared):
        yield Progress("Comparing", done, len(found.shared))
        lost_one = had[shared.asset] > sum(face.id in links.faces for face in shared.faces)
        for face, ours in shared.pairs():
            if not ours:
                continue
            person_id, theirs = ours.person if ours.person in named else None, face.person if face else None
            if person_id:
                link = links.people.get(theirs.id if theirs else "")
                # The faces of a name that was merged here follow to the one that remains.
                differs = link.person_id != person_id if link else not (theirs and links.agree(theirs, person_id))
            else:
                differs = bool(face and (ours.id, links.here(face.named_as)) in refusals)
            if differs and (face.named_as != links.faces.get(face.id) if face else lost_one):
                found.problems.append((shared.place.relative, "has changed in Immich since its names were taken"))
            elif differs and min((box := shared.box_there(ours.box))[2:]) > 0:
                here = {"face_id": ours.id, "person_id": person_id, "place": [box, shared.frame]}
                rows.append({"asset": shared.asset, **here, **_standing(face)})
    with library.holding("immich", "another sending to Immich"), db.atomic():
        ImmichChange.delete().where(ImmichChange.state == "planned").execute()
        started = {change.face_id for change in waiting()}
        number = (ImmichChange.select(fn.MAX(ImmichChange.sending)).scalar() or 0) + (not started)
        for row in (row for row in rows if row["face_id"] not in started):
            ImmichChange.add_row(sending=number, state="planned", **row)
    return list(dict.fromkeys(found.problems))


def _standing(face: RemoteFace | None) -> dict[str, Any]:
    """How a face stands in Immich, in the columns of `ImmichChange`."""
    was = face.person.id if face and face.person else None
    return {"remote": face and face.id, "was": was, "was_named": bool(face and face.named_as)}


def send(library: Library) -> Steps[str]:
    """Carry out the plan, or what is left of it."""
    return _each(library, waiting(), "Sending", _send)


def take_back(library: Library) -> Steps[str]:
    """Give the faces of the last sending their earlier names. What was added there stays, without a name."""
    return _each(library, last_sent(), "Taking back", _take_back)


def _each(
    library: Library, query: ModelSelect[ImmichChange], step: str, write: Callable[[Client, ImmichChange], bool]
) -> Steps[str]:
    changes, done = list(query), 0
    with client.connected(library) as immich:
        for count, change in enumerate(changes):
            yield Progress(step, count, len(changes))
            with library.holding("immich", "another sending to Immich"):
                if ImmichChange.get_or_none(id=change.id, state=change.state):
                    done += write(immich, change)
    left = f" Left {len(changes) - done:,} alone that had changed meanwhile or were refused."
    return f"Changed {counted(done, 'face')} in Immich.{left if done < len(changes) else ''}"


def _send(immich: Client, change: ImmichChange) -> bool:
    faces = immich.faces(change.asset)
    face = _among(faces or [], change)
    if face and face.person and face.person.id == change.target:  # it was written just before an interruption
        return _record(change, "sent", face.id, face.person)
    ours = Face.get_or_none(Face.id == change.face_id, Face.shown == 1, Face.live == 1)
    person = people.named().where(Person.id == ours.person_id).first() if ours else None
    has_changed_here = not ours or change.person_id != (person and person.id)
    has_changed_there = any(getattr(change, column) != now for column, now in _standing(face).items())
    if faces is None or has_changed_here or has_changed_there:
        return _record(change, "skipped")
    target = _counterpart(immich, person.id, str(person.name), person.born) if person else immich.create_person()
    ImmichChange.update(state="started", target=target.id).where(ImmichChange.id == change.id).execute()
    try:
        if face:
            immich.assign(face.id, target.id)
        else:
            immich.add_face(change.asset, target.id, *change.place)
            face = _among(immich.faces(change.asset) or [], change)  # Immich does not say which id it gave
    except GoneError:  # or this one face would hold up the rest for good
        return _record(change, "skipped")
    return _record(change, "sent", face and face.id, target)


def _take_back(immich: Client, change: ImmichChange) -> bool:
    face = _among(immich.faces(change.asset) or [], change)
    if face and face.person and face.person.id == change.was:  # just before an interruption, or by hand
        return _record(change, "taken back", face.id, face.person)
    if not (face and face.person and face.person.id == change.target):
        return _record(change, "skipped")
    if not (before := immich.person(change.was) if change.was else None):
        # Immich deletes people who have no faces left, and takes a face away only by giving it to another.
        link = ImmichPerson.get_or_none(ImmichPerson.remote == change.was)
        before = _counterpart(immich, link.person_id, link.name, link.born) if link else immich.create_person()
    immich.assign(face.id, before.id)
    return _record(change, "taken back", face.id, before)


def _counterpart(immich: Client, person_id: int, name: str, born: str | None) -> RemotePerson:
    """The person in Immich: by an earlier link, or else by name, or else a new one."""
    for link in list(ImmichPerson.select().where(ImmichPerson.person == person_id).order_by(ImmichPerson.id)):
        if linked := immich.person(link.remote):
            return linked
    free = (one for one in immich.people_called(name) if not ImmichPerson.get_or_none(remote=one.id))
    is_whole_date = len(born or "") == len("1983-06-04")  # Immich knows no other
    found = next(free, None) or immich.create_person(name, born if is_whole_date else None)
    ImmichPerson.add_row(remote=found.id, person=person_id, name=found.name, born=found.born)
    return found


def _among(faces: list[RemoteFace], change: ImmichChange) -> RemoteFace | None:
    """The face that a change is about. One that it adds is known by its box."""
    if change.remote:
        return next((face for face in faces if face.id == change.remote), None)
    box, *theirs = (np.divide(box, [*frame] * 2)[None] for box, frame in [change.place, *(one[1:3] for one in faces)])
    return next((face for face, other in zip(faces, theirs, strict=True) if same_face(box, other).all()), None)


def _record(change: ImmichChange, state: str, face: str | None = None, person: RemotePerson | None = None) -> bool:
    with db.atomic():
        ImmichChange.update(state=state, remote=face or change.remote).where(ImmichChange.id == change.id).execute()
        if face and person:
            ImmichFace.delete().where(ImmichFace.remote == face).execute()
            if person.name:
                ImmichFace.add_row(remote=face, asset=change.asset, named_as=person.id)
    return state != "skipped"
