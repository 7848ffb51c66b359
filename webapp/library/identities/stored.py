"""Reading what the vector index is made of: embeddings, dates and groups, as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xxhash

from facecore.arrays import Ints
from facecore.grouping.calibration import FOLDER
from facecore.grouping.faces import Spans
from facecore.grouping.space import Photographed
from webapp.database import db, listed
from webapp.formats.metadata.dates import WIDEST
from webapp.library.core import settings
from webapp.library.engines import methods
from webapp.models import Face, Photo

ROWS_AT_ONCE = 10_000
GROWTH, NAMED_GROWTH, FEW_NAMES, REDATED_SHARE = 1.1, 1.25, 10, 0.02

# A photo's date as a period: its start as a year with a fraction, and its length in years.
START = "(julianday(taken_at) - julianday('2000-01-01')) / 365.2425 + 2000"
LENGTH = "CASE date_precision WHEN 'year' THEN 1.0 WHEN 'month' THEN 1 / 12.0 ELSE 0 END"
ROUGH = "(last_year - first_year + 1.0)"  # the length of a date such as "1950s", whose `taken_at` is its middle year

# A date without a source comes from version 1.0, and may be no more than the time of a file.
_EMBEDDINGS = f"""
    SELECT embedding.id, face_id, photo_id, coalesce(person_id, -1), spans IS NOT NULL, quality,
        iif(date_source IS NULL OR {ROUGH} > {WIDEST + 1}, NULL, {START} + {LENGTH} / 2), coalesce({ROUGH}, {LENGTH}),
        vector
    FROM embedding JOIN face ON face.id = face_id JOIN photo ON photo.id = photo_id
    WHERE embedding.id > ? ORDER BY embedding.id"""
_MEMBER = np.dtype([("id", np.int64), ("group", np.int64), ("photo", np.int64)])


@dataclass(frozen=True)
class Embeddings:
    """Parallel arrays."""

    last: int  # the id of the last embedding
    face_ids: Ints
    photos: Ints
    people: Ints  # whom the user has said that each is, or -1
    filmed: Ints  # 1 for a face in a video
    faces: Photographed

    def strangers_keys(self) -> Ints:
        """A number that only known strangers share. One person may be several faces of a video."""
        return np.where(self.filmed, -self.face_ids, self.photos)


def embeddings(after: int) -> Embeddings:
    """Those with a higher id."""
    cursor, numbers, vectors = db.execute_sql(_EMBEDDINGS, (after,)), [np.empty((0, 8))], bytearray()
    while rows := cursor.fetchmany(ROWS_AT_ONCE):
        numbers.append(np.array([row[:8] for row in rows], float))
        vectors += b"".join([row[8] for row in rows])
    table = np.concatenate(numbers).T
    ids, faces, photos, people, filmed = table[:5].astype(np.int64)
    matrix = np.frombuffer(vectors, "<f4").reshape(len(ids), -1 if len(ids) else 1)
    return Embeddings(int(ids.max(initial=after)), faces, photos, people, filmed, Photographed(matrix, *table[5:]))


def faces_of(people: Iterable[int]) -> np.ndarray:
    """Records of the id, group and photo of these people's faces."""
    ids = listed(people)
    return np.fromiter(
        db.execute_sql(f"SELECT id, group_id, photo_id FROM face WHERE group_id IN {ids.sql}", ids.params), _MEMBER
    )


def whole_numbers(query: object, columns: int) -> Ints:
    """A query's rows as an array."""
    return np.fromiter(db.execute(query), np.dtype((np.int64, columns)))


class Counts(NamedTuple):
    """How far a library had come when a space was fitted to it."""

    faces: int
    last_embedding: int
    named: int
    redated: int

    @classmethod
    def now(cls) -> "Counts":
        return cls(face_count(), _last_embedding(), _named(), settings.get(settings.REDATED, 0))

    def is_outgrown(self, *, names: bool) -> bool:
        """Whether enough faces have been added or dated since, or else named, for the space to be fitted again."""
        return (
            self.faces + _last_embedding() - self.last_embedding > GROWTH * self.faces
            or settings.get(settings.REDATED, 0) - self.redated > REDATED_SHARE * self.faces
            or (names and _named() > NAMED_GROWTH * self.named + FEW_NAMES)
        )


def _number(query: str) -> int:
    return int(db.execute_sql(query).fetchone()[0])


def face_count() -> int:
    return _number("SELECT count(*) FROM embedding")


def _last_embedding() -> int:
    return _number("SELECT coalesce(max(id), 0) FROM embedding")


def _named() -> int:
    return _number("SELECT count(*) FROM face WHERE person_id IS NOT NULL")


def source() -> str:
    """What an index is void without: the embedder, the database as it was restored, and who has been forgotten."""
    forgotten = _number("SELECT count(*) FROM person WHERE forgotten = 1")
    return f"{methods.embedder_name()} {settings.get(settings.RESTORED_AT)} {forgotten}"


def fingerprint(embedding_id: int) -> str:
    """Tells a cached index from one of another library, or of a version of Face Album with other calibrations."""
    rows = db.execute_sql("SELECT vector FROM embedding WHERE id <= ? ORDER BY id DESC LIMIT 1", (embedding_id,))
    files = [file.read_bytes() for file in sorted(FOLDER.glob("*.npz"))]
    return xxhash.xxh3_64_hexdigest(b"".join(files + [row[0] for row in rows]))


def spans_of(face_ids: Ints) -> dict[int, Spans]:
    """When each face that is in a video is in view, by its place among `face_ids`."""
    videos = Photo.select(Photo.id).where(Photo.duration.is_null(False), Photo.shown == 1)
    query = Face.select(Face.id, Face.spans).where(Face.photo.in_(videos), Face.spans.is_null(False))
    filmed = {face.id: face.spans for face in query}
    return {int(place): filmed[face_ids[place]] for place in np.flatnonzero(np.isin(face_ids, list(filmed)))}
