"""Photos can be marked as favourites."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    db.execute_sql("ALTER TABLE photo ADD COLUMN favourite INTEGER NOT NULL DEFAULT 0")
    db.execute_sql("CREATE INDEX photo_favourite ON photo (favourite, shown, taken_at, id) WHERE favourite = 1")
