"""What the library knows of an Immich server. A `remote` or an `asset` is one of Immich's ids."""

from peewee import BooleanField, ForeignKeyField, IntegerField, TextField

from webapp.database import JsonField, Table, guessed
from webapp.models.faces import Person


class Checksum(Table):
    digest = TextField(primary_key=True)  # the library's own, of a file's bytes
    sha1 = TextField()


class ImmichPerson(Table):
    """One of Immich's people, with the name and birth date that they had there when last seen."""

    remote = guessed(TextField())
    person = guessed(ForeignKeyField(Person, backref="+"))
    person_id: int
    name = guessed(TextField())
    born = guessed(TextField(null=True))


class ImmichFace(Table):
    """A face that had a name there when it was last taken or sent."""

    remote = guessed(TextField())
    asset = guessed(TextField())
    named_as = guessed(TextField())


class ImmichChange(Table):
    """A correction to one face there. It holds no name, and outlives the face and the person here."""

    sending = IntegerField()  # the number of the plan
    state = TextField()  # see `immich/sending.py`
    face_id = IntegerField()
    person_id = IntegerField(null=True)  # null takes the name away
    asset = TextField()
    remote = TextField(null=True)  # null for a face that is yet to be added
    place = JsonField()  # [box, the size of the frame that it is in]
    was = TextField(null=True)  # its person there when the plan was made
    was_named = BooleanField()
    target = TextField(null=True)  # the person there whom it was given to
