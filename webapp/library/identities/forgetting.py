"""Removing a person's name and face descriptions for good."""

from webapp.errors import ConflictError
from webapp.library import history
from webapp.library.identities import gallery, naming
from webapp.models import Change, Different, Embedding, Entry, Face, NotPerson, Person, db, listed

PERSON_COLUMNS = ("person_id", "guess_id", "first_id", "second_id", "merged_into_id")

_WITH_MERGED = """
    WITH RECURSIVE family(id) AS (
        SELECT ? UNION SELECT person.id FROM person JOIN family ON merged_into_id = family.id WHERE face_count = 0)
    SELECT id FROM family"""


def forget(person_id: int, revision: int | None = None) -> None:
    """Their boxes stay, nameless, so that no scan finds, describes and groups those faces again.

    `revision` is the person's when the user was asked: someone merged in since must not go with them.
    """
    with db.atomic():
        person = naming.as_shown(person_id)
        if revision is not None and person.revision != revision:
            raise ConflictError("Not forgotten. This person's faces changed meanwhile; look at them again first.")
        selves = {row[0] for row in db.execute_sql(_WITH_MERGED, (person.id,))}
        them = listed(selves)
        theirs = Face.person.in_(them) | (Face.guess.in_(them) & Face.person.is_null())
        faces = {row[0] for row in db.execute(Face.select(Face.id).where(theirs))}
        _purge_history(selves, faces)
        Face.update(forgotten=True, person=None, guess=None).where(Face.id.in_(listed(faces))).execute()
        Face.update(guess=None).where(Face.guess.in_(them)).execute()
        Embedding.delete().where(Embedding.face.in_(listed(faces))).execute()
        NotPerson.delete().where(NotPerson.person.in_(them) | NotPerson.face.in_(listed(faces))).execute()
        Different.delete().where(Different.first.in_(them) | Different.second.in_(them)).execute()
        blank = {**naming.NO_NAME, "hidden": False, "cover": None, "merged_into": None}
        Person.update(forgotten=True, **blank).where(Person.id.in_(them)).execute()
    gallery.unload()
    # Old copies of rows linger in the unused parts of pages, and in the write-ahead log.
    db.execute_sql("VACUUM")
    db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _purge_history(selves: set[int], faces: set[int]) -> None:
    """Delete every entry that touched these people or faces, and say that something was."""
    entries = {step.entry_id for step in Change.select().iterator() if _touches(step, selves, faces)}
    actor = history.current_actor()
    Entry.create(
        account=actor.account_id,
        label="Forgot a person",
        state="fixed",
        tick=history.clock() + 1,
        page=actor.page,
        request=actor.request,
    )
    Entry.delete().where(Entry.id.in_(listed(entries))).execute()


def _touches(step: Change, selves: set[int], faces: set[int]) -> bool:
    watched = {place: selves for place, column in enumerate(step.columns, 1) if column in PERSON_COLUMNS}
    watched |= {place: faces for place, column in enumerate(step.columns, 1) if column == "face_id"}
    watched[0] = {"person": selves, "face": faces}.get(step.table_name, set())
    return any(row[place] in ids for row in step.before + step.after for place, ids in watched.items())
