"""The rows of group photos, and the links by which relatives are asked."""

from typing import Any

STATEMENTS = [
    "ALTER TABLE face ADD COLUMN row_index INTEGER",
    """CREATE TABLE invitation (
        id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, relative TEXT NOT NULL,
        account_id INTEGER NOT NULL REFERENCES account, expires_at TEXT NOT NULL, face_ids TEXT NOT NULL,
        reached INTEGER NOT NULL DEFAULT 0, answers INTEGER NOT NULL DEFAULT 0
    )""",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
