"""The audit's doubts, and the names that were checked and kept."""

from typing import Any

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
    "CREATE INDEX doubt_order ON doubt (chance DESC, face_id)",
    "CREATE INDEX doubt_person ON doubt (person_id)",
    "CREATE INDEX doubt_suggested ON doubt (suggested_id) WHERE suggested_id IS NOT NULL",
    "CREATE INDEX doubt_other_face ON doubt (other_face_id) WHERE other_face_id IS NOT NULL",
    "CREATE INDEX kept_name_person ON kept_name (person_id)",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
