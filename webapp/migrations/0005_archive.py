"""Dates that a person set, the closer pass, guessed turns, names without regions, and stacks of copies."""

import os
from pathlib import PurePath
from typing import Any

from webapp.formats.filenames import is_clutter_folder

_DATE = "json_extract(coalesce(new.set_date, new.found_date), '$[{}]')"
_AS_JSON = "json_array(taken_at, coalesce(date_precision, 'time'), date_source)"
_IN_A_STACK = "(copy_of_id OR EXISTS (SELECT 1 FROM photo AS copy WHERE copy.copy_of_id = photo.id))"
_FLAG = "INTEGER NOT NULL DEFAULT 0"

COLUMNS = [
    "photo found_date TEXT",
    "photo set_date TEXT",
    "photo turn_source TEXT",
    "photo copy_of_id INTEGER REFERENCES photo ON DELETE SET NULL",
    *(f"photo {name} {_FLAG}" for name in ("unstacked", "metadata_due", "closer_due", "turn_due", "stack_due")),
    "likeness fingerprint INTEGER",
    "face twin_id INTEGER REFERENCES face ON DELETE SET NULL",
    f"face tiny {_FLAG}",
    "person suggested_name TEXT",
    "person suggested_key TEXT",
    f"directory unsupported {_FLAG}",
]

STATEMENTS = [
    """CREATE TABLE tag (
        id INTEGER PRIMARY KEY AUTOINCREMENT, photo_id INTEGER NOT NULL REFERENCES photo ON DELETE CASCADE,
        name TEXT NOT NULL, name_key TEXT NOT NULL, search_key TEXT NOT NULL, UNIQUE (photo_id, name_key))""",
    f"""UPDATE photo SET date_precision = 'time', found_date = {_AS_JSON}, turn_source = iif(turn, 'user', NULL),
        metadata_due = 1, closer_due = 1, turn_due = NOT turn, stack_due = 1 WHERE taken_at IS NOT NULL""",
    "CREATE INDEX tag_name ON tag (search_key, name_key, photo_id)",
    "CREATE INDEX person_suggested ON person (suggested_key) WHERE suggested_key IS NOT NULL",
    "CREATE INDEX photo_copy ON photo (copy_of_id) WHERE copy_of_id IS NOT NULL",
    "CREATE INDEX face_twin ON face (twin_id) WHERE twin_id IS NOT NULL",
    "DROP INDEX face_status",
    "CREATE INDEX face_status ON face (status, shown, score, left_out, source, height, photo_id, tiny)",
    "CREATE INDEX face_tiny ON face (tiny, group_id) WHERE tiny = 1",
    *(
        f"CREATE INDEX photo_{name} ON photo ({name}, availability) WHERE {name} = 1"
        for name in ("metadata_due", "closer_due", "stack_due")
    ),
    *(f"CREATE INDEX likeness_band_{at} ON likeness ((fingerprint >> {at}) & 32767)" for at in (0, 15, 30, 45)),
    f"""CREATE TRIGGER photo_added_with_date AFTER INSERT ON photo
        WHEN new.taken_at IS NOT NULL AND new.found_date IS NULL AND new.set_date IS NULL
        BEGIN UPDATE photo SET found_date = {_AS_JSON} WHERE id = new.id; END""",
    f"""CREATE TRIGGER photo_dated AFTER UPDATE OF set_date, found_date ON photo
        BEGIN UPDATE photo SET taken_at = {_DATE.format(0)}, date_precision = {_DATE.format(1)},
            date_source = {_DATE.format(2)} WHERE id = new.id; END""",
    # What is decided about a face holds for the same face in every copy of its picture.
    """CREATE TRIGGER face_decided_in_stack AFTER UPDATE OF person_id, verdict, forgotten ON face
        WHEN new.twin_id OR EXISTS (SELECT 1 FROM face WHERE twin_id = new.id)
        BEGIN UPDATE face SET person_id = new.person_id, verdict = new.verdict, forgotten = new.forgotten
            WHERE (id = new.twin_id OR twin_id = coalesce(new.twin_id, new.id)) AND id != new.id; END""",
    # A face is also forgotten by being the twin of one that is, or by the undoing of a name that it was given since.
    """CREATE TRIGGER face_forgotten AFTER UPDATE OF forgotten ON face WHEN new.forgotten AND NOT old.forgotten
        BEGIN DELETE FROM embedding WHERE face_id = new.id; UPDATE face SET guess_id = NULL WHERE id = new.id; END""",
    """CREATE TRIGGER face_guessed_in_stack AFTER UPDATE OF guess_id ON face
        WHEN EXISTS (SELECT 1 FROM face WHERE twin_id = new.id)
        BEGIN UPDATE face SET guess_id = new.guess_id WHERE twin_id = new.id; END""",
    # A stack is checked again when one of its photos comes, goes or gains a face.
    f"""CREATE TRIGGER photo_moved_in_stack AFTER UPDATE OF availability ON photo
        WHEN old.availability != new.availability
        BEGIN UPDATE photo SET stack_due = 1
            WHERE id = new.id AND ({_IN_A_STACK} OR old.availability = 'excluded'); END""",
    f"""CREATE TRIGGER face_added_in_stack AFTER INSERT ON face
        BEGIN UPDATE photo SET stack_due = 1 WHERE id = new.photo_id AND {_IN_A_STACK}; END""",
    """CREATE TRIGGER photo_removed_from_stack BEFORE DELETE ON photo
        BEGIN UPDATE photo SET stack_due = 1 WHERE copy_of_id = old.id; END""",
]


