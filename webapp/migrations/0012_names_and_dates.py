"""Captions and rough dates, suggested names, the audit, Immich, group photos, and what keeps undo and exports whole."""

import os
from collections import defaultdict
from typing import Any

from webapp.formats.filenames import made_by_immich

_DATE = "json_extract(coalesce(new.set_date, new.found_date), '$[{}]')"
_COLUMNS = ("date_words TEXT", "first_year INTEGER", "last_year INTEGER", "found_caption TEXT", "set_caption TEXT")
_PARTS = ("taken_at", "date_precision", "date_source", "date_words", "first_year", "last_year")
_NAME = "name TEXT NOT NULL, name_key TEXT NOT NULL, search_key TEXT NOT NULL"
_UNMEASURED = [
    f"$.{model}score.{figure}" for model in ("", "rival.", "scanning.") for figure in ("f1", "false_per_photo")
]

CAPTIONS_AND_DATES = [
    *(f"ALTER TABLE photo ADD COLUMN {column}" for column in _COLUMNS),
    "CREATE INDEX photo_roughly_dated ON photo (taken_at) WHERE date_words IS NOT NULL",
    "DROP TRIGGER photo_dated",
    f"""CREATE TRIGGER photo_dated AFTER UPDATE OF set_date, found_date ON photo BEGIN
        UPDATE photo SET {", ".join(f"{name} = {_DATE.format(place)}" for place, name in enumerate(_PARTS))}
        WHERE id = new.id; END""",
    # Guesses that a date of birth or of a photo has moved are made again when that date changes.
    "CREATE INDEX person_born ON person (born) WHERE born IS NOT NULL",
    """CREATE TRIGGER person_reborn AFTER UPDATE OF born ON person WHEN old.born IS NOT new.born
       BEGIN UPDATE face SET grouped = 0 WHERE person_id = new.id; END""",
    "DROP TRIGGER photo_redated",
    """CREATE TRIGGER photo_redated AFTER UPDATE OF taken_at, date_precision, date_source ON photo
       WHEN new.face_count AND (old.taken_at, old.date_precision, old.date_source, old.date_words)
           IS NOT (new.taken_at, new.date_precision, new.date_source, new.date_words)
       BEGIN INSERT INTO setting VALUES ('redated', new.face_count)
           ON CONFLICT (key) DO UPDATE SET value = value + new.face_count;
           UPDATE face SET grouped = 0 WHERE photo_id = new.id AND person_id IS NULL
               AND EXISTS (SELECT 1 FROM person WHERE born > coalesce(
                   min(old.taken_at, new.taken_at), old.taken_at, new.taken_at)); END""",
]

NAMES = [
    f"""CREATE TABLE suggestion (
        id INTEGER PRIMARY KEY AUTOINCREMENT, face_id INTEGER NOT NULL REFERENCES face ON DELETE CASCADE, {_NAME},
        person_id INTEGER REFERENCES person ON DELETE SET NULL, source TEXT NOT NULL, score REAL,
        answered INTEGER NOT NULL DEFAULT 0)""",
    f"""CREATE TABLE other_name (
        id INTEGER PRIMARY KEY AUTOINCREMENT, person_id INTEGER NOT NULL REFERENCES person ON DELETE CASCADE, {_NAME},
        UNIQUE (name_key, person_id))""",
    "CREATE INDEX suggestion_face ON suggestion (face_id)",
    "CREATE INDEX suggestion_person ON suggestion (person_id)",
    "CREATE INDEX suggestion_order ON suggestion (coalesce(score, 2) DESC) WHERE NOT answered",
    "CREATE INDEX suggestion_source ON suggestion (source, face_id)",
    "CREATE INDEX other_name_person ON other_name (person_id)",
    "ALTER TABLE face ADD COLUMN row_index INTEGER",
    """CREATE TABLE invitation (
        id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, relative TEXT NOT NULL,
        account_id INTEGER NOT NULL REFERENCES account, expires_at TEXT NOT NULL, face_ids TEXT NOT NULL,
        reached INTEGER NOT NULL DEFAULT 0, answers INTEGER NOT NULL DEFAULT 0
    )""",
]

