"""What exports held, a detector's finding beneath a set's box, and what keeps undo from doubling or orphaning."""

from typing import Any

_UNMEASURED = [
    f"$.{model}score.{figure}" for model in ("", "rival.", "scanning.") for figure in ("f1", "false_per_photo")
]

STATEMENTS = [
    "CREATE TABLE exported (id INTEGER PRIMARY KEY, sides TEXT NOT NULL)",
    "ALTER TABLE face ADD COLUMN detection TEXT",
    # Sets used to take the detector's faces over for good. The scan finds out which those were.
    """UPDATE photo SET redetect = 1 WHERE NOT complete AND detector != 'none' AND id IN (
        SELECT photo_id FROM face WHERE verdict IS NULL AND source IN (SELECT name FROM proposal_set))""",
    "ALTER TABLE entry ADD COLUMN last_face INTEGER NOT NULL DEFAULT 0",
    """CREATE TRIGGER attribute_in_use BEFORE DELETE ON attribute WHEN EXISTS (
        SELECT 1 FROM face, json_each(attributes) WHERE attributes IS NOT NULL AND key = OLD.name)
    BEGIN SELECT RAISE(ABORT, 'faces have this attribute'); END""",
    """CREATE TRIGGER scheme_in_use BEFORE DELETE ON landmark_scheme
    WHEN OLD.name NOT IN ('three', 'five', 'ibug68') AND EXISTS (
        SELECT 1 FROM face, json_each(landmarks) WHERE landmarks IS NOT NULL AND key = OLD.name)
    BEGIN SELECT RAISE(ABORT, 'faces have landmarks in this scheme'); END""",
    # Without a completed photo, false boxes were not really counted; and only one shape can go on from the starter.
    f"""UPDATE version SET details = json_replace(details, {", ".join(f"'{path}', NULL" for path in _UNMEASURED)})
    WHERE json_valid(details) AND json_extract(details, '$.complete') = 0""",
    """UPDATE version SET details = json_replace(details, '$.settings.from_starter', json('false'))
    WHERE json_valid(details) AND json_extract(details, '$.settings.hidden', '$.settings.networks') != '[96,3]'""",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
