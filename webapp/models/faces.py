"""Faces, people, and what was said about who is who."""

from collections.abc import Iterable
from typing import Any

from peewee import BlobField, BooleanField, DeferredForeignKey, FloatField, ForeignKeyField, IntegerField, TextField

from webapp.database import JsonField, Table, decided, derived, guessed, part_of
from webapp.models.photos import Photo


class Person(Table):
    """A named person, or a group that has no name yet. `catalog/people.py` says which rows count as people."""

    name = decided(TextField(null=True))
    name_key = decided(TextField(null=True))  # without case or Unicode form
    search_key = decided(TextField(null=True))  # without accents too
    hidden = decided(BooleanField())
    forgotten = decided(BooleanField())
    born = decided(TextField(null=True))  # "1983", "1983-06" or "1983-06-04"
    cover: Any = DeferredForeignKey("Face", null=True)
    cover_id: int | None
    merged_into = decided(ForeignKeyField("self", null=True, backref="+"))
    merged_into_id: int | None
    absorbed_by = guessed(ForeignKeyField("self", null=True, backref="+"))  # cleared when it gains a face again
    suggested_name = guessed(TextField(null=True))  # for a group without a name, from its photos' tags
    suggested_key = guessed(TextField(null=True))
    face_count = derived(IntegerField(), "SELECT count(*) FROM face WHERE group_id = person.id")  # in shown photos
    revision = derived(IntegerField())  # rises when its faces or their embeddings change
    other_names: Iterable["OtherName"]


class Face(Table):
    """A box, in pixels of the upright full-size photo. Moving it drops its embedding."""

    photo = part_of(ForeignKeyField(Photo))
    photo_id: int
    x = FloatField()
    y = FloatField()
    width = FloatField()
    height = FloatField()
    moment = FloatField(null=True)  # in a video: the second of the frame that the box is in
    spans = guessed(JsonField(null=True))  # [[since, until], ...]: the seconds between which the face is in view
    points = guessed(JsonField(null=True))  # [[x, y]] * 3: outer eye corners, nose tip; null until proposed
    landmarks = decided(JsonField(null=True))  # further points by scheme: {name: [[x, y, visibility], ...]}
    landmark_guesses = guessed(JsonField(null=True))  # the same, as a model placed them in an imported file
    attributes = decided(JsonField(null=True))  # {name: value}
    clicked = decided(BooleanField())  # a person placed the points
    source = guessed(TextField())  # the name of a detector or a proposal set, "drawn" or "imported"
    score = guessed(FloatField(null=True))
    detection = guessed(JsonField(null=True))  # what the detector found here, if the box is a set's or a file's
    doubtful = guessed(BooleanField())
    tiny = guessed(BooleanField())  # so small a part of a large photo that it is likely someone in the background
    verdict = decided(TextField(null=True))  # confirmed or rejected
    left_out = decided(BooleanField())  # seen in review while doubtful, and neither rescued nor rejected
    flagged = BooleanField()  # the picture changed after the verdict
    forgotten = decided(BooleanField())  # never to be described or grouped again
    row_index = decided(IntegerField(null=True))  # in a group photo, from 0 at the back, once a person has settled it
    person = decided(ForeignKeyField(Person, null=True, backref="+"))
    person_id: int | None
    guess = guessed(ForeignKeyField(Person, null=True, backref="+"))
    guess_id: int | None
    guessed_at = guessed(IntegerField(null=True))  # the history's clock when grouping made that guess
    grouped = guessed(BooleanField())  # grouping has seen its present embedding
    described = derived(BooleanField(), "SELECT count(*) FROM embedding WHERE face_id = face.id")
    shown = derived(BooleanField(), "SELECT shown FROM photo WHERE id = face.photo_id")
    status = derived(TextField())  # doubtful, proposed, confirmed or rejected
    live = derived(BooleanField())  # proposed or confirmed
    group = derived(ForeignKeyField(Person, null=True, backref="+"))  # person, else guess, if live and shown
    group_id: int | None
    who: "Person | None"  # no column: its person or group, where a query has joined that
    awaits = derived(TextField(null=True))  # "description" or "grouping"

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.x, self.y, self.width, self.height

    @property
    def since(self) -> float:
        """The second at which it comes into view. A still is a video of one frame."""
        return float(self.spans[0][0]) if self.spans else 0

    @classmethod
    def belongs_to(cls, person: Any) -> Any:
        """The condition that a face is a person's. Unlike `group`, it holds in hidden and excluded photos too."""
        return ((cls.person == person) | ((cls.guess == person) & cls.person.is_null())) & (cls.live + 0 == 1)


decided(Person.cover)  # only now that `Face` exists is it a real field


class Embedding(Table):
    """Rows are added and deleted, never updated, so a copy in memory can catch up by id."""

    face = ForeignKeyField(Face)
    face_id: int
    model = TextField()
    quality = FloatField()
    vector = BlobField()  # little-endian float32


class NotPerson(Table):
    face = part_of(ForeignKeyField(Face))
    face_id: int
    person = decided(ForeignKeyField(Person))
    person_id: int


class Different(Table):
    """An answer to "Same person?" other than yes."""

    first = decided(ForeignKeyField(Person, backref="+"))
    first_id: int
    second = decided(ForeignKeyField(Person, backref="+"))
    second_id: int
    sure = BooleanField()  # false for "not sure", which only stops the question


class OtherName(Table):
    """A maiden name, a nickname or another spelling."""

    person = decided(ForeignKeyField(Person, backref="other_names"))
    name = TextField()
    name_key = TextField()
    search_key = TextField()


class Suggestion(Table):
    """A name that someone or something proposes for a face. `catalog/suggestions.py` says which are open."""

    face = part_of(ForeignKeyField(Face))
    face_id: int
    name = TextField()
    name_key = TextField()
    search_key = TextField()
    person = ForeignKeyField(Person, null=True, backref="+")  # who is meant, if that was known
    person_id: int | None
    source = decided(TextField())  # who or what said so
    score = FloatField(null=True)  # a recogniser's own
    answered = decided(BooleanField())


class Doubt(Table):
    """A finding of the last audit. It stays when it is answered; `catalog/doubts.py` says which are open."""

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

    face = part_of(ForeignKeyField(Face))
    face_id: int
    person = decided(ForeignKeyField(Person))
    person_id: int
