"""The names that go out with a photo, into its sidecar or its copy."""

from dataclasses import replace
from typing import Any

from peewee import fn

from webapp.database import db
from webapp.formats.labels import FaceLabel, Size
from webapp.formats.metadata.annotated import Names
from webapp.library.catalog import photos
from webapp.library.exchange.selection import Export
from webapp.library.importing import absorbing
from webapp.models import Face, Person, Photo
from webapp.words import counted

WHO = Person.id == fn.COALESCE(Face.person, Face.guess)
INCLUDING_GUESSES = "--guesses writes them too, marked so that Face Album reads them back as guesses."
SAME_SHAPE = 0.02  # a RAW file has a few more rows than the JPEG beside it


def names_in(photo: Photo, *, guesses: bool, hidden_people: bool = True) -> Names:
    """A face in a video, or in a picture that has changed since, has a name but no box that could be trusted."""
    query = Face.select(Person.name, Face.person, Face.flagged, Face.x, Face.y, Face.width, Face.height)
    query = query.join(Person, on=WHO).where(Face.photo == photo, Face.live == 1, Person.name.is_null(False))
    query = query.where(guesses or Face.person.is_null(False), hidden_people or Person.hidden == 0).order_by(Face.id)
    faces, unplaced = [], []
    for name, person_id, flagged, *box in db.execute(query):
        if photo.duration is None and not flagged:
            faces.append(FaceLabel((box[0], box[1], box[2], box[3]), name, name_is_guess=person_id is None))
        elif person_id:
            unplaced.append(name)
    rejected = [FaceLabel(face.box) for face in Face.select().where(Face.photo == photo, Face.status == "rejected")]
    return Names(faces, rejected, unplaced, lambda name: absorbing.was_seen(photo.id, FaceLabel((0, 0, 0, 0), name)))


def fitted(names: Names, photo: Photo, size: Size) -> Names:
    """For a file of this size, such as the photo's RAW file. If that has another shape, the boxes are left out."""
    scale = size[0] / photo.width
    if abs(photo.height * scale / size[1] - 1) > SAME_SHAPE:
        certain = [face.name for face in names.faces if face.name and not face.name_is_guess]
        return replace(names, faces=(), rejected=(), unplaced=[*names.unplaced, *certain])

    def scaled(face: FaceLabel) -> FaceLabel:
        x, y, width, height = (value * scale for value in face.box)
        return replace(face, box=(x, y, width, height))

    return replace(names, faces=list(map(scaled, names.faces)), rejected=list(map(scaled, names.rejected)))


def count_guesses(where: Any) -> int:
    """How many faces in these photos have a name that nobody has confirmed."""
    stills = photos.timeline(where).select(Photo.id).where(Photo.duration.is_null()).order_by()
    guessed = Face.select().join(Person, on=Face.group).where(Face.person.is_null(), Person.name.is_null(False))
    return int(guessed.where(Face.photo.in_(stills)).count())


def guesses_in_words(count: int) -> str:
    is_one = count == 1
    why = "it is a guess that nobody has confirmed" if is_one else "they are guesses that nobody has confirmed"
    return f"{counted(count, 'name')} {'is' if is_one else 'are'} left out, because {why}."


def note_guesses(export: Export) -> None:
    if not export.options.guesses and (count := count_guesses(export.where)):
        export.notes.append(f"{guesses_in_words(count)} {INCLUDING_GUESSES}")
