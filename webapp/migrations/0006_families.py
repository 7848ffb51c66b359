"""Birth dates, when a photo was added, and what follows a changed date: a count, and a check of the guesses."""

from typing import Any

STATEMENTS = [
    "ALTER TABLE person ADD COLUMN born TEXT",
    "ALTER TABLE photo ADD COLUMN added_at TEXT",
    "CREATE INDEX person_forgotten ON person (forgotten) WHERE forgotten = 1",
    "CREATE INDEX photo_added ON photo (added_at)",
    "CREATE INDEX face_guessed ON face (group_id, photo_id) WHERE person_id IS NULL AND group_id IS NOT NULL",
    """CREATE TRIGGER photo_added_now AFTER INSERT ON photo WHEN new.added_at IS NULL
       BEGIN UPDATE photo SET added_at = datetime('now', 'localtime') WHERE id = new.id; END""",
    """CREATE TRIGGER photo_redated AFTER UPDATE OF taken_at, date_precision, date_source ON photo
       WHEN new.face_count AND (old.taken_at, old.date_precision, old.date_source)
           IS NOT (new.taken_at, new.date_precision, new.date_source)
       BEGIN INSERT INTO setting VALUES ('redated', new.face_count)
           ON CONFLICT (key) DO UPDATE SET value = value + new.face_count;
           UPDATE face SET grouped = 0 WHERE photo_id = new.id AND person_id IS NULL
               AND (SELECT born FROM person WHERE id = guess_id) IS NOT NULL; END""",
    """INSERT INTO setting SELECT 'scanned_up_to', json_array(id, (SELECT coalesce(max(id), 0) FROM file))
       FROM photo WHERE id = (SELECT max(id) FROM photo)""",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
