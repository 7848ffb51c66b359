"""Captions. A photo keeps what its files say apart from what a person wrote, so no scan undoes an edit."""

from collections.abc import Collection
from typing import Any

from peewee import fn

from webapp.database import db
from webapp.errors import UserError
from webapp.formats.metadata.described import LONGEST_CAPTION, tidy
from webapp.formats.metadata.redaction import Redaction
from webapp.library.catalog import visible
from webapp.library.core.history import current_actor, decision
from webapp.models import Person, Photo

TEXT: Any = fn.COALESCE(Photo.set_caption, Photo.found_caption, "")  # `Photo.caption`, in a query


def shown(photo: Photo) -> str:
    """The caption as whoever is signed in may read it."""
    return photo.caption and for_reader().text(photo.caption)


def for_reader() -> Redaction:
    """A viewer learns no hidden person's name."""
    return Redaction(()) if current_actor().sees_hidden else redaction_of(visible.hidden_names())


def redaction_of(names: Collection[str]) -> Redaction:
    """It spares the names of the people who are shown, so "Ann Lee" stays although "Ann" goes."""
    others = Person.select(Person.name).where(Person.hidden == 0, Person.name.is_null(False))
    return Redaction(names, list(others.scalars()) if names else ())


def edit(photo_id: int, text: str | None) -> None:
    """Give a photo a caption. An empty one removes it, and None goes back to what the files say."""
    if text is not None and len(text := tidy(text)) > LONGEST_CAPTION:
        raise UserError(f"A caption can have at most {LONGEST_CAPTION:,} characters.")
    with decision({None: "Restored a caption", "": "Removed a caption"}.get(text, "Edited a caption")) as made:
        photo = visible.photo(photo_id)
        if text != photo.caption:
            made.update(Photo, Photo.id == photo.id, set_caption=text)


def note_found(photo: Photo, text: str, *, is_main: bool, alone: bool) -> None:
    """Take in the caption of one of a photo's files. Any may fill a gap, and only one that is `alone` may empty it."""
    if text != (photo.found_caption or "") and (alone or (text and (is_main or not photo.found_caption))):
        Photo.update(found_caption=text).where(Photo.id == photo.id).execute()


def forget(names: Collection[str], their_photos: Any) -> None:
    """Take names out of captions for good. A single word, such as May, is taken for a name only in `their_photos`."""
    in_theirs, elsewhere = redaction_of(names), redaction_of([name for name in names if " " in name])
    captioned = Photo.select(Photo.id, Photo.found_caption, TEXT, Photo.id.in_(their_photos))
    for photo_id, found, text, is_theirs in db.execute(
        captioned.where((TEXT != "") | (Photo.found_caption != ""))
    ).fetchall():
        redaction = in_theirs if is_theirs else elsewhere
        if redaction.finds(text) or redaction.finds(found or ""):  # as an edit, or the next scan would show it again
            columns = {"found_caption": redaction.text(found or ""), "set_caption": redaction.text(text)}
            Photo.update(**columns).where(Photo.id == photo_id).execute()
