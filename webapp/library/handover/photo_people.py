"""What goes out with a photo, into its sidecar or its copy."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from peewee import fn

from facecore.arrays import Floats
from webapp.database import db
from webapp.formats.filenames import fold
from webapp.formats.labels import FaceLabel, Size
from webapp.formats.metadata import xmp_people
from webapp.formats.metadata.annotated import Annotations
from webapp.formats.metadata.dates import Source
from webapp.formats.video.opened_video import open_media
from webapp.library.catalog import dating, photos, tags
from webapp.library.catalog.faces import carried_labels
from webapp.library.exchange.selection import Export
from webapp.library.importing import absorbing
from webapp.models import Face, Person, Photo
from webapp.words import counted

WHO = Person.id == fn.COALESCE(Face.person, Face.guess)
INCLUDING_GUESSES = "--guesses writes them too, marked so that Face Album reads them back as guesses."


class Posed(NamedTuple):
    """The arguments of `open_media`, for a worker."""

    path: Path
    turn: int
    orientation: int
    page: int = 0


class Found(NamedTuple):
    """What a file and its sidecar say now."""

    size: Size
    labels: list[FaceLabel]
    names: list[str]  # with or without a face
    sidecar: Path | None


def found_in(file: Posed) -> Found:
    """For a worker process."""
    opened = open_media(*file)
    names = [*xmp_people.all_names(opened.sidecar.xmp), *xmp_people.all_names(opened.embedded.xmp)]
    return Found(opened.picture.size, opened.labels(), [*names, *opened.tagged_names()], opened.sidecar.path)


def annotations(photo: Photo, found: Found, *, guesses: bool, hidden: bool = True) -> Annotations:
    """A face in a video, or in a picture that has changed since, has a name but no box that could be trusted."""
    query = Face.select(Person.name, Face.person, Face.flagged, Face.x, Face.y, Face.width, Face.height)
    query = query.join(Person, on=WHO).where(Face.photo == photo, Face.live == 1, Person.name.is_null(False))
    query = query.where(guesses or Face.person.is_null(False), hidden or Person.hidden == 0).order_by(Face.id)
    placed: list[FaceLabel] = []
    others: list[FaceLabel] = []
    for name, person_id, flagged, *box in db.execute(query):
        face = FaceLabel((box[0], box[1], box[2], box[3]), name, name_is_guess=person_id is None)
        (others if flagged or photo.duration is not None else placed).append(face)
    present = {fold(face.name or "") for face in (*placed, *others)}
    absent = [name for name in found.names if fold(name) not in present]
    return Annotations(
        placed,
        others,
        withdrawn=boxes_in(photo, Face.status == "rejected"),
        former=[name for name in absent if was_on_a_face(photo, name) or tags.was_removed(photo.id, name)],
        date=dating.date_of(photo),
        dated_by_hand=photo.date_source == Source.USER,
        caption=photo.caption if photo.set_caption is not None else photo.found_caption or None,
    )


def boxes_in(photo: Photo, where: Any) -> list[FaceLabel]:
    return [FaceLabel(face.box) for face in Face.select().where(Face.photo == photo, where)]


def unplaced(name: str) -> FaceLabel:
    return FaceLabel((0, 0, 0, 0), name)


def was_on_a_face(photo: Photo, name: str) -> bool:
    """Whether the library has read this name from a region of the photo, or written it into one."""
    return absorbing.was_seen(photo.id, unplaced(name))


def carried(known: Annotations, matrix: Floats, size: Size) -> Annotations:
    """For another rendition of the photo, without the faces that it cuts off."""
    faces, withdrawn = (carried_labels(labels, matrix, size) for labels in (known.faces, known.withdrawn))
    return replace(known, faces=faces, withdrawn=withdrawn)


def count_guesses(where: Any, *, videos: bool = True) -> int:
    """How many faces in these photos have a name that nobody has confirmed."""
    chosen = photos.timeline(where).select(Photo.id).where(videos or Photo.duration.is_null()).order_by()
    guessed = Face.select().join(Person, on=Face.group).where(Face.person.is_null(), Person.name.is_null(False))
    return int(guessed.where(Face.photo.in_(chosen)).count())


def guesses_in_words(count: int) -> str:
    is_one = count == 1
    why = "it is a guess that nobody has confirmed" if is_one else "they are guesses that nobody has confirmed"
    return f"{counted(count, 'name')} {'is' if is_one else 'are'} left out, because {why}."


def note_guesses(export: Export, *, videos: bool) -> None:
    if not export.options.guesses and (count := count_guesses(export.where, videos=videos)):
        export.notes.append(f"{guesses_in_words(count)} {INCLUDING_GUESSES}")
