"""Row-level writes that record what they did, so that they can be played backwards and forwards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from peewee import Field

from webapp.database import Table, db, listed, table_called
from webapp.errors import ConflictError
from webapp.models import Change

Row = list[Any]  # [id, *columns], in SQLite's own types


class Changes:
    """Use these methods in place of peewee's own for whatever undo should restore. No BLOB column is recorded."""

    def __init__(self) -> None:
        self.steps: list[Change] = []

    def update(self, model: type[Table], where: Any, **values: Any) -> int:
        """Give the same values to the rows that match. Returns how many really changed."""
        fields = [model._meta.combined[name] for name in values]
        wanted = [field.db_value(value) for field, value in zip(fields, values.values(), strict=True)]
        before = [row for row in _select(model, fields, where) if row[1:] != wanted]
        if before:
            model.update(**values).where(_has_id(model, before)).execute()
            self._record(model, fields, before, [[row[0], *wanted] for row in before])
        return len(before)

    def update_each(self, model: type[Table], rows: Mapping[int, dict[str, Any]]) -> int:
        """Give each row, by its id, values of its own. Returns how many really changed."""
        alike, changed = defaultdict(list), 0
        for row_id, values in rows.items():
            alike[tuple(values)].append(row_id)
        for names, ids in alike.items():
            fields = [model._meta.combined[name] for name in names]
            before, after = [], []
            for old in _select(model, fields, model._meta.combined["id"].in_(listed(ids))):
                new = [old[0], *(field.db_value(rows[old[0]][name]) for name, field in zip(names, fields, strict=True))]
                if new != old:
                    before.append(old)
                    after.append(new)
            assignments = ", ".join(f"{field.column_name} = ?" for field in fields)
            statement = f"UPDATE {model._meta.table_name} SET {assignments} WHERE id = ?"
            db.cursor().executemany(statement, ((*values, row_id) for row_id, *values in after))
            self._record(model, fields, before, after)
            changed += len(before)
        return changed

    def insert(self, model: type[Table], **values: Any) -> int:
        """Add one row and return its id."""
        return self.insert_many(model, [values])[0]

    def insert_many(self, model: type[Table], rows: Iterable[dict[str, Any]]) -> list[int]:
        ids = [model.add_row(**values) for values in rows]
        fields = model.stored_fields()
        self._record(model, fields, [], _select(model, fields, model._meta.combined["id"].in_(listed(ids))))
        return ids

    def delete(self, model: type[Table], where: Any) -> int:
        """Delete the rows that match. Rows that refer to them come back only if they are deleted here first."""
        fields = model.stored_fields()
        before = _select(model, fields, where)
        model.delete().where(_has_id(model, before)).execute()
        self._record(model, fields, before, [])
        return len(before)

    def hold(self, model: type[Table], where: Any, *fields: Field[Any]) -> None:
        """Change nothing, but let undo and redo go ahead only while these columns are as they are now."""
        rows = _select(model, fields, where)
        self._record(model, fields, rows, rows)

    @property
    def changed_anything(self) -> bool:
        return any(step.before != step.after for step in self.steps)

    def _record(self, model: type[Table], fields: Sequence[Field[Any]], before: list[Row], after: list[Row]) -> None:
        if before or after:
            columns = [field.column_name for field in fields]
            self.steps.append(Change(table_name=model._meta.table_name, columns=columns, before=before, after=after))


def _select(model: type[Table], fields: Sequence[Field[Any]], where: Any) -> list[Row]:
    return [list(row) for row in db.execute(model.select(model._meta.primary_key, *fields).where(where))]


def _has_id(model: type[Table], rows: list[Row]) -> Any:
    return model._meta.combined["id"].in_(listed(row[0] for row in rows))


def _decided_places(step: Change) -> list[int]:
    """Where in the step's rows there is more than a guess."""
    guesses = {field.column_name for field in table_called(step.table_name).marked("guessed")}
    return [place for place, column in enumerate(step.columns, 1) if column not in guesses]


def mentioned(step: Change, model: type[Table]) -> set[int]:
    """The ids of the rows of a table that the step changes or refers to."""
    table = table_called(step.table_name)
    keys = {key.column_name for key in model.referrers() if key.model is table}
    places = [place for place, column in enumerate(step.columns, 1) if column in keys] + [0] * (table is model)
    return {row[place] for row in step.before + step.after for place in places} - {None}


def decided_rows(steps: Iterable[Change]) -> set[tuple[str, int]]:
    """The (table, id) of each row in which these steps changed more than a guess."""
    return {
        (step.table_name, row[0])
        for step in steps
        if _decided_places(step) and step.before != step.after
        for row in step.before or step.after
    }


def replay(step: Change, old: list[Row], new: list[Row]) -> None:
    """Take the step's rows from `old` to `new`, unless something has decided otherwise since."""
    table, columns = step.table_name, step.columns
    if not old:
        db.cursor().executemany(
            f"INSERT INTO {table} (id, {', '.join(columns)}) VALUES (?{', ?' * len(columns)})",
            new,
        )
        return
    ids = listed(row[0] for row in old)
    expected = {row[0]: row for row in old}
    decided = _decided_places(step)
    # Rows that have gone, with their folder or as an unconfirmed guess, are passed over.
    for row in db.execute_sql(f"SELECT id, {', '.join(columns)} FROM {table} WHERE id IN {ids.sql}", ids.params):
        if any(row[place] != expected[row[0]][place] for place in decided):
            raise ConflictError("it has been changed again since")
    if not new:
        db.execute_sql(f"DELETE FROM {table} WHERE id IN {ids.sql}", ids.params)
    alike = defaultdict(list)
    for row_id, *values in new:
        alike[tuple(values)].append(row_id)
    assignments = ", ".join(f"{column} = ?" for column in columns)
    for shared_values, row_ids in alike.items():
        ids = listed(row_ids)
        db.execute_sql(f"UPDATE {table} SET {assignments} WHERE id IN {ids.sql}", (*shared_values, *ids.params))
