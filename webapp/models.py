"""The tables of a library. The schema itself, with its triggers, is in `migrations/`.

What a person decided and what a model guessed live in different columns; scans write only the latter.
Columns marked "derived" are kept by SQLite and are never written from here.
"""

import json
import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from peewee import (
    SQL,
    AutoField,
    BlobField,
    BooleanField,
    DateTimeField,
    DeferredForeignKey,
    Field,
    FloatField,
    ForeignKeyField,
    IntegerField,
    Model,
    SqliteDatabase,
    TextField,
)

db = SqliteDatabase(None, lock_type="IMMEDIATE")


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


class Table(Model):
    class Meta:
        database = db
        legacy_table_names = False
        only_save_dirty = True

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


class Setting(Table):
    key = TextField(primary_key=True)
    value = JsonField()


class Account(Table):
    id = AutoField()
    name = TextField()
    name_key = TextField()
    role = TextField()
    password_hash = TextField()
    token = TextField()  # what a session holds; a new one signs every device out
    active = BooleanField()  # a removed account stays, so that history can still say who did what


class Folder(Table):
    """A folder that the user added."""

    id = AutoField()
    path = PathField()


class Directory(Table):
    """A folder's top level, or any subfolder of it."""

    id = AutoField()
    folder = ForeignKeyField(Folder)
    folder_id: int
    parent = ForeignKeyField("self", null=True)
    parent_id: int | None
    path = PathField()  # from the folder, with a slash after each part; empty at the top
    real_path = PathField()  # unique, which ends link loops
    due = BooleanField()  # waits to be listed again
    excluded = BooleanField()
    problem = TextField(null=True)  # why it could not be listed
    videos = IntegerField()
    raws = IntegerField()


class Photo(Table):
    """A picture, known by its content. Any number of files may hold it."""

    id = AutoField()
    digest = TextField()  # of the file's bytes
    length = IntegerField()  # in bytes
    width = IntegerField()  # upright, after `turn`
    height = IntegerField()
    taken_at = DateTimeField()
    look = TextField()  # digest of the likeness, which edits to metadata leave alone
    detector = TextField()
    redetect = BooleanField()  # waits for the detector now in use
    orientation = IntegerField()  # as in EXIF; kept here because copies of a file may have sidecars that disagree
    turn = IntegerField()  # decided: clockwise quarter turns on top of that
    complete = BooleanField()  # decided: every face is marked
    hidden = BooleanField()  # decided
    availability = TextField()  # derived: online, offline or excluded
    shown = BooleanField()  # derived: neither hidden nor excluded
    face_count = IntegerField()  # derived: live faces

    @property
    def pose(self) -> tuple[int, int]:
        """What `open_photo` needs to give the frame that the faces are in."""
        return self.turn, self.orientation


class Likeness(Table):
    """A tiny grey copy of a photo before `turn`, to recognise it after another program has rewritten the file."""

    photo = ForeignKeyField(Photo, primary_key=True)
    pixels = BlobField()


class File(Table):
    id = AutoField()
    directory = ForeignKeyField(Directory)
    directory_id: int
    name = PathField()
    length = IntegerField()  # in bytes
    modified_ns = IntegerField()
    sidecars = TextField()  # sizes and times of the files that label it
    state = TextField()  # to do: new, touched, edited; done: read, unreadable, excluded
    reachable = BooleanField()
    problem = TextField(null=True)
    photo = ForeignKeyField(Photo, null=True)
    photo_id: int | None

    @property
    def relative_path(self) -> str:
        return f"{self.directory.path}{self.name}"

    @property
    def path(self) -> Path:
        return Path(self.directory.folder.path, self.relative_path)


class Person(Table):
    """A named person, or a group that has no name yet. Rows outlive merges, so that links keep working."""

    id = AutoField()
    name = TextField(null=True)
    name_key = TextField(null=True)  # without case or Unicode form
    search_key = TextField(null=True)  # without accents too
    hidden = BooleanField()
    forgotten = BooleanField()
    cover: Any = DeferredForeignKey("Face", null=True)
    cover_id: int | None
    merged_into = ForeignKeyField("self", null=True)
    merged_into_id: int | None
    face_count = IntegerField()  # derived
    revision = IntegerField()  # derived: rises when its faces or their embeddings change


