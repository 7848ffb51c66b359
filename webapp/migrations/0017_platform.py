"""Undo goes a part at a time, cloud placeholders are counted, and a scan's summary finds its photos by id."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    db.execute_sql("ALTER TABLE change ADD COLUMN part INTEGER NOT NULL DEFAULT 0")
    db.execute_sql("CREATE INDEX change_part ON change (entry_id, part)")
    db.execute_sql("ALTER TABLE entry ADD COLUMN parts_undone INTEGER NOT NULL DEFAULT 0")
    db.execute_sql("ALTER TABLE directory ADD COLUMN placeholders INTEGER NOT NULL DEFAULT 0")
    db.execute_sql("UPDATE setting SET value = json_remove(value, '$.first_day') WHERE key = 'last_additions'")
