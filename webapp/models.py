"""The tables of a library. The schema itself, with its triggers, is in `migrations/`.

What a person decided and what a model guessed live in different columns, and scans write only the latter. The marks
that say which is which are explained in `database.py`. An unmarked column is a fact, such as one read from a file.
"""

from datetime import datetime
from pathlib import Path
from typing import Any

from peewee import (
    AutoField,
    BlobField,
    BooleanField,
    DateTimeField,
    DeferredForeignKey,
    FloatField,
    ForeignKeyField,
    IntegerField,
    TextField,
)

from webapp.database import JsonField, PathField, Table, decided, derived, guessed, part_of


class Setting(Table):
    key = TextField(primary_key=True)
    value = JsonField()


class Account(Table):
    id = AutoField()
    name = TextField()
    name_key = TextField()
    role = TextField()
    password_hash = TextField()
    token = TextField()  # random and never changed, so it identifies the account in a backup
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


class Photo(Table):
    """A picture, known by its content. Any number of files may hold it."""

    id = AutoField()
    digest = TextField()  # of its main file's bytes
    length = IntegerField()  # in bytes
    width = IntegerField()  # upright, after `turn`
    height = IntegerField()
    duration = FloatField(null=True)  # of a video, in seconds
    damaged = BooleanField()  # its file is cut off or broken, and shows only what could be decoded
    taken_at = DateTimeField(null=True)
    date_precision = TextField(null=True)  # year, month, day or time
    date_source = TextField(null=True)
    added_at = DateTimeField(null=True)  # when a scan first read it; null if that was version 1.0
    picture_digest = TextField()  # of the likeness, which edits to metadata leave alone
    detector = guessed(TextField())
    redetect = guessed(BooleanField())  # waits for the detector now in use
    orientation = IntegerField()  # as in EXIF; kept here because copies of a file may have sidecars that disagree
    turn = decided(IntegerField())  # clockwise quarter turns on top of that
    complete = decided(BooleanField())  # every face is marked
    hidden = decided(BooleanField())
    favourite = decided(BooleanField())
    availability = derived(TextField())  # online, offline or excluded
    shown = derived(BooleanField())  # neither hidden nor excluded
    face_count = derived(IntegerField(), "SELECT count(*) FROM face WHERE photo_id = photo.id AND live")

    @property
    def pose(self) -> tuple[int, int]:
        """What `open_photo` needs to give the frame that the faces are in."""
        return self.turn, self.orientation


class Likeness(Table):
    """A tiny grey copy of a photo before `turn`, to recognise it after another program has rewritten the file."""

    photo = part_of(ForeignKeyField(Photo, primary_key=True))
    pixels = BlobField()


class VideoScan(Table):
    """What the scan of a video has found so far. It goes when the scan is through."""

    photo = ForeignKeyField(Photo, primary_key=True)
    basis = TextField()  # the picture and the models that this holds for
    done = JsonField()  # the numbers of the stretches that are in `tracks`
    stalled = JsonField()  # and of those that were given up once
    tracks = JsonField()


class File(Table):
    id = AutoField()
    directory = ForeignKeyField(Directory)
    directory_id: int
    name = PathField()
    length = IntegerField()  # in bytes
    modified_ns = IntegerField()
    digest = TextField(null=True)  # of its bytes when it was last read
    kind = TextField()  # photo, raw or video, going by its name
    role = TextField()  # main if it holds the photo's own bytes; else companion (RAW or JPEG) or motion (a clip)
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
    """A named person, or a group that has no name yet. `catalog/people.py` says which rows count as people."""

    id = AutoField()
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
    face_count = derived(IntegerField(), "SELECT count(*) FROM face WHERE group_id = person.id")  # in shown photos
    revision = derived(IntegerField())  # rises when its faces or their embeddings change


