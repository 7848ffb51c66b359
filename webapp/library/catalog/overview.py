"""The counts that tell the user what to do next."""

from __future__ import annotations

from peewee import ModelSelect, fn

from webapp.database import db
from webapp.library.catalog import people
from webapp.models import Folder, Person, Photo
from webapp.words import counted, photos_and_videos


def has_folders() -> bool:
    return bool(Folder.select().exists())


def count_in_words(listing: ModelSelect[Photo]) -> str:
    return photos_and_videos(listing.count(), listing.where(Photo.duration.is_null(False)).count())


def in_a_sentence() -> str:
    counts = Photo.select(fn.COUNT(1), fn.COUNT(Photo.duration), fn.TOTAL(Photo.face_count))
    total, videos, faces = db.execute(counts.where(Photo.shown == 1)).fetchone()
    named = Person.select().where(Person.name_key.is_null(False), people.is_listed()).count()
    held = f"{photos_and_videos(total, videos)} {'with' if videos else 'and'}"
    return (
        f"The library has {held} {counted(int(faces), 'face')}: "
        f"{counted(named, 'named person', 'named people')}, {counted(people.unnamed().count(), 'group')} to name."
    )
