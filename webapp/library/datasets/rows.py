"""Writing to many rows within a decision."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from webapp.database import Table, db, listed
from webapp.library.core.changes import Changes, replay
from webapp.library.core.history import decision
from webapp.models import Change

BATCH = 1000  # rows


def in_batches(
    label: str, ids: list[int], write: Callable[[Changes, list[int]], object], continues: int | None = None
) -> int | None:
    """One history entry in many transactions, so that nobody's save waits long. Returns its id, if it has one yet."""
    for start in range(0, len(ids), BATCH):
        with decision(label, continues=continues) as made:
            write(made, ids[start : start + BATCH])
        continues = made.entry.id if made.entry else continues
    return continues


def update_each(made: Changes, model: type[Table], rows: Mapping[int, dict[str, Any]]) -> int:
    """Give each row, by id, its own values. Returns how many really changed.

    It records one step for each set of columns, however many rows there are.
    """
    alike, changed = defaultdict(list), 0
    for row_id, values in rows.items():
        alike[tuple(values)].append(row_id)
    for names, ids in alike.items():
        fields = [model._meta.combined[name] for name in names]
        current = model.select(model._meta.primary_key, *fields).where(model._meta.combined["id"].in_(listed(ids)))
        before, after = [], []
        for old in map(list, db.execute(current).fetchall()):
            new = [old[0], *(field.db_value(value) for field, value in zip(fields, rows[old[0]].values(), strict=True))]
            if new != old:
                before.append(old)
                after.append(new)
        if before:
            columns = [field.column_name for field in fields]
            step = Change(table_name=model._meta.table_name, columns=columns, before=before, after=after)
            replay(step, before, after)
            made.steps.append(step)
        changed += len(before)
    return changed
