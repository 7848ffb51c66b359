"""The side of a training split that each photo was given."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    db.execute_sql(
        """CREATE TABLE split_side (
            id INTEGER PRIMARY KEY, photo_id INTEGER NOT NULL REFERENCES photo ON DELETE CASCADE,
            shares TEXT NOT NULL, side INTEGER NOT NULL, UNIQUE (photo_id, shares)
        )"""
    )
