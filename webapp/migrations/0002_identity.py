"""Tells merges from absorbed groups, and makes room for partial dates, videos, landmark schemes and companion files."""

from typing import Any

_BACK_IN_USE = "UPDATE person SET absorbed_by_id = NULL WHERE id IN (new.person_id, new.guess_id) AND absorbed_by_id;"

STATEMENTS = [
    "ALTER TABLE photo RENAME COLUMN look TO picture_digest",
    """UPDATE change SET columns = replace(columns, '"look"', '"picture_digest"') WHERE table_name = 'photo'""",
    # SQLite cannot drop NOT NULL from a column, so the dates move to a new one.
    "DROP INDEX photo_timeline",
    "ALTER TABLE photo RENAME COLUMN taken_at TO old_date",
    "ALTER TABLE photo ADD COLUMN taken_at TEXT",
    "UPDATE photo SET taken_at = old_date",
    "ALTER TABLE photo DROP COLUMN old_date",
    "CREATE INDEX photo_timeline ON photo (shown, taken_at, id, face_count, complete)",
    "ALTER TABLE photo ADD COLUMN date_precision TEXT",
    "ALTER TABLE photo ADD COLUMN date_source TEXT",
    "ALTER TABLE photo ADD COLUMN duration REAL",
    "ALTER TABLE file ADD COLUMN digest TEXT",
    "ALTER TABLE file ADD COLUMN role TEXT NOT NULL DEFAULT 'main'",
    "UPDATE file SET digest = (SELECT digest FROM photo WHERE id = photo_id) WHERE state = 'read'",
    "ALTER TABLE face ADD COLUMN moment REAL",
    "ALTER TABLE face ADD COLUMN since REAL",
    "ALTER TABLE face ADD COLUMN until REAL",
    "ALTER TABLE face ADD COLUMN landmarks TEXT",
    "ALTER TABLE face ADD COLUMN guessed_at INTEGER",
    "ALTER TABLE person ADD COLUMN absorbed_by_id INTEGER REFERENCES person ON DELETE SET NULL",
    "CREATE INDEX person_absorbed ON person (absorbed_by_id) WHERE absorbed_by_id IS NOT NULL",
    # Merges are the links that an entry in force recorded. Grouping made the others, and they hold only while
    # the group is empty.
    """UPDATE person SET absorbed_by_id = merged_into_id, merged_into_id = NULL
       WHERE merged_into_id IS NOT NULL AND (id, merged_into_id) NOT IN (
           SELECT json_extract(row.value, '$[0]'), coalesce(json_extract(row.value, '$[1]'), 0)
           FROM change JOIN entry ON entry.id = entry_id, json_each(change.after) AS row
           WHERE table_name = 'person' AND columns LIKE '["merged_into_id"%' AND state IN ('done', 'fixed'))""",
    """UPDATE person SET absorbed_by_id = NULL, merged_into_id = NULL
       WHERE name IS NOT NULL OR id IN (SELECT coalesce(person_id, guess_id) FROM face WHERE live)""",
    f"CREATE TRIGGER face_placed AFTER UPDATE OF person_id, guess_id ON face BEGIN {_BACK_IN_USE} END",
    f"""CREATE TRIGGER face_added_to_group AFTER INSERT ON face WHEN coalesce(new.person_id, new.guess_id)
        BEGIN {_BACK_IN_USE} END""",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
