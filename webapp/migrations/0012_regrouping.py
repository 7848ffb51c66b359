"""Guesses that a date of birth or of a photo has moved are made again when that date changes."""

from typing import Any

STATEMENTS = [
    "CREATE INDEX person_born ON person (born) WHERE born IS NOT NULL",
    """CREATE TRIGGER person_reborn AFTER UPDATE OF born ON person WHEN old.born IS NOT new.born
       BEGIN UPDATE face SET grouped = 0 WHERE person_id = new.id; END""",
    "DROP TRIGGER photo_redated",
    """CREATE TRIGGER photo_redated AFTER UPDATE OF taken_at, date_precision, date_source ON photo
       WHEN new.face_count AND (old.taken_at, old.date_precision, old.date_source)
           IS NOT (new.taken_at, new.date_precision, new.date_source)
       BEGIN INSERT INTO setting VALUES ('redated', new.face_count)
           ON CONFLICT (key) DO UPDATE SET value = value + new.face_count;
           UPDATE face SET grouped = 0 WHERE photo_id = new.id AND person_id IS NULL
               AND EXISTS (SELECT 1 FROM person WHERE born > coalesce(
                   min(old.taken_at, new.taken_at), old.taken_at, new.taken_at)); END""",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
