"""Removing a person's name and the embeddings of their faces for good."""

from typing import Any

from webapp.database import db, listed
from webapp.errors import ConflictError
from webapp.formats.metadata.redaction import Redaction
from webapp.library.catalog import captions, people, tags
from webapp.library.core import history
from webapp.library.core.changes import mentioned
from webapp.library.core.names import name_key
from webapp.library.identities import index
from webapp.models import Change, Entry, Face, Person, Proposal, Suggestion, Tag, VideoScan


def forget(person_id: int, revision: int | None = None) -> None:
    """Their boxes stay, nameless, so that no scan finds, describes and groups those faces again.

    `revision` is the person's when the user was asked: someone merged in since must not go with them.
    """
    with db.atomic():
        person = people.as_shown(person_id)
        if revision is not None and person.revision != revision:
            raise ConflictError("Not forgotten. This person's faces changed meanwhile; look at them again first.")
        emptied = Person.select(Person.id).where(Person.name_key == (person.name_key or ""), ~people.exists())
        selves = people.predecessors(person.id).union(emptied.scalars())
        them = listed(selves)
        theirs = Face.person.in_(them) | (Face.guess.in_(them) & Face.person.is_null())
        faces = set(Face.select(Face.id).where(theirs).scalars())
        keys = {person.name_key or person.suggested_key, *(other.name_key for other in person.other_names)}
        keys |= _earlier_tags(selves, faces)
        names = list(filter(None, {*keys, person.name, *(other.name for other in person.other_names)}))
        with_a_face = Face.select(Face.photo).where(Face.id.in_(listed(faces)))
        their_photos = listed((with_a_face + Tag.select(Tag.photo).where(Tag.name_key.in_(names))).scalars())
        _purge_history(person, selves, faces, keys)
        Suggestion.delete().where(Suggestion.person.in_(them)).execute()
        Face.update(forgotten=True, person=None, guess=None).where(Face.id.in_(listed(faces))).execute()
        Face.update(guess=None).where(Face.guess.in_(them)).execute()
        # A scan of a video that is under way holds embeddings too. It starts again.
        VideoScan.delete().where(VideoScan.photo.in_(Face.select(Face.photo).where(Face.forgotten == 1))).execute()
        for model, ids in ((Person, them), (Face, listed(faces))):
            for link in model.referrers():
                if not link.null and link.model is not Proposal:  # the row is about them; a proposal is only a box
                    link.model.delete().where(link.in_(ids)).execute()
        blank: dict[Any, Any] = {field: None if field.null else 0 for field in Person.stored_fields()}
        Person.update(blank).where(Person.id.in_(them)).execute()
        Person.update(forgotten=True).where(Person.id.in_(them)).execute()
        for key in keys:
            if key and not people.bearers(key).exists():
                tags.forget(key)
                Suggestion.delete().where(Suggestion.name_key == key).execute()
        captions.forget(names, their_photos)
    index.unload()
    # Old copies of rows linger in the unused parts of pages, and in the write-ahead log.
    db.execute_sql("VACUUM")
    db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _earlier_tags(selves: set[int], faces: set[int]) -> set[str]:
    """The keys of the tags that mean them by an earlier name. A name that they had by mistake is someone else's tag."""
    names = set()
    for step in Change.select().where(Change.table_name == "person").iterator():
        if "name_key" in step.columns:
            place = step.columns.index("name_key") + 1
            names |= {row[place] for row in step.before if row[0] in selves and row[place]}
    their_photos = Face.select(Face.photo).where(Face.id.in_(listed(faces)))
    tagged = Tag.select(Tag.name_key).distinct().where(Tag.name_key.in_(names), Tag.photo.in_(their_photos))
    return {key for key in tagged.scalars() if selves.issuperset(tags.groups_called([key]))}


def _purge_history(person: Person, selves: set[int], faces: set[int], keys: set[str | None]) -> None:
    """Delete every entry that touched these people or faces, or that gave their name to someone else by mistake."""
    entries: set[int] = set()
    former_bearers: set[int] = set()
    in_a_caption = Redaction(list(filter(None, {*keys, person.name})))
    namesakes = set(people.bearers(person.name or "").select(Person.id).scalars())
    for step in Change.select().iterator():
        rows = step.before + step.after if person.name and step.table_name == "person" else []
        named = {row[0] for row in rows if person.name_key in row} - namesakes
        former_bearers |= named
        spelt = step.before + step.after if step.table_name in ("tag", "suggestion") else []
        tagged = any((keys - {None}).intersection(row) for row in spelt)
        captioned = step.before + step.after if "set_caption" in step.columns else []
        tagged |= any(in_a_caption.finds(str(value)) for row in captioned for value in row)
        if named or tagged or selves & mentioned(step, Person) or faces & mentioned(step, Face):
            entries.add(step.entry_id)
    # What was done to those groups while they had the name says it in its label.
    for step in Change.select(Change, Entry).join(Entry).iterator() if former_bearers else ():
        if str(person.name_key) in name_key(step.entry.label) and former_bearers & mentioned(step, Person):
            entries.add(step.entry_id)
    history.note_final("Forgot a person")
    Entry.delete().where(Entry.id.in_(listed(entries))).execute()
