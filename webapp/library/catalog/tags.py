"""Tags: the names that a photo's files give without saying which face is meant."""

from collections.abc import Iterable
from typing import Any

import xxhash

from webapp.database import db, listed
from webapp.errors import UserError
from webapp.library.catalog import visible
from webapp.library.core import settings
from webapp.library.core.history import decision
from webapp.library.core.names import name_columns, name_key, search_key
from webapp.models import Face, Person, Photo, SeenLabel, Tag

DUE = "tags_due"  # the setting that says that tags have changed since they were matched with faces
MOST_IN_A_PHOTO = 200

_EACH_NAME = """
    WITH RECURSIVE seen(key) AS (
        SELECT min(search_key) FROM tag
        UNION ALL SELECT (SELECT min(search_key) FROM tag WHERE search_key > key) FROM seen WHERE key IS NOT NULL)
    SELECT name, name_key, search_key FROM seen JOIN tag ON tag.id = (
        SELECT tag.id FROM tag JOIN photo ON photo.id = photo_id WHERE search_key = key AND +shown LIMIT 1)"""


def absorb(photo_id: int, names: list[str], with_region: Iterable[str] = (), *, alone: bool) -> None:
    """Take in a file's tags. If it is `alone` in holding the photo, those that it has dropped go.

    A tag is read once, so one that was removed or forgotten here does not come back.
    """
    wanted = {columns["name_key"]: columns for columns in filter(None, map(_columns, names[:MOST_IN_A_PHOTO]))}
    for name in with_region:  # programs list those too, but there is no doubt which face they mean
        wanted.pop(name_key(name), None)
    had = db.execute_sql("SELECT name_key FROM tag WHERE photo_id = ?", (photo_id,)).fetchall() if alone else []
    changed = False
    for key in {row[0] for row in had} - wanted.keys():
        Tag.delete().where(Tag.photo == photo_id, Tag.name_key == key).execute()
        SeenLabel.delete().where(SeenLabel.photo == photo_id, SeenLabel.digest == _digest(key)).execute()
        changed = True
    for key, columns in wanted.items():
        note = "INSERT OR IGNORE INTO seen_label (photo_id, digest) VALUES (?, ?)"
        if db.execute_sql(note, (photo_id, _digest(key))).rowcount:
            Tag.add_row(photo=photo_id, **columns)
            changed = True
    if changed:
        settings.put(DUE, True)


def hand_over(old_id: int, new_id: int) -> None:
    """Two photos have turned out to be one. A name that was removed or forgotten in either stays away."""
    absorb(new_id, list(Tag.select(Tag.name).where(Tag.photo == old_id).scalars()), alone=False)
    db.execute_sql("UPDATE OR IGNORE seen_label SET photo_id = ? WHERE photo_id = ?", (new_id, old_id))


def _columns(name: str) -> dict[str, str] | None:
    try:
        return name_columns(name)
    except UserError:  # nobody could be called that
        return None


def _digest(key: str) -> str:
    return xxhash.xxh3_64_hexdigest(f"tag {key}".encode())


def was_removed(photo_id: int, name: str) -> bool:
    """Whether the photo's files gave this tag, and it has since been removed or forgotten here."""
    key = name_key(name)
    was_read = SeenLabel.select().where(SeenLabel.photo == photo_id, SeenLabel.digest == _digest(key)).exists()
    return was_read and not Tag.select().where(Tag.photo == photo_id, Tag.name_key == key).exists()


def without_a_face(photo: Photo) -> list[Tag]:
    """The photo's tags, apart from the names that one of its faces has."""
    on_faces = (
        Face.select(Person.name_key)
        .join(Person, on=Face.group)
        .where(Face.photo == photo, Person.name_key.is_null(False))
    )
    own = Tag.select().where(Tag.photo == photo, visible.name_in_reach(Tag.name_key))
    return list(own.where(Tag.name_key.not_in(on_faces)).order_by(Tag.id))


def remove(tag_id: int) -> None:
    """Say that the person is not in the photo after all. The file is left as it is."""
    tag = visible.one(
        Tag.select().where(Tag.photo.in_(visible.photos().select(Photo.id).where(Photo.id == Tag.photo))), tag_id
    )
    with decision("Removed a name from a photo") as made:
        made.delete(Tag, Tag.id == tag.id)
        settings.put(DUE, True)


def forget(key: str | None) -> None:
    Tag.delete().where(Tag.name_key == key).execute()
    Person.update(suggested_name=None, suggested_key=None).where(Person.suggested_key == key).execute()


def all_names() -> list[tuple[str, str, str]]:
    """Each name that a shown photo is tagged with, and its `name_key` and `search_key`."""
    withheld = set(Person.select(Person.name_key).where(~visible.person_not_withheld(), Person.hidden == 1).scalars())
    return [row for row in db.execute_sql(_EACH_NAME) if row[1] not in withheld]


def keys_like(text: str) -> list[str]:
    """The `name_key` of each tag that is this name, with or without accents."""
    query = (
        Tag.select(Tag.name_key).distinct().join(Photo).where(Tag.search_key == search_key(text), Photo.shown + 0 == 1)
    )
    return list(query.where(visible.name_in_reach(Tag.name_key)).scalars())


def exists(key: str) -> bool:
    return bool(Tag.select().where(Tag.search_key == search_key(key), Tag.name_key == key).exists())


def photos_of(keys: list[str]) -> Any:
    """A query for the ids of the photos that have one of these tags, or a group that is taken to have such a name."""
    tagged = Tag.select(Tag.photo).where(Tag.search_key.in_(list(map(search_key, keys))), Tag.name_key.in_(keys))
    return tagged + Face.select(Face.photo).where(Face.group.in_(listed(groups_called(keys))))


def groups_called(keys: list[str]) -> list[int]:
    """The unnamed groups for which one of these names is suggested."""
    return list(Person.select(Person.id).where(Person.suggested_key.in_(keys), Person.name.is_null()).scalars())
