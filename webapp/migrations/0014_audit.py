"""The audit's doubts, the names that were checked and kept, and what is known of an Immich server."""

import os
from collections import defaultdict
from typing import Any

from webapp.formats.filenames import made_by_immich

STATEMENTS = [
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


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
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
