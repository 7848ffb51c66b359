"""Settings, accounts, and the history of what they decided."""

from datetime import datetime

from peewee import BooleanField, DateTimeField, ForeignKeyField, IntegerField, TextField

from webapp.database import JsonField, Table
from webapp.models.photos import Photo


class Setting(Table):
    key = TextField(primary_key=True)
    value = JsonField()


class Account(Table):
    name = TextField()
    name_key = TextField()
    role = TextField()
    password_hash = TextField()
    token = TextField()  # random and never changed, so it identifies the account in a backup
    active = BooleanField()  # a removed account stays, so that history can still say who did what


class Claim(Table):
    """A photo handed to one annotator for a while."""

    photo = ForeignKeyField(Photo, primary_key=True)
    account = ForeignKeyField(Account)
    until = DateTimeField()


class Entry(Table):
    """One decision in the history."""

    account = ForeignKeyField(Account, null=True)
    account_id: int | None
    label = TextField()
    at = DateTimeField(default=datetime.now)
    state = TextField()  # done, undone, dropped (undone, past redoing) or fixed (done, past undoing)
    tick = IntegerField()  # the library's clock when it was last done or undone
    last_face = IntegerField()  # the id of the newest face then
    page = TextField(null=True)  # the open page it came from
    request = TextField(null=True)  # so that a request sent twice is applied once
    parts_undone = IntegerField(default=0)  # of an entry that is done: how many of its last parts are not in force


class Change(Table):
    """Rows of one table before and after a step of a decision, each as [id, *columns]."""

    entry = ForeignKeyField(Entry)
    entry_id: int
    part = IntegerField(default=0)  # the same for the steps of one transaction, and higher for a later one
    table_name = TextField()
    columns = JsonField()
    before = JsonField()
    after = JsonField()


class Touch(Table):
    """A row that an entry touched. `core/touches.py` has the roles."""

    entry = ForeignKeyField(Entry)
    table_name = TextField()
    row_id = IntegerField()
    role = IntegerField()

    class Meta:
        primary_key = False
