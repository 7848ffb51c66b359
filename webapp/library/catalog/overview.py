"""The counts that tell the user what to do next."""

from peewee import fn

from webapp.database import db
from webapp.library.catalog import people
from webapp.models import Folder, Person, Photo
from webapp.words import counted


def has_folders() -> bool:
    return bool(Folder.select().exists())


def in_a_sentence() -> str:
    photos, faces = db.execute(Photo.select(fn.COUNT(1), fn.TOTAL(Photo.face_count)).where(Photo.shown == 1)).fetchone()
    named = Person.select().where(Person.name_key.is_null(False), people.is_listed()).count()
    return (
        f"The library has {counted(photos, 'photo')} and {counted(int(faces), 'face')}: "
        f"{counted(named, 'named person', 'named people')}, {counted(people.unnamed().count(), 'group')} to name."
    )