class Face(Table):
    """A box, in pixels of the upright full-size photo. Moving it drops its embedding."""

    id = AutoField()
    photo = ForeignKeyField(Photo)
    photo_id: int
    x = FloatField()
    y = FloatField()
    width = FloatField()
    height = FloatField()
    points = JsonField(null=True)  # [[x, y]] * 3: outer eye corners, nose tip; null until proposed
    clicked = BooleanField()  # decided: a person placed the points
    source = TextField()  # a detector's name, "drawn" or "imported"
    score = FloatField(null=True)
    doubtful = BooleanField()
    verdict = TextField(null=True)  # decided: confirmed or rejected
    left_out = BooleanField()  # decided: seen in review while doubtful, and neither rescued nor rejected
    flagged = BooleanField()  # the picture changed after the verdict
    forgotten = BooleanField()  # decided: never to be described or grouped again
    person = ForeignKeyField(Person, null=True, backref="+")  # decided
    person_id: int | None
    guess = ForeignKeyField(Person, null=True, backref="+")
    guess_id: int | None
    grouped = BooleanField()  # grouping has seen its present embedding
    described = BooleanField()  # derived: it has an embedding
    shown = BooleanField()  # derived: its photo is
    status = TextField()  # derived: doubtful, proposed, confirmed or rejected
    live = BooleanField()  # derived: proposed or confirmed
    group = ForeignKeyField(Person, null=True, backref="+")  # derived: person, else guess, if live and shown
    group_id: int | None
    awaits = TextField(null=True)  # derived: "description" or "grouping"

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.x, self.y, self.width, self.height


class Embedding(Table):
    """Rows are added and deleted, never updated, so a copy in memory can catch up by id."""

    id = AutoField()
    face = ForeignKeyField(Face)
    face_id: int
    model = TextField()
    quality = FloatField()
    vector = BlobField()  # little-endian float32


class NotPerson(Table):
    id = AutoField()
    face = ForeignKeyField(Face)
    face_id: int
    person = ForeignKeyField(Person)
    person_id: int


class Different(Table):
    """An answer to "Same person?" other than yes."""

    id = AutoField()
    first = ForeignKeyField(Person, backref="+")
    first_id: int
    second = ForeignKeyField(Person, backref="+")
    second_id: int
    sure = BooleanField()  # false for "not sure", which only stops the question


class SeenLabel(Table):
    """A label that a scan has read once and must not apply again."""

    id = AutoField()
    photo = ForeignKeyField(Photo)
    digest = TextField()


class Claim(Table):
    """A photo handed to one annotator for a while."""

    photo = ForeignKeyField(Photo, primary_key=True)
    account = ForeignKeyField(Account)
    until = DateTimeField()


class Entry(Table):
    """One decision in the history."""

    id = AutoField()
    account = ForeignKeyField(Account, null=True)
    account_id: int | None
    label = TextField()
    at = DateTimeField(default=datetime.now)
    state = TextField()  # done, undone, dropped (undone, past redoing) or fixed (done, past undoing)
    tick = IntegerField()  # the library's clock when it was last done or undone
    page = TextField(null=True)  # the open page it came from
    request = TextField(null=True)  # so that a request sent twice is applied once


class Change(Table):
    """Rows of one table before and after a step of a decision, each as [id, *columns]."""

    id = AutoField()
    entry = ForeignKeyField(Entry)
    entry_id: int
    table_name = TextField()
    columns = JsonField()
    before = JsonField()
    after = JsonField()


class Version(Table):
    """A trained model; its arrays are a file in the library's `models` folder."""

    id = AutoField()
    kind = TextField()  # window, faceness or rescoring
    created_at = DateTimeField(default=datetime.now)
    in_use = BooleanField()
    details = JsonField()  # settings, data and scores