def up(migrator: Any, db: Any) -> None:
    for column in COLUMNS:
        db.execute_sql("ALTER TABLE {} ADD COLUMN {}".format(*column.split(" ", 1)))
    _leave_copies_out_of_lists(db)
    for statement in STATEMENTS:
        db.execute_sql(statement)
    _exclude_caches(db)


def _leave_copies_out_of_lists(db: Any) -> None:
    """ALTER TABLE cannot change a generated column. No stored value changes, so SQLite allows editing the schema."""
    version, old = db.pragma("schema_version"), "NOT hidden AND availability != 'excluded'"
    db.pragma("writable_schema", "ON")
    edit = "UPDATE sqlite_master SET sql = replace(sql, ?, ?) WHERE name = 'photo'"
    db.execute_sql(edit, (old, f"{old} AND copy_of_id IS NULL"))
    db.pragma("schema_version", version + 1)
    db.pragma("writable_schema", "RESET")


def _exclude_caches(db: Any) -> None:
    """Other programs' previews were read as photos. Those that somebody worked on stay, and are stacked."""
    rows = db.execute_sql(
        """SELECT directory.id, folder.path, directory.path FROM directory JOIN folder ON folder.id = folder_id
           WHERE parent_id IS NOT NULL"""
    )
    inside = """WITH RECURSIVE inside(id) AS (
        SELECT ? UNION SELECT directory.id FROM directory JOIN inside ON parent_id = inside.id)"""
    worked_on = """SELECT 1 FROM file JOIN face USING (photo_id)
        WHERE directory_id IN inside AND (verdict IS NOT NULL OR person_id IS NOT NULL)"""
    for directory, folder, path in rows.fetchall():
        place = PurePath(os.fsdecode(folder), os.fsdecode(path))
        is_cache = is_clutter_folder(place.name, place.parent.name)
        if is_cache and not db.execute_sql(f"{inside} {worked_on}", (directory,)).fetchone():
            db.execute_sql(f"{inside} UPDATE directory SET excluded = 1, due = 0 WHERE id IN inside", (directory,))
            db.execute_sql(f"{inside} UPDATE file SET state = 'excluded' WHERE directory_id IN inside", (directory,))
