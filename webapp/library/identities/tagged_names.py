"""Working out which face a tag means, across the library. The result is a suggested name for an unnamed group."""

from collections import defaultdict

from facecore.tagging import TaggedPhoto, match_names
from webapp.database import db, listed
from webapp.library.catalog import tags
from webapp.library.core import settings
from webapp.models import Person

STEP = "Matching names with faces"

_TAGS = "SELECT photo_id, name_key, name FROM tag JOIN photo ON photo.id = photo_id WHERE shown"
# A face that is in no group stands for itself, under its negated id.
_FACES = """
    SELECT photo_id, coalesce(group_id, -face.id), tiny FROM face
    WHERE photo_id IN (SELECT photo_id FROM tag) AND live AND shown"""
_REFUSALS = """
    SELECT coalesce(group_id, -face.id), name_key FROM not_person
    JOIN face ON face.id = face_id JOIN person ON person.id = not_person.person_id WHERE name_key IS NOT NULL"""
_LONE = "SELECT 1 FROM face WHERE id = ? AND group_id IS NULL AND live AND shown AND NOT forgotten"


def is_due() -> bool:
    return bool(settings.get(tags.DUE))


def suggest_names() -> None:
    """Replace all suggestions. It writes guesses only."""
    if is_due():
        settings.put(tags.DUE, None)
    photos: dict[int, TaggedPhoto[str, int]] = defaultdict(lambda: TaggedPhoto(set(), set(), set()))
    spellings = {}
    for photo_id, key, name in db.execute_sql(_TAGS):
        photos[photo_id].names.add(key)
        spellings[key] = name
    had = dict(db.execute(Person.select(Person.id, Person.suggested_key).where(Person.suggested_key.is_null(False))))
    if not (photos or had):
        return
    for photo_id, group, tiny in db.execute_sql(_FACES):
        (photos[photo_id].background if tiny else photos[photo_id].groups).add(group)
    named = dict(db.execute(Person.select(Person.id, Person.name_key).where(Person.name_key.is_null(False))))
    matched = match_names(list(photos.values()), named, set(db.execute_sql(_REFUSALS)))
    wanted = {group: key for group, key in matched.items() if group not in named}
    with db.atomic():
        Person.update(suggested_name=None, suggested_key=None).where(
            Person.id.in_(listed(had.keys() - wanted.keys()))
        ).execute()
        for group, key in wanted.items():
            if had.get(group) != key:
                _suggest(group, spellings[key], key)


def _suggest(group: int, name: str, key: str) -> None:
    if not tags.exists(key):
        return  # forgotten meanwhile
    if group > 0:
        Person.update(suggested_name=name, suggested_key=key).where(Person.id == group, Person.forgotten == 0).execute()
    elif db.execute_sql(_LONE, (-group,)).fetchone():
        person = Person.add_row(suggested_name=name, suggested_key=key)
        db.execute_sql(
            "UPDATE face SET guess_id = ?, guessed_at = (SELECT max(tick) FROM entry) WHERE id = ?", (person, -group)
        )
