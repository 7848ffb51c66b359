"""What building a data set adds: proposal sets, landmark schemes, attributes and trained models."""

from datetime import datetime

from peewee import BooleanField, DateTimeField, FloatField, ForeignKeyField, TextField

from webapp.database import JsonField, Table, part_of
from webapp.models.faces import Face
from webapp.models.photos import Photo


class ProposalSet(Table):
    """The imported boxes of a user's own model."""

    name = TextField()
    threshold = FloatField()  # its boxes that score less are doubtful


class CoveredPhoto(Table):
    """A photo that a set's model was run on, whether or not it found anything."""

    proposal_set = ForeignKeyField(ProposalSet)
    photo = part_of(ForeignKeyField(Photo))


class Proposal(Table):
    """A set's own box and score for a face."""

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

    name = TextField()
    point_names = JsonField()
    in_use = BooleanField()


class Attribute(Table):
    name = TextField()
    choices = JsonField(null=True)  # null for a flag


class Version(Table):
    """A trained model; its arrays are a file in the library's `models` folder."""

    kind = TextField()  # window, faceness, rescoring or landmarks
    created_at = DateTimeField(default=datetime.now)
    in_use = BooleanField()
    details = JsonField()  # settings, data and scores
