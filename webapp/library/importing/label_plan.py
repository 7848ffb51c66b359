"""A plan: what labels would change in the library's faces. `label_pairing` makes it for `label_writing`."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.labels import Box, FaceLabel, Landmarks, Points
from webapp.library.core.names import LONGEST_NAME, clean_name, name_key
from webapp.library.datasets import schemes
from webapp.library.importing.import_options import ImportOptions

Who = tuple[str, int | None]  # a name's key, and the cluster that tells namesakes and unnamed groups apart in one file
Refusals = dict[tuple[int, str], int]  # the id of each "not this person", by face id and name key


class Known(NamedTuple):
    """A face of the library; lighter than a model, since an import may look at all of them."""

    id: int
    photo_id: int
    box: Box
    points: Points | None
    clicked: bool
    status: str
    forgotten: bool
    person_id: int | None
    name_key: str | None
    # These three are still JSON, since few imports need them.
    landmarks: str | None
    landmark_guesses: str | None
    attributes: str | None


@dataclass
class Step:
    """A face to add or change. `columns` may be empty where only the name or the landmarks change."""

    photo_id: int
    face: Known | None
    columns: dict[str, Any]
    who: Who | None = None
    landmarks: list[tuple[str, Landmarks]] = field(default_factory=list)  # each with its column
    not_people: list[str] = field(default_factory=list)

    @property
    def changes_anything(self) -> bool:
        return bool(self.columns or self.who or self.landmarks or self.not_people)


@dataclass
class Plan:
    options: ImportOptions
    renamable: Container[int] = ()  # faces whose name may be replaced, whatever the options
    steps: list[Step] = field(default_factory=list)
    spellings: dict[Who, str] = field(default_factory=dict)
    bearers: dict[Who, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))  # who has those faces now
    guesses: list[tuple[int, Who]] = field(default_factory=list)  # by face id
    to_reject: list[int] = field(default_factory=list)  # face ids
    to_complete: list[int] = field(default_factory=list)
    overruled: list[int] = field(default_factory=list)  # ids of "not this person" answers
    counts: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)

    @property
    def changes_anything(self) -> bool:
        return bool(self.steps or self.to_reject or self.to_complete)

    @cached_property
    def scheme_names(self) -> dict[tuple[str, ...], str]:
        return {scheme.point_names: name for name, scheme in schemes.by_name().items()}


def known_faces(photo_ids: Iterable[int]) -> dict[int, list[Known]]:
    query = """SELECT face.id, photo_id, x, y, width, height, points, clicked, status, face.forgotten, person_id,
        name_key, landmarks, landmark_guesses, attributes
        FROM face LEFT JOIN person ON person.id = person_id WHERE photo_id IN """
    ids, faces = listed(photo_ids), defaultdict(list)
    for face_id, photo_id, x, y, width, height, points, *rest in db.execute_sql(query + ids.sql, ids.params):
        faces[photo_id].append(Known(face_id, photo_id, (x, y, width, height), points and json.loads(points), *rest))
    return faces


def key_of(label: FaceLabel) -> str:
    """The key that the label's name would have in the library; empty if it has no usable name."""
    return usable_key(label.name) if label.name else ""


@lru_cache(maxsize=4096)
def usable_key(name: str) -> str:
    try:
        return name_key(clean_name(name[:LONGEST_NAME]))
    except UserError:
        return ""
