"""The audit's doubts as a table, in which a face goes by a file and by its box in that file, as in an export."""

from collections.abc import Iterator
from typing import NamedTuple

from facecore.audit import LISTED, Kind
from webapp.database import db
from webapp.formats.datasets.table import as_cell, as_line
from webapp.formats.labels import FaceLabel, Frame, PhotoLabels
from webapp.library.catalog import doubts, people, visible
from webapp.library.exchange import files
from webapp.library.exchange.selection import Export
from webapp.library.identities.index import vector_index
from webapp.models import Person
from webapp.models.faces import Suggestion

COLUMNS = ("file", "x", "y", "width", "height", "name", "kind", "suggested", "chance")


class _Row(NamedTuple):
    face: int
    name: str
    kind: str
    suggested: str
    chance: float
    copy: str = ""  # with two names from two copies of a picture, the copy whose name the face did not get
    is_about_copy: bool = False


def lines() -> Iterator[str]:
    """CSV, the likeliest doubt first."""
    names, disputed = dict(db.execute(Person.select(Person.id, Person.name))), list(map(_dispute, doubts.disputes()))
    explained = {(row.face, row.suggested) for row in disputed}
    found = [
        _Row(one.face_id, names[one.person_id], one.kind, names.get(one.suggested_id, ""), one.chance)
        for one in doubts.open_doubts()
    ]
    rows = disputed + [row for row in found if (row.face, row.suggested) not in explained]
    faces, export = {face.id: face for face in visible.faces_by_id(row.face for row in rows)}, Export()

    def place(row: _Row) -> files.Place:
        own = export.files_of(faces[row.face].photo_id)
        is_copy = {file: bool(row.copy) and file.path.endswith(f"/{row.copy}") for file in own}
        return max(own, key=lambda file: is_copy[file] == row.is_about_copy)

    places = {row: place(row) for row in rows if row.face in faces}
    poses = files.poses(places.values())
    yield as_line(COLUMNS)
    for row in sorted(places, key=lambda row: -row.chance):
        file, labels = places[row], [FaceLabel(faces[row.face].box)]
        if pose := poses.get(file):  # a video has none
            labels = files.out_of_photo(PhotoLabels("", faces=labels), pose, Frame.PIXELS).faces or labels
        where = as_cell(export.files_of(file.photo_id)[file]), *(round(value, 2) for value in labels[0].box)
        yield as_line([*where, as_cell(row.name), row.kind, as_cell(row.suggested), round(row.chance, 4)])


def _dispute(other: Suggestion) -> _Row:
    """The row for whichever of a picture's two names fits the face less."""
    filed, rival = other.face.person, other.person or people.bearers(other.name).first()
    with vector_index() as index:
        rows = index.rows_of([other.face_id])
        fits = index.choices(rows[rows >= 0])
    for_filed, for_rival = (float(fits.chance_of(one.id).sum() if one else 0) + LISTED**2 for one in (filed, rival))
    names, copy = [str(filed and filed.name), other.name], other.source.removeprefix(doubts.FROM_FILE)
    wrong, right = reversed(names) if for_filed >= for_rival else names
    chance = max(for_filed, for_rival) / (for_filed + for_rival)
    return _Row(other.face_id, wrong, Kind.SAME_PICTURE, right, chance, copy, for_filed >= for_rival)
