"""Videos and RAW files become part of the library, instead of being counted as skipped."""

from typing import Any

STATEMENTS = [
    "ALTER TABLE directory DROP COLUMN videos",
    "ALTER TABLE directory DROP COLUMN raws",
    "ALTER TABLE file ADD COLUMN kind TEXT NOT NULL DEFAULT 'photo'",
    "CREATE INDEX file_kind ON file (kind, directory_id)",
    "CREATE INDEX file_companion ON file (digest) WHERE role != 'main'",
    "ALTER TABLE photo ADD COLUMN damaged INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX photo_video ON photo (shown, taken_at, id) WHERE duration IS NOT NULL",
    "ALTER TABLE face ADD COLUMN spans TEXT",
    """CREATE TABLE video_scan (
        photo_id INTEGER PRIMARY KEY REFERENCES photo ON DELETE CASCADE,
        basis TEXT NOT NULL, done TEXT NOT NULL, stalled TEXT NOT NULL, tracks TEXT NOT NULL
    )""",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
