"""Captions, and rough dates such as "1950s". The scan reads both, as it reads every file's metadata again anyway."""

from typing import Any

_DATE = "json_extract(coalesce(new.set_date, new.found_date), '$[{}]')"
_COLUMNS = ("date_words TEXT", "first_year INTEGER", "last_year INTEGER", "found_caption TEXT", "set_caption TEXT")
_PARTS = ("taken_at", "date_precision", "date_source", "date_words", "first_year", "last_year")

STATEMENTS = [
    *(f"ALTER TABLE photo ADD COLUMN {column}" for column in _COLUMNS),
    "CREATE INDEX photo_roughly_dated ON photo (taken_at) WHERE date_words IS NOT NULL",
    "DROP TRIGGER photo_dated",
    f"""CREATE TRIGGER photo_dated AFTER UPDATE OF set_date, found_date ON photo BEGIN
        UPDATE photo SET {", ".join(f"{name} = {_DATE.format(place)}" for place, name in enumerate(_PARTS))}
        WHERE id = new.id; END""",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
    # From "1954" to "1950s", nothing changes but the words, and that too is a new date for grouping.
    [redated] = db.execute_sql("SELECT sql FROM sqlite_master WHERE name = 'photo_redated'").fetchone()
    for row in ("old", "new"):
        redated = redated.replace(f"{row}.date_source)", f"{row}.date_source, {row}.date_words)")
    db.execute_sql("DROP TRIGGER photo_redated")
    db.execute_sql(redated)
