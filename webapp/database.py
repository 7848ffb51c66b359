"""What the tables in `models/` are made of: the connection, field types, and the marks that classify columns."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextvars import ContextVar
from functools import cache
from typing import Any, Self, TypeVar, cast

from peewee import SQL, AutoField, Field, ForeignKeyField, Model, SqliteDatabase, TextField, fn

Column = TypeVar("Column", bound="Field[Any]")

active_database: ContextVar[SqliteDatabase] = ContextVar("the database of the active library")


class _ActiveDatabase:
    """Stands for the database of the library that is active in this thread. See `Library.activate`."""

    returning_clause = False  # peewee asks when it builds an INSERT, which a restore does before any library is open

    def get_binary_type(self) -> type:
        return memoryview  # peewee asks when a table is declared, before any library is open

    def __getattr__(self, name: str) -> Any:
        if (database := active_database.get(None)) is None:
            raise AttributeError(f"db.{name} needs an active library")
        return getattr(database, name)


db = cast(SqliteDatabase, _ActiveDatabase())


def listed(values: Iterable[int]) -> SQL:
    """Ids for `field.in_(...)` as one parameter, so there may be any number of them."""
    return SQL("(SELECT value FROM json_each(?))", [json.dumps([int(value) for value in values])])


class PathField(TextField):
    """A path, stored as bytes because a file name need not be valid Unicode."""

    def db_value(self, value: Any) -> bytes | None:
        return None if value is None else os.fsencode(value)

    def python_value(self, value: bytes | None) -> str | None:
        return None if value is None else os.fsdecode(value)


class JsonField(Field):
    """JSON in Python's own spelling, which keeps every digit of a float and any path."""

    def db_value(self, value: Any) -> str | None:
        return None if value is None else json.dumps(value, separators=(",", ":"))

    def python_value(self, value: str | None) -> Any:
        return None if value is None else json.loads(value)


def _marked(field: Column, **marks: object) -> Column:
    vars(field).update(marks)
    return field


def decided(field: Column) -> Column:
    """Only a person sets this column, and no scan overrides it. It is null or 0 until then."""
    return _marked(field, mark="decided")


def is_set(field: Field[Any]) -> Any:
    """The condition that a person has set a `decided` column. Where it may be null, 0 is a decision too."""
    return field.is_null(False) if field.null else field + 0 != 0


def guessed(field: Column) -> Column:
    """A model may rewrite this column at any time. Undo restores it, but a difference in it is no conflict."""
    return _marked(field, mark="guessed")


def derived(field: Column, truth: str | None = None) -> Column:
    """SQLite keeps this column, so it is never written or recorded. `truth` is a query for what a trigger keeps."""
    return _marked(field, mark="derived", truth=truth)


def part_of(field: Column) -> Column:
    """The row belongs to the photo or face that this foreign key names, and is copied with it."""
    return _marked(field, is_part=True)


class Table(Model):
    id: AutoField  # peewee adds it to each table that names no other primary key

    class Meta:
        database = db
        legacy_table_names = False
        only_save_dirty = True

    @classmethod
    def marked(cls, mark: str) -> list[Field[Any]]:
        return [field for field in cls._meta.sorted_fields if vars(field).get("mark") == mark]

    @classmethod
    def truths(cls) -> dict[str, str]:
        """For each column that a trigger keeps, the query for what it should hold."""
        return {field.column_name: truth for field in cls.marked("derived") if (truth := vars(field)["truth"])}

    @classmethod
    @cache
    def stored_fields(cls) -> list[Field[Any]]:
        """What history records of a row, and what a copy of it takes along."""
        left_out = {field.name for field in cls.marked("derived")} | {"id"}
        return [field for field in cls._meta.sorted_fields if field.name not in left_out]

    @classmethod
    def referrers(cls) -> list[ForeignKeyField[Any]]:
        """The foreign keys of all tables that lead to this one."""
        return list(cls._meta.backrefs)

    @classmethod
    def parts(cls) -> list[ForeignKeyField[Any]]:
        return [key for key in cls.referrers() if vars(key).get("is_part")]

    @classmethod
    def has_decisions(cls) -> Any:
        """The condition that a person has decided something about a row, or about one of its parts."""
        condition: Any = SQL("0")
        for field in cls.marked("decided"):
            condition |= is_set(field)
        for key in cls.parts():
            if key.model.marked("decided"):
                condition |= fn.EXISTS(key.model.select().where(key == key.rel_field, key.model.has_decisions()))
        return condition

    # Building a query costs peewee more than running it costs SQLite, so inner loops use these two.

    @classmethod
    def first_where(cls, condition: str, *values: Any) -> Self | None:
        """`get_or_none` for a condition in SQL."""
        return next(iter(cls.raw(f"SELECT * FROM {cls._meta.table_name} WHERE {condition} LIMIT 1", *values)), None)

    @classmethod
    def add_row(cls, **values: Any) -> int:
        """`insert(...).execute()`: the new row's id."""
        cells = cls._meta.get_default_dict() | {cls._meta.combined[name]: value for name, value in values.items()}
        columns, marks = ", ".join(field.column_name for field in cells), ", ".join("?" * len(cells))
        stored = [field.db_value(value) for field, value in cells.items()]
        return int(db.execute_sql(f"INSERT INTO {cls._meta.table_name} ({columns}) VALUES ({marks})", stored).lastrowid)


def table_called(name: str) -> type[Table]:
    return next(table for table in Table.__subclasses__() if table._meta.table_name == name)
