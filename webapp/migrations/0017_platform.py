"""A scan's summary finds its photos by their ids, and no longer by the day."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    db.execute_sql("UPDATE setting SET value = json_remove(value, '$.first_day') WHERE key = 'last_additions'")
