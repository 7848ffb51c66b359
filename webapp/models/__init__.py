"""The tables of a library. The schema itself, with its triggers, is in `migrations/`.

What a person decided and what a model guessed live in different columns, and scans write only the latter. The marks
that say which is which are explained in `database.py`. An unmarked column is a fact, such as one read from a file.
"""

from webapp.models.datasets import Attribute, CoveredPhoto, LandmarkScheme, Proposal, ProposalSet, Version
from webapp.models.faces import Different, Doubt, Embedding, Face, KeptName, NotPerson, OtherName, Person, Suggestion
from webapp.models.immich import Checksum, ImmichChange, ImmichFace, ImmichPerson
from webapp.models.photos import Directory, File, Folder, Photo, Rendition, SeenLabel, Tag, VideoScan
from webapp.models.work import Account, Change, Claim, Entry, Setting, Touch
