"""The vector index: the library's embeddings in memory, and what follows from them. Each use catches it up."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from facecore.arrays import Floats, Ints
from facecore.grouping.faces import ALONE, members_of
from facecore.grouping.looks import Looks, looks_of
from facecore.grouping.resemblances import Resemblances
from facecore.grouping.space import content_order
from webapp.database import db, listed
from webapp.library.core import settings
from webapp.library.core.store import active_library
from webapp.library.engines import methods
from webapp.models import Face

REPLACED = -2  # in place of a group: the face has a newer row
REFIT_GROWTH = 1.1  # the space is fitted again once the library has grown this much

_EMBEDDINGS = """
    SELECT embedding.id, face_id, photo_id, coalesce(person_id, -1), quality, vector
    FROM embedding JOIN face ON face.id = face_id WHERE embedding.id > ?"""


class VectorIndex:
    """Parallel arrays, a row for each embedding.

    Rows outlive their faces, and a rejected face looks like one that is alone: check with the database before use.
    """

    def __init__(self, source: object) -> None:
        self.source, self.scale = source, methods.calibration()
        self.last_embedding, self.face_ids, self.photos, people, self.quality, vectors = _read(after=0)
        self._fitted_on, order = len(vectors), content_order(vectors)
        if len(vectors):
            self._project = self.scale.fit(vectors[order], people[order])
            vectors = self._project(vectors)
        self.vectors, self.groups = vectors, np.full(len(vectors), ALONE)
        self.members: dict[int, Ints] = {}
        self._revisions: set[tuple[int, int]] = set()
        self._summary: object = None  # of the revisions, and quicker to read
        self._looks, self._to_look_at = self._lone(np.empty(0, np.intp)), set[int]()
        self._resemblances, self._to_compare = Resemblances(), [-self.face_ids]
        self._index_rows()

    def _index_rows(self) -> None:
        self._rows = np.full(self.face_ids.max(initial=0) + 2, -1)
        np.maximum.at(self._rows, self.face_ids, np.arange(len(self.face_ids)))

    def rows_of(self, face_ids: Iterable[int] | Ints) -> Ints:
        """Each face's row, or -1 for a face that has not been described."""
        ids = face_ids if isinstance(face_ids, np.ndarray) else np.fromiter(face_ids, np.int64)
        return self._rows.take(ids, mode="clip")

    def described(self, rows: Ints) -> tuple[Floats, Floats]:
        return self.vectors[rows], self.quality[rows]

    def is_outdated(self) -> bool:
        """Whether the library has outgrown the space that was fitted to it."""
        newest = db.execute_sql("SELECT coalesce(max(id), 0) FROM embedding").fetchone()[0]
        expected = len(self.face_ids) + newest - self.last_embedding
        return bool(expected > REFIT_GROWTH * self._fitted_on)

    def catch_up(self) -> None:
        # Revisions are read first, so that a change made meanwhile is noticed next time.
        summary = db.execute_sql("SELECT count(*), max(id), total(revision) FROM person").fetchone()
        if summary == self._summary:
            return self._append()
        revisions = set(db.execute_sql("SELECT id, revision FROM person WHERE +face_count > 0"))
        changed = {person for person, _ in revisions ^ self._revisions}
        self._append()
        if changed:
            self._reload(changed)
        self._revisions, self._summary = revisions, summary
        return None

    def _append(self) -> None:
        last, face_ids, photos, _, quality, vectors = _read(after=self.last_embedding)
        if not len(face_ids) or not self._fitted_on:
            return
        older = self.rows_of(face_ids)
        self.groups[older[older >= 0]] = REPLACED
        self.last_embedding, self.vectors = last, np.concatenate([self.vectors, self._project(vectors)])
        self.face_ids, self.photos = np.append(self.face_ids, face_ids), np.append(self.photos, photos)
        self.quality = np.append(self.quality, quality)
        self.groups = np.append(self.groups, np.full(len(face_ids), ALONE))
        self._to_compare.append(-face_ids)
        self._index_rows()

    def _reload(self, people: set[int]) -> None:
        before = self.groups.copy()
        self.groups[np.isin(self.groups, list(people))] = ALONE
        for person in people:
            self.members.pop(person, None)
        found = whole_numbers(Face.select(Face.id, Face.group, Face.photo).where(Face.group.in_(listed(people))), 3)
        rows = self.rows_of(found[:, 0])
        rows, (_, groups, photos) = rows[rows >= 0], found[rows >= 0].T
        self.groups[rows], self.photos[rows] = groups, photos
        self.members |= {person: rows[members] for person, members in members_of(groups).items()}
        moved = self.face_ids[(before == ALONE) != (self.groups == ALONE)]
        self._to_look_at |= people
        self._to_compare = [np.unique(np.concatenate([*self._to_compare, list(people), -moved]))]

    def _lone(self, rows: Ints) -> Looks:
        return Looks(-self.face_ids[rows], self.vectors[rows], np.ones(len(rows), np.intp), self.quality[rows])

    def looks(self) -> Looks:
        """The looks of every group."""
        if stale := self._to_look_at:
            fresh = [looks_of(one, *self.described(self.members[one]), self.scale) for one in stale & set(self.members)]
            self._looks = Looks.joined([self._looks[~np.isin(self._looks.owners, list(stale))], *fresh])
            self._to_look_at = set()
        return self._looks

    def resemblances(self) -> Resemblances:
        """Pairs of groups, and of a group and a lone face, which goes by minus its id."""
        if self._to_compare:
            everyone = Looks.joined([self.looks(), self._lone(np.flatnonzero(self.groups == ALONE))])
            self._resemblances.update(everyone, np.concatenate(self._to_compare), self.scale, len(self.face_ids))
            self._to_compare = []
        return self._resemblances


def whole_numbers(query: object, columns: int) -> Ints:
    """A query's rows as an array."""
    return np.fromiter(db.execute(query), np.dtype((np.int64, columns)))


def _read(after: int) -> tuple[int, Ints, Ints, Ints, Floats, Floats]:
    """The last embedding's id, then the faces, photos, decided people, qualities and vectors of those after an id."""
    rows = db.execute_sql(_EMBEDDINGS, (after,)).fetchall()
    ids, faces, photos, people = (np.array([row[column] for row in rows], np.int64) for column in range(4))
    vectors = np.frombuffer(b"".join([row[5] for row in rows]), "<f4").reshape(len(rows), -1 if rows else 1)
    return int(ids.max(initial=after)), faces, photos, people, np.array([row[4] for row in rows], np.float32), vectors


class _Holder:
    """A library's index, and the lock that gives it to one thread at a time."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.index: VectorIndex | None = None


@contextmanager
def vector_index() -> Iterator[VectorIndex]:
    """The index, up to date, for this thread alone. Never use it inside a transaction, which may be rolled back."""
    held = active_library.get().state(_Holder)
    with held.lock:
        source = methods.embedder_name(), settings.get(settings.RESTORED_AT)
        if held.index is None or held.index.source != source or held.index.is_outdated():
            held.index = None  # free it before its successor is read
            held.index = VectorIndex(source)
        held.index.catch_up()
        yield held.index


def unload() -> None:
    held = active_library.get().state(_Holder)
    with held.lock:
        held.index = None
