"""Review can leave a doubtful box out without rejecting it, and counts by its filters from an index alone."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    db.execute_sql("ALTER TABLE face ADD COLUMN left_out INTEGER NOT NULL DEFAULT 0")
    db.execute_sql("DROP INDEX face_status")
    db.execute_sql("CREATE INDEX face_status ON face (status, shown, score, left_out, source, height, photo_id)")
