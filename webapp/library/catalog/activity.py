"""The history as people read it: each entry with the photos, faces and people that it was about."""

from dataclasses import dataclass

from peewee import JOIN

from webapp.database import listed
from webapp.library.catalog import people, visible
from webapp.library.core import touches
from webapp.library.core.touches import Role
from webapp.models import Account, Entry, Face, Person, Photo, Touch

MOST_PICTURES = 6
MOST_PEOPLE = 3
SAMPLED = 200  # rows of a large entry; undoing it checks them all


@dataclass(frozen=True)
class Activity:
    """An entry, and the first few of what it touched that may still be seen."""

    entry: Entry
    photos: list[Photo]
    faces: list[Face]
    people: list[Person]
    has_more: bool  # pictures than these
    about_people: bool  # it changed a person, and not only which faces are theirs

    @property
    def photo(self) -> Photo | None:
        """The photo, if it all happened in one."""
        return self.photos[0] if len(self.photos) == 1 else None


def entries(before: int | None, limit: int, *, photo: Photo | None = None, person: Person | None = None) -> list[Entry]:
    """Everyone's entries, or those about a photo or a person, newest first, starting below an id."""
    query = Entry.select(Entry, Account).join(Account, JOIN.LEFT_OUTER).order_by(Entry.id.desc()).limit(limit)
    if photo:
        query = query.where(Entry.id.in_(touches.entries_about(Photo, [photo.id])))
    if person:
        query = query.where(Entry.id.in_(touches.entries_about(Person, people.predecessors(person.id))))
    return list(query.where(Entry.id < before) if before else query)


def describe(listing: list[Entry], photo: Photo | None = None) -> list[Activity]:
    """With `photo`, an entry shows only its faces in that photo."""
    photo_ids = touches.rows(listing, Photo, limit=MOST_PICTURES + 1)
    face_ids = touches.rows(listing, Face, limit=MOST_PICTURES + 1)
    person_ids = touches.rows(listing, Person, limit=MOST_PICTURES)
    changed_people = touches.rows(listing, Person, Role.DECIDED, limit=1)
    if photo:
        photo_ids = {entry.id: [photo.id] for entry in listing}
        face_ids = {entry.id: _faces_in(entry, photo) for entry in listing}

    photos = {one.id: one for one in visible.photos().where(Photo.id.in_(listed(_union(photo_ids))))}
    faces = {one.id: one for one in visible.faces_by_id(_union(face_ids))}
    successors = {one: people.successor(one) for one in _union(person_ids)}
    persons = {
        one.id: one for one in visible.people().where(Person.id.in_(listed(successors.values())), people.exists())
    }

    def described(entry: Entry) -> Activity:
        theirs = dict.fromkeys(persons[successors[one]] for one in person_ids[entry.id] if successors[one] in persons)
        return Activity(
            entry,
            [photos[one] for one in photo_ids[entry.id][:MOST_PICTURES] if one in photos],
            [faces[one] for one in face_ids[entry.id][:MOST_PICTURES] if one in faces],
            sorted(theirs, key=lambda person: person.name is None)[:MOST_PEOPLE],
            has_more=len(face_ids[entry.id] or photo_ids[entry.id]) > MOST_PICTURES,
            about_people=bool(changed_people[entry.id]),
        )

    return [described(entry) for entry in listing]


def _union(ids: dict[int, list[int]]) -> set[int]:
    return set().union(*ids.values())


def _faces_in(entry: Entry, photo: Photo) -> list[int]:
    theirs = Touch.row_id.in_(Face.select(Face.id).where(Face.photo == photo))
    query = Touch.select(Touch.row_id).where(Touch.entry == entry, Touch.table_name == "face", theirs)
    return list(query.limit(MOST_PICTURES + 1).scalars())


def blocked_by(entry: Entry) -> Entry | None:
    """A later entry that must be undone before this one can be."""
    return touches.dependent(entry, most_rows=SAMPLED)