class Face(Table):
    """A box, in pixels of the upright full-size photo. Moving it drops its embedding."""

    id = AutoField()
    photo = part_of(ForeignKeyField(Photo))
    photo_id: int
    x = FloatField()
    y = FloatField()
    width = FloatField()
    height = FloatField()
    moment = FloatField(null=True)  # in a video: the second of the frame that the box is in
    spans = guessed(JsonField(null=True))  # [[since, until], ...]: the seconds between which the face is in view
    since = guessed(FloatField(null=True))  # the first of those, and the last
    until = guessed(FloatField(null=True))
    points = guessed(JsonField(null=True))  # [[x, y]] * 3: outer eye corners, nose tip; null until proposed
    landmarks = decided(JsonField(null=True))  # further points by scheme: {name: [[x, y, visibility], ...]}
    landmark_guesses = guessed(JsonField(null=True))  # the same, as a model placed them in an imported file
    attributes = decided(JsonField(null=True))  # {name: value}
    clicked = decided(BooleanField())  # a person placed the points
    source = guessed(TextField())  # the name of a detector or a proposal set, "drawn" or "imported"
    score = guessed(FloatField(null=True))
    doubtful = guessed(BooleanField())
    verdict = decided(TextField(null=True))  # confirmed or rejected
    left_out = decided(BooleanField())  # seen in review while doubtful, and neither rescued nor rejected
    flagged = BooleanField()  # the picture changed after the verdict
    forgotten = decided(BooleanField())  # never to be described or grouped again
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
    awaits = derived(TextField(null=True))  # "description" or "grouping"

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.x, self.y, self.width, self.height

    @classmethod
    def belongs_to(cls, person: Any) -> Any:
        """The condition that a face is a person's. Unlike `group`, it holds in hidden and excluded photos too."""
        return ((cls.person == person) | ((cls.guess == person) & cls.person.is_null())) & (cls.live + 0 == 1)


decided(Person.cover)  # only now that `Face` exists is it a real field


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
    face = part_of(ForeignKeyField(Face))
    face_id: int
    person = decided(ForeignKeyField(Person))
    person_id: int


class Different(Table):
    """An answer to "Same person?" other than yes."""

    id = AutoField()
    first = decided(ForeignKeyField(Person, backref="+"))
    first_id: int
    second = decided(ForeignKeyField(Person, backref="+"))
    second_id: int
    sure = BooleanField()  # false for "not sure", which only stops the question


class ProposalSet(Table):
    """The imported boxes of a user's own model."""

    id = AutoField()
    name = TextField()
    threshold = FloatField()  # its boxes that score less are doubtful


class CoveredPhoto(Table):
    """A photo that a set's model was run on, whether or not it found anything."""

    id = AutoField()
    proposal_set = ForeignKeyField(ProposalSet)
    photo = part_of(ForeignKeyField(Photo))


class Proposal(Table):
    """A set's own box and score for a face."""

    id = AutoField()
    proposal_set = ForeignKeyField(ProposalSet)
    proposal_set_id: int
    face = part_of(ForeignKeyField(Face))
    face_id: int
    x = FloatField()
    y = FloatField()
    width = FloatField()
    height = FloatField()
    score = FloatField()

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.x, self.y, self.width, self.height


class LandmarkScheme(Table):
    """The user's own schemes, and the built-in ones that have been used."""

    id = AutoField()
    name = TextField()
    point_names = JsonField()
    in_use = BooleanField()


class Attribute(Table):
    id = AutoField()
    name = TextField()
    choices = JsonField(null=True)  # null for a flag


class SeenLabel(Table):
    """A label that a scan has read once and must not apply again."""

    id = AutoField()
    photo = part_of(ForeignKeyField(Photo))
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


class Touch(Table):
    """A row that an entry touched. `core/touches.py` has the roles."""

    entry = ForeignKeyField(Entry)
    table_name = TextField()
    row_id = IntegerField()
    role = IntegerField()

    class Meta:
        primary_key = False


class Version(Table):
    """A trained model; its arrays are a file in the library's `models` folder."""

    id = AutoField()
    kind = TextField()  # window, faceness, rescoring or landmarks
    created_at = DateTimeField(default=datetime.now)
    in_use = BooleanField()
    details = JsonField()  # settings, data and scores
