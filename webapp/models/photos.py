"""Folders, the files in them, and the photos that those hold."""

from pathlib import Path
from typing import Any

from peewee import BlobField, BooleanField, DateTimeField, FloatField, ForeignKeyField, IntegerField, TextField, fn

from webapp.database import JsonField, PathField, Table, decided, derived, guessed, part_of


class Folder(Table):
    """A folder that the user added."""

    path = PathField()


class Directory(Table):
    """A folder's top level, or any subfolder of it."""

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
    placeholders = IntegerField()  # photos and videos that are only in the cloud

    @property
    def place(self) -> Path:
        return Path(self.folder.path, self.path)


class Photo(Table):
    """A picture, which owns all work. Up to `fingerprint`, the columns are those of its main rendition."""

    digest = TextField()
    length = IntegerField()
    page = IntegerField()
    orientation = IntegerField()
    width = IntegerField()  # after `turn`
    height = IntegerField()
    duration = FloatField(null=True)
    damaged = BooleanField()
    picture_digest = TextField()  # of the likeness, which edits to metadata leave alone
    fingerprint = IntegerField(null=True)  # a perceptual hash, by which copies of a still are found
    taken_at = DateTimeField(null=True)
    date_precision = TextField(null=True)  # year, month, day or time
    date_source = TextField(null=True)
    date_words = TextField(null=True)  # of a rough date, such as "1950s". `taken_at` is then the likeliest year
    first_year = IntegerField(null=True)  # likewise
    last_year = IntegerField(null=True)
    found_date = JsonField(null=True)  # what its files say, as a list of those columns
    set_date = decided(JsonField(null=True))  # likewise; when either changes, SQLite copies the one that counts
    found_caption = TextField(null=True)  # what its files say
    set_caption = decided(TextField(null=True))  # takes its place, even if empty
    added_at = DateTimeField(null=True)  # when a scan first read it; null if that was version 1.0
    detector = guessed(TextField())
    redetect = guessed(BooleanField())  # waits for the detector now in use
    turn = decided(IntegerField())  # clockwise quarter turns on top of the orientation
    turn_source = TextField(null=True)  # "user", or "faces" where the scan guessed the turn
    unstacked = decided(BooleanField())  # it is a photo of its own, however much it looks like a copy
    closer_due = guessed(BooleanField())  # waits for the closer pass
    turn_due = guessed(BooleanField())  # which is also to find out which way up it goes
    main_due = guessed(BooleanField())  # its files have changed, so another rendition may now be the best
    complete = decided(BooleanField())  # every face is marked
    hidden = decided(BooleanField())
    favourite = decided(BooleanField())
    availability = derived(TextField())  # online if a file holds its main rendition; else offline or excluded
    shown = derived(BooleanField())  # neither hidden nor excluded
    face_count = derived(IntegerField(), "SELECT count(*) FROM face WHERE photo_id = photo.id AND live")

    @property
    def year(self) -> str:
        """The year or the rough date, for a small label. Empty if the photo is undated."""
        return self.date_words or (str(self.taken_at.year) if self.taken_at else "")

    @property
    def caption(self) -> str:
        return (self.found_caption if self.set_caption is None else self.set_caption) or ""

    @property
    def pose(self) -> tuple[int, int, int]:
        """What `open_photo` needs to give the frame that the faces are in."""
        return self.turn, self.orientation, self.page


class Rendition(Table):
    """One version of a picture, known by its bytes. It is remembered while no file holds it."""

    photo = ForeignKeyField(Photo)  # SQLite keeps `File.photo` in step
    photo_id: int
    digest = TextField()
    length = IntegerField()  # in bytes
    page = IntegerField()  # of a TIFF, from 0
    orientation = IntegerField()  # as in EXIF; kept here because identical files may have sidecars that disagree
    width = IntegerField()  # after that
    height = IntegerField()
    duration = FloatField(null=True)  # of a video, in seconds
    damaged = BooleanField()  # it is cut off or broken, and shows only what could be decoded
    is_edit = BooleanField()  # going by the name under which it was found
    likeness = BlobField()  # a tiny grey copy
    placement = JsonField()  # the matrix (3, 3) from fractions of its frame to those of the main rendition's

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


class VideoScan(Table):
    """What the scan of a video has found so far. It goes when the scan is through."""

    photo = ForeignKeyField(Photo, primary_key=True)
    basis = TextField()  # the picture and the models that this holds for
    done = JsonField()  # the numbers of the stretches that are in `tracks`
    stalled = JsonField()  # and of those that were given up once
    tracks = JsonField()


class File(Table):
    """A path that holds a rendition. A file with several pages has a row for each."""

    directory = ForeignKeyField(Directory)
    directory_id: int
    name = PathField()
    length = IntegerField()  # in bytes
    modified_ns = IntegerField()
    digest = TextField(null=True)  # of the rendition that it held when it was last read
    kind = TextField()  # photo, raw or video, going by its name
    shot = PathField()  # its name without the ending or an editor's mark
    page = IntegerField()
    sidecars = TextField()  # sizes and times of the files that label it
    state = guessed(TextField())  # to do: new, touched, edited; done: read, unreadable, excluded
    metadata_due = BooleanField()  # its bytes are known, but its date and names are to be read again
    reachable = BooleanField()
    problem = TextField(null=True)
    photo = ForeignKeyField(Photo, null=True)  # a file that loses it becomes new again
    photo_id: int | None

    @classmethod
    def holds_main(cls) -> Any:
        """The condition that a file holds its photo's main rendition."""
        own = Photo.alias()
        return fn.EXISTS(own.select().where(own.id == cls.photo, own.digest.concat("") == cls.digest))

    @property
    def relative_path(self) -> str:
        return f"{self.directory.path}{self.name}"

    @property
    def path(self) -> Path:
        return Path(self.directory.place, self.name)


class Tag(Table):
    """A name that a photo's files give without saying which face is meant."""

    photo = part_of(ForeignKeyField(Photo))
    name = TextField()
    name_key = TextField()
    search_key = TextField()


class SeenLabel(Table):
    """A label that a scan has read once and must not apply again."""

    photo = part_of(ForeignKeyField(Photo))
    digest = TextField()
