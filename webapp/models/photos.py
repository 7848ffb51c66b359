"""Folders, the files in them, and the photos that those hold."""

from pathlib import Path

from peewee import (
    AutoField,
    BlobField,
    BooleanField,
    DateTimeField,
    FloatField,
    ForeignKeyField,
    IntegerField,
    TextField,
)

from webapp.database import JsonField, PathField, Table, decided, derived, guessed, part_of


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
    unsupported = IntegerField()  # files that look like pictures, but are not read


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
    found_date = JsonField(null=True)  # what its files say, as [taken_at, date_precision, date_source]
    set_date = decided(JsonField(null=True))  # likewise; when either changes, SQLite copies the one that counts
    added_at = DateTimeField(null=True)  # when a scan first read it; null if that was version 1.0
    picture_digest = TextField()  # of the likeness, which edits to metadata leave alone
    detector = guessed(TextField())
    redetect = guessed(BooleanField())  # waits for the detector now in use
    orientation = IntegerField()  # as in EXIF; kept here because copies of a file may have sidecars that disagree
    turn = decided(IntegerField())  # clockwise quarter turns on top of that
    turn_source = TextField(null=True)  # "user", or "faces" where the scan guessed the turn
    copy_of = guessed(ForeignKeyField("self", null=True, backref="+"))  # the photo on top of its stack
    copy_of_id: int | None
    unstacked = decided(BooleanField())  # it is a photo of its own, however much it looks like a copy
    metadata_due = guessed(BooleanField())  # an earlier version read it, and knew fewer places for dates and names
    closer_due = guessed(BooleanField())  # waits for the closer pass
    turn_due = guessed(BooleanField())  # which is also to find out which way up it goes
    stack_due = guessed(BooleanField())  # waits to be compared with other photos
    complete = decided(BooleanField())  # every face is marked
    hidden = decided(BooleanField())
    favourite = decided(BooleanField())
    availability = derived(TextField())  # online, offline or excluded
    shown = derived(BooleanField())  # neither hidden, excluded nor a stacked copy
    face_count = derived(IntegerField(), "SELECT count(*) FROM face WHERE photo_id = photo.id AND live")

    @property
    def pose(self) -> tuple[int, int]:
        """What `open_photo` needs to give the frame that the faces are in."""
        return self.turn, self.orientation


class Likeness(Table):
    """A tiny grey copy of a photo before `turn`, to recognise it after another program has rewritten the file."""

    photo = part_of(ForeignKeyField(Photo, primary_key=True))
    pixels = BlobField()
    fingerprint = IntegerField(null=True)  # a perceptual hash, by which copies are found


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


class Tag(Table):
    """A name that a photo's files give without saying which face is meant."""

    id = AutoField()
    photo = part_of(ForeignKeyField(Photo))
    name = TextField()
    name_key = TextField()
    search_key = TextField()


class SeenLabel(Table):
    """A label that a scan has read once and must not apply again."""

    id = AutoField()
    photo = part_of(ForeignKeyField(Photo))
    digest = TextField()
