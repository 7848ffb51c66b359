"""What a scan has added: photos, who is in them, new groups and unreadable files, and what that comes to in all."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from peewee import fn

from webapp.database import db
from webapp.library.catalog import people
from webapp.library.core import settings
from webapp.models import Face, File, Person, Photo
from webapp.words import counted, photos_and_videos

UP_TO, LATEST = "scanned_up_to", "last_additions"
PEOPLE_LISTED = 6


@dataclass(frozen=True)
class Additions:
    """It holds no name, so that forgetting a person leaves none behind."""

    last_old_photo: int  # photos with a higher id are the added ones
    photos: int
    faces: int
    found: list[list[int]]  # [person, faces] for the named people who were found most often
    more_people: int
    groups: int  # unnamed ones that no older photo shows
    unreadable: int
    videos: int = 0  # among the photos
    dismissed: bool = False

    def people(self) -> list[tuple[Person, int]]:
        still_named = {one.id: one for one in people.named().where(Person.id.in_([one for one, _ in self.found]))}
        return [(still_named[person], faces) for person, faces in self.found if person in still_named]

    def headline(self) -> str:
        return f"Added {photos_and_videos(self.photos, self.videos)} with {counted(self.faces, 'face')}."

    def lines(self) -> list[str]:
        found = [f"{person.name} ({faces:,})" for person, faces in self.people()]
        found += [counted(self.more_people, "other")] if self.more_people else []
        lines = {
            self.headline(): True,
            f"Found {', '.join(found)}.": found,
            f"{counted(self.groups, 'new group')} to name.": self.groups,
            f"{counted(self.unreadable, 'file')} could not be read.": self.unreadable,
        }
        return [line for line, applies in lines.items() if applies]


def latest() -> Additions | None:
    stored = settings.get(LATEST)
    return Additions(**stored) if stored else None


def last_old_photo() -> int:
    added = latest()
    return added.last_old_photo if added else int(settings.get(UP_TO, [0])[0])


def among_the_latest() -> Any:
    """The condition that a photo is one of those that the summary counts."""
    return Photo.id.between(last_old_photo() + 1, settings.get(UP_TO, [0])[0])


def dismiss() -> None:
    if added := latest():
        settings.put(LATEST, asdict(replace(added, dismissed=True)))


def note_end_of_scan() -> None:
    """Sum up what has come since a scan last ran to its end. One that adds nothing leaves the summary as it was."""
    old_photo, old_file = before = settings.get(UP_TO, [0, 0])
    now = [Photo.select(fn.MAX(Photo.id)).scalar() or 0, File.select(fn.MAX(File.id)).scalar() or 0]
    if now == before:
        return
    photos, videos, faces = _counts(Photo.id > old_photo, Photo.shown + 0 == 1)
    unreadable = File.select().where(File.id > old_file, File.state == "unreadable").count()
    if photos or unreadable:
        query = Face.select(Person.id, Person.name_key, Person.face_count, fn.COUNT(1)).join(
            Person, on=Face.group + 0 == Person.id
        )
        rows = db.execute(query.where(Face.photo > old_photo, Person.hidden == 0).group_by(Person.id)).fetchall()
        named = sorted(([person, new] for person, name, _, new in rows if name), key=lambda row: -row[1])
        groups = sum(not name and new == total for _, name, total, new in rows)
        found, more = named[:PEOPLE_LISTED], len(named[PEOPLE_LISTED:])
        settings.put(LATEST, asdict(Additions(old_photo, photos, faces, found, more, groups, unreadable, videos)))
    settings.put(UP_TO, now)


def _counts(*conditions: Any) -> list[int]:
    """Of the photos that match, the videos among them, and their faces."""
    query = Photo.select(fn.COUNT(1), fn.COUNT(Photo.duration), fn.TOTAL(Photo.face_count)).where(*conditions)
    return list(map(int, db.execute(query).fetchone()))


def total_in_words() -> str:
    photos, videos, faces = _counts(Photo.shown == 1)
    named = Person.select().where(Person.name_key.is_null(False), people.is_listed()).count()
    return (
        f"The library has {photos_and_videos(photos, videos)} {'with' if videos else 'and'} {counted(faces, 'face')}: "
        f"{counted(named, 'named person', 'named people')}, {counted(people.unnamed().count(), 'group')} to name."
    )
