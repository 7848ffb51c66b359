"""The counts that tell the user what to do next."""

from peewee import fn

from webapp.models import Folder, Person, Photo, db
from webapp.words import counted


def has_folders() -> bool:
    return bool(Folder.select().exists())


def unnamed_groups() -> int:
    return int(Person.select().where(Person.name_key.is_null(), Person.face_count > 0, Person.hidden == 0).count())


def in_a_sentence() -> str:
    photos, faces = db.execute(Photo.select(fn.COUNT(1), fn.TOTAL(Photo.face_count)).where(Photo.shown == 1)).fetchone()
    named = Person.select().where(Person.name_key.is_null(False), Person.face_count > 0).count()
    return (
        f"The library has {counted(photos, 'photo')} and {counted(int(faces), 'face')}: "
        f"{counted(named, 'named person', 'named people')}, {counted(unnamed_groups(), 'group')} to name."
    )
