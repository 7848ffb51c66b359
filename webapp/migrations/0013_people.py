"""Names that are only suggested for a face, and a person's other names."""

from typing import Any

_NAME = "name TEXT NOT NULL, name_key TEXT NOT NULL, search_key TEXT NOT NULL"

STATEMENTS = [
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
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
