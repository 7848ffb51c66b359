"""What the audit doubts, and what was said in answer."""

from peewee import AutoField, FloatField, ForeignKeyField, TextField

from webapp.database import Table, decided, part_of
from webapp.models.faces import Face, Person


class Doubt(Table):
    """A finding of the last audit. It stays when it is answered; `catalog/doubts.py` says which are open."""

    id = AutoField()
    kind = TextField()  # a `facecore.audit.Kind`
    chance = FloatField()  # that the name is wrong
    face = ForeignKeyField(Face, backref="+")
    face_id: int
    person = ForeignKeyField(Person, backref="+")  # whom the face is filed as
    person_id: int
    suggested = ForeignKeyField(Person, null=True, backref="+")
    suggested_id: int | None
    other_face = ForeignKeyField(Face, null=True, backref="+")  # the same picture, or a face beside it with its name
    other_face_id: int | None


class KeptName(Table):
    """Someone has checked that a face is this person, so the audit does not doubt it."""

    id = AutoField()
    face = part_of(ForeignKeyField(Face))
    face_id: int
    person = decided(ForeignKeyField(Person))
    person_id: int
