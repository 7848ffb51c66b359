"""An index of the rows that each history entry touched, filled in for the entries that exist."""

import json
from collections.abc import Iterator
from typing import Any

STATEMENTS = [
    """CREATE TABLE touch (
        entry_id INTEGER NOT NULL REFERENCES entry ON DELETE CASCADE,
        table_name TEXT NOT NULL,
        row_id INTEGER NOT NULL,
        role INTEGER NOT NULL,
        PRIMARY KEY (entry_id, table_name, row_id)
    ) WITHOUT ROWID""",
    "CREATE INDEX touch_row ON touch (table_name, row_id, role)",
]
ADD = "INSERT INTO touch VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET role = max(role, excluded.role)"
ADD_PHOTOS = """INSERT OR IGNORE INTO touch
    SELECT entry_id, 'photo', photo_id, 0 FROM touch JOIN face ON face.id = row_id WHERE table_name = 'face'"""

# The schema as it was when those entries were written.
MENTIONED, HELD, DECIDED, INTRODUCED = range(4)
GUESSES = {"guess_id", "grouped", "score", "doubtful", "source", "points", "redetect", "detector"}
REFERENCES = {"photo_id": "photo", "face_id": "face", "cover_id": "face"} | dict.fromkeys(
    ("person_id", "guess_id", "merged_into_id", "first_id", "second_id"), "person"
)


def _touches(table: str, columns: list[str], before: list[Any], after: list[Any]) -> Iterator[tuple[str, int, int]]:
    for place, column in enumerate(columns, 1):
        if column in REFERENCES:
            yield from (
                (REFERENCES[column], value, MENTIONED) for value in {row[place] for row in before + after} if value
            )
    if before == after:
        yield from ((table, row[0], MENTIONED if table == "photo" else HELD) for row in before)
    elif not GUESSES.issuperset(columns):
        yield from ((table, row[0], INTRODUCED) for row in ([] if before else after))
        for row in before:
            first_name = table == "person" and "name" in columns and row[columns.index("name") + 1] is None
            named = first_name and after and after[0][columns.index("name") + 1]
            yield table, row[0], INTRODUCED if named else DECIDED


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
    for entry, table, *cells in db.execute_sql("SELECT entry_id, table_name, columns, before, after FROM change"):
        db.cursor().executemany(ADD, ((entry, *touch) for touch in _touches(table, *map(json.loads, cells))))
    db.execute_sql(ADD_PHOTOS)