AUDIT_AND_IMMICH = [
    """CREATE TABLE doubt (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, chance REAL NOT NULL,
        face_id INTEGER NOT NULL UNIQUE REFERENCES face ON DELETE CASCADE,
        person_id INTEGER NOT NULL REFERENCES person ON DELETE CASCADE,
        suggested_id INTEGER REFERENCES person ON DELETE CASCADE,
        other_face_id INTEGER REFERENCES face ON DELETE CASCADE
    )""",
    """CREATE TABLE kept_name (
        id INTEGER PRIMARY KEY AUTOINCREMENT, face_id INTEGER NOT NULL REFERENCES face ON DELETE CASCADE,
        person_id INTEGER NOT NULL REFERENCES person, UNIQUE (face_id, person_id)
    )""",
    "CREATE TABLE checksum (digest TEXT NOT NULL PRIMARY KEY, sha1 TEXT NOT NULL) WITHOUT ROWID",
    """CREATE TABLE immich_person (
        id INTEGER PRIMARY KEY AUTOINCREMENT, remote TEXT NOT NULL UNIQUE, name TEXT NOT NULL, born TEXT,
        person_id INTEGER NOT NULL REFERENCES person ON DELETE CASCADE
    )""",
    """CREATE TABLE immich_face (
        id INTEGER PRIMARY KEY AUTOINCREMENT, remote TEXT NOT NULL UNIQUE, asset TEXT NOT NULL, named_as TEXT NOT NULL
    )""",
    """CREATE TABLE immich_change (
        id INTEGER PRIMARY KEY AUTOINCREMENT, sending INTEGER NOT NULL, state TEXT NOT NULL, face_id INTEGER NOT NULL,
        person_id INTEGER, asset TEXT NOT NULL, remote TEXT, place TEXT NOT NULL, was TEXT, was_named INTEGER NOT NULL,
        target TEXT
    )""",
    "CREATE INDEX immich_person_here ON immich_person (person_id)",
    "CREATE INDEX doubt_order ON doubt (chance DESC, face_id)",
    "CREATE INDEX doubt_person ON doubt (person_id)",
    "CREATE INDEX doubt_suggested ON doubt (suggested_id) WHERE suggested_id IS NOT NULL",
    "CREATE INDEX doubt_other_face ON doubt (other_face_id) WHERE other_face_id IS NOT NULL",
    "CREATE INDEX kept_name_person ON kept_name (person_id)",
]

LABELS = [
    "CREATE TABLE exported (id INTEGER PRIMARY KEY, sides TEXT NOT NULL)",
    "ALTER TABLE face ADD COLUMN detection TEXT",
    # Sets used to take the detector's faces over for good. The scan finds out which those were.
    """UPDATE photo SET redetect = 1 WHERE NOT complete AND detector != 'none' AND id IN (
        SELECT photo_id FROM face WHERE verdict IS NULL AND source IN (SELECT name FROM proposal_set))""",
    "ALTER TABLE entry ADD COLUMN last_face INTEGER NOT NULL DEFAULT 0",
    """CREATE TRIGGER attribute_in_use BEFORE DELETE ON attribute WHEN EXISTS (
        SELECT 1 FROM face, json_each(attributes) WHERE attributes IS NOT NULL AND key = OLD.name)
    BEGIN SELECT RAISE(ABORT, 'faces have this attribute'); END""",
    """CREATE TRIGGER scheme_in_use BEFORE DELETE ON landmark_scheme
    WHEN OLD.name NOT IN ('three', 'five', 'ibug68') AND EXISTS (
        SELECT 1 FROM face, json_each(landmarks) WHERE landmarks IS NOT NULL AND key = OLD.name)
    BEGIN SELECT RAISE(ABORT, 'faces have landmarks in this scheme'); END""",
    # Without a completed photo, false boxes were not really counted; and only one shape can go on from the starter.
    f"""UPDATE version SET details = json_replace(details, {", ".join(f"'{path}', NULL" for path in _UNMEASURED)})
    WHERE json_valid(details) AND json_extract(details, '$.complete') = 0""",
    """UPDATE version SET details = json_replace(details, '$.settings.from_starter', json('false'))
    WHERE json_valid(details) AND json_extract(details, '$.settings.hidden', '$.settings.networks') != '[96,3]'""",
]

UNDO_AND_SCANS = [
    "ALTER TABLE change ADD COLUMN part INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX change_part ON change (entry_id, part)",
    "ALTER TABLE entry ADD COLUMN parts_undone INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE directory ADD COLUMN placeholders INTEGER NOT NULL DEFAULT 0",
    "UPDATE setting SET value = json_remove(value, '$.first_day') WHERE key = 'last_additions'",
]


def up(migrator: Any, db: Any) -> None:
    for statement in (*CAPTIONS_AND_DATES, *NAMES, *AUDIT_AND_IMMICH, *LABELS, *UNDO_AND_SCANS):
        db.execute_sql(statement)
    _exclude_thumbnails(db)


def _exclude_thumbnails(db: Any) -> None:
    """Immich's thumbnails were read as photos. Excluding them keeps what was done on them."""
    children: dict[int, dict[str, int]] = defaultdict(dict)
    for directory, parent, path in db.execute_sql("SELECT id, parent_id, path FROM directory WHERE parent_id"):
        children[parent][os.fsdecode(path).split("/")[-2]] = directory
    inside = """WITH RECURSIVE inside(id) AS (
        SELECT ? UNION SELECT directory.id FROM directory JOIN inside ON parent_id = inside.id)"""
    for directory in (named[name] for named in children.values() for name in made_by_immich(named)):
        db.execute_sql(f"{inside} UPDATE directory SET excluded = 1, due = 0 WHERE id IN inside", (directory,))
        db.execute_sql(f"{inside} UPDATE file SET state = 'excluded' WHERE directory_id IN inside", (directory,))
