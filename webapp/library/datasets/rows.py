"""Writing different values to many rows within a decision."""

from collections.abc import Mapping
from typing import Any

from webapp.database import Table
from webapp.library.core.changes import Changes


def update_each(made: Changes, model: type[Table], rows: Mapping[int, dict[str, Any]]) -> int:
    """Give each row, by id, its own values. Returns how many really changed."""
    return sum(made.update(model, model._meta.combined["id"] == row_id, **values) for row_id, values in rows.items())
