"""Proposal sets, landmark schemes and attributes."""

from typing import Any

STATEMENTS = [
    """CREATE TABLE proposal_set (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, threshold REAL NOT NULL
    )""",
    """CREATE TABLE covered_photo (
        id INTEGER PRIMARY KEY AUTOINCREMENT, proposal_set_id INTEGER NOT NULL REFERENCES proposal_set,
        photo_id INTEGER NOT NULL REFERENCES photo ON DELETE CASCADE, UNIQUE (photo_id, proposal_set_id)
    )""",
    """CREATE TABLE proposal (
        id INTEGER PRIMARY KEY AUTOINCREMENT, proposal_set_id INTEGER NOT NULL REFERENCES proposal_set,
        face_id INTEGER NOT NULL REFERENCES face ON DELETE CASCADE,
        x REAL NOT NULL, y REAL NOT NULL, width REAL NOT NULL, height REAL NOT NULL, score REAL NOT NULL,
        UNIQUE (face_id, proposal_set_id)
    )""",
    """CREATE TABLE landmark_scheme (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, point_names TEXT NOT NULL,
        in_use INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE TABLE attribute (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, choices TEXT)",
    "ALTER TABLE face ADD COLUMN landmark_guesses TEXT",
    "ALTER TABLE face ADD COLUMN attributes TEXT",
    "CREATE INDEX covered_photo_set ON covered_photo (proposal_set_id, photo_id)",
    "CREATE INDEX proposal_score ON proposal (proposal_set_id, score, face_id)",
    "CREATE INDEX face_attributes ON face (id, attributes) WHERE attributes IS NOT NULL",
    "CREATE INDEX face_landmarks ON face (id) WHERE landmarks IS NOT NULL",
]


def up(migrator: Any, db: Any) -> None:
    for statement in STATEMENTS:
        db.execute_sql(statement)
