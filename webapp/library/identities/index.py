"""The vector index: the library's embeddings in memory, and what follows from them. Each use catches it up.

A large library's index is also kept in the cache, so that a program which has just started need not work it out again.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from facecore.arrays import Floats, Ints
from facecore.grouping.calibration import calibrate
from facecore.grouping.candidates import PAIR, updated_pairs
from facecore.grouping.chances import Choices, choices
from facecore.grouping.company import Company
from facecore.grouping.faces import ALONE, members_of, spread_over
from facecore.grouping.prototypes import Prototypes, prototypes_of
from facecore.grouping.scorer import PairScorer
from facecore.grouping.space import Space, fit_space
from facecore.grouping.summaries import Summaries
from facecore.training import Arrays, part, prefixed
from webapp.database import db
from webapp.files import replacing
from webapp.library.catalog import doubts
from webapp.library.core.store import active_library
from webapp.library.engines import methods
from webapp.library.identities import stored
from webapp.library.identities.stored import Counts

REPLACED = -2  # in place of a group: the face has a newer row
SAMPLE = 40  # faces of a person, by which their company is known
CACHED_FROM = 5000  # faces
_COLUMNS = ("face_ids", "photos", "groups", "embeddings", "traits")


@dataclass(eq=False)
class VectorIndex:
    """Parallel arrays, a row for each embedding.

    Rows outlive their faces, and a rejected face looks like one that is alone: check with the database before use.
    """

    space: Space
    fitted_on: Counts
    last_embedding: int
    face_ids: Ints
    photos: Ints
    groups: Ints
    embeddings: Floats  # in the library's space
    traits: np.ndarray
    # What follows is worked out when it is asked for, for the people who have changed since.
    _revisions: set[tuple[int, int]] = field(default_factory=set)
    _pairs: np.ndarray = field(default_factory=lambda: np.empty(0, PAIR))

    def __post_init__(self) -> None:
        self.members = {group: rows for group, rows in members_of(self.groups).items() if group > 0}
        self._prototypes = self._lone(np.empty(0, np.intp))
        self._stale_prototypes: set[int] = set()
        self._stale_pairs: list[Ints] = []
        self._doubted: Ints = np.empty(0, np.int64)  # rows that stand for nobody, as their names are in doubt
        self._summary: object = None  # of the revisions, and quicker to read
        self._index_rows()

    @classmethod
    def build(cls) -> "VectorIndex":
        counts, read = Counts.now(), stored.embeddings(after=0)
        raw = read.faces.embeddings
        calibration = methods.calibration() or calibrate(
            raw, read.strangers_keys(), guided=methods.is_guided() and len(raw) > 0
        )
        space = fit_space(
            calibration if len(raw) else replace(calibration, ages=None), raw, read.faces.dates, read.people
        )
        index = cls(
            space, counts, read.last, read.face_ids, read.photos, np.full(len(raw), ALONE), *space.project(read.faces)
        )
        index._stale_pairs.append(-read.face_ids)
        return index

    @property
    def scorer(self) -> PairScorer:
        return self.space.scorer(len(self.face_ids))

    def _index_rows(self) -> None:
        self._rows = np.full(self.face_ids.max(initial=0) + 2, -1)
        np.maximum.at(self._rows, self.face_ids, np.arange(len(self.face_ids)))

    def rows_of(self, face_ids: Iterable[int] | Ints) -> Ints:
        """Each face's row, or -1 for a face that has not been described."""
        ids = face_ids if isinstance(face_ids, np.ndarray) else np.fromiter(face_ids, np.int64)
        return self._rows.take(ids, mode="clip")

    def summaries(self, rows: Ints) -> Summaries:
        return Summaries.of_faces(self.embeddings[rows], self.traits[rows])

    def catch_up(self) -> None:
        # Revisions are read first, so that a change made meanwhile is noticed next time.
        summary = db.execute_sql("SELECT count(*), max(id), total(revision) FROM person").fetchone()
        revisions, changed = self._revisions, set()
        if summary != self._summary:
            revisions = set(db.execute_sql("SELECT id, revision FROM person WHERE +face_count > 0"))
            changed = {person for person, _ in revisions ^ self._revisions}
        self._append()
        doubted = np.setdiff1d(self.rows_of(stored.whole_numbers(doubts.doubted_faces(), 1)[:, 0]), [-1])
        changed |= {group for group in self.groups[np.setxor1d(doubted, self._doubted)].tolist() if group > 0}
        if changed:
            self._reload(changed)
        self._revisions, self._summary, self._doubted = revisions, summary, doubted

    def _append(self) -> None:
        read = stored.embeddings(after=self.last_embedding)
        if not len(read.face_ids) or not len(self.face_ids):
            return
        older = self.rows_of(read.face_ids)
        self.groups[older[older >= 0]] = REPLACED
        added = read.face_ids, read.photos, np.full(len(older), ALONE), *self.space.project(read.faces)
        for name, values in zip(_COLUMNS, added, strict=True):
            setattr(self, name, np.concatenate([getattr(self, name), values]))
        self.last_embedding = read.last
        self._stale_pairs.append(-read.face_ids)
        self._index_rows()

    def _reload(self, people: set[int]) -> None:
        before = self.groups.copy()
        self.groups[np.isin(self.groups, list(people))] = ALONE
        for person in people:
            self.members.pop(person, None)
        found = stored.faces_of(people)
        found = found[self.rows_of(found["id"]) >= 0]
        rows = self.rows_of(found["id"])
        self.groups[rows], self.photos[rows] = found["group"], found["photo"]
        self.members |= {person: rows[members] for person, members in members_of(found["group"]).items()}
        moved = self.face_ids[(before == ALONE) != (self.groups == ALONE)]
        self._stale_prototypes |= people
        self._stale_pairs = [np.unique(np.concatenate([*self._stale_pairs, list(people), -moved]))]

    def _lone(self, rows: Ints) -> Prototypes:
        return Prototypes(-self.face_ids[rows], self.summaries(rows))

    def prototypes(self) -> Prototypes:
        """The prototypes of every group."""
        if stale := self._stale_prototypes:
            parts = [self._prototypes[~np.isin(self._prototypes.owners, list(stale))]]
            is_doubted = np.bincount(self._doubted, minlength=len(self.groups)) > 0
            for person in stale & set(self.members):
                if len(rows := self.members[person][~is_doubted[self.members[person]]]):
                    own = prototypes_of(self.summaries(rows), self.space.calibration.alike)
                    parts.append(Prototypes(np.full(len(own), person), own))
            self._prototypes, self._stale_prototypes = Prototypes.concatenated(parts), set()
        return self._prototypes

    def choices(self, rows: Ints, among: Iterable[int] | None = None) -> Choices:
        """Who these faces may be, among some groups or all. A face is left out of its own group."""
        known = self.prototypes()
        known = known if among is None else known[np.isin(known.owners, list(among))]
        own = np.where(np.isin(rows, self._doubted), ALONE, self.groups[rows])
        return choices(self.summaries(rows), own, known, self.scorer, lambda at, who: self._company(rows[at], who))

    def company_bonus(self, groups: Ints, others: Ints) -> Floats:
        """What company adds to the log odds that two groups are one person, pair by pair."""
        one, other = (
            Summaries.concatenated([self.summaries(self._sample(group)).whole() for group in side])
            for side in (groups, others)
        )
        between = partial(self.scorer.between, one, np.arange(len(one)), other, np.arange(len(other)))
        firsts = np.array([self.members[group][0] for group in groups])
        return between(company=self._company(firsts, others, groups)) - between()

    def _sample(self, group: int) -> Ints:
        return spread_over(self.members[group], SAMPLE)

    def _company(self, rows: Ints, people: Ints, groups: Ints | None = None) -> Floats:
        """`Company.evidence` for pairs of a face, or else its whole group, and a person."""
        wanted = np.unique(people) if groups is None else np.union1d(people, groups)
        photos = self.photos[np.concatenate([rows, *map(self._sample, wanted)])]
        near = np.flatnonzero(np.isin(self.photos, photos, kind="table") & (self.groups != REPLACED))
        owners, labels = np.unique(np.where(self.groups[near] > 0, self.groups[near], -1 - near), return_inverse=True)
        spans = stored.spans_of(self.face_ids[near])
        company = Company(self.embeddings[near], self.photos[near], spans, self.scorer.stretch)
        sets = np.arange(len(near)) if groups is None else labels
        first, second = sets[np.searchsorted(near, rows)], np.searchsorted(owners, people)
        return company.evidence(sets, first, labels, second, self.groups[rows] == people)

    def pairs(self) -> np.ndarray:
        """The `candidates.PAIR`s, likeliest first. A lone face goes by minus its id."""
        if self._stale_pairs:
            everyone = Prototypes.concatenated([self.prototypes(), self._lone(np.flatnonzero(self.groups == ALONE))])
            self._pairs = updated_pairs(self._pairs, everyone, np.concatenate(self._stale_pairs), self.scorer)
            self._stale_pairs = []
        return self._pairs

    def arrays(self) -> Arrays:
        pairs, prototypes = self.pairs(), self.prototypes()
        own = {"fitted_on": np.array(self.fitted_on), "last": np.array(self.last_embedding), "pairs": pairs}
        own |= {"owners": prototypes.owners, "revisions": np.array(list(self._revisions), np.int64).reshape(-1, 2)}
        nested = prefixed("space", self.space.arrays()) | prefixed("prototypes", vars(prototypes.summaries))
        return own | nested | {name: getattr(self, name) for name in _COLUMNS}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "VectorIndex":
        space, counts = Space.from_arrays(part("space", arrays)), Counts(*arrays["fitted_on"].tolist())
        columns: dict[str, Any] = {name: arrays[name] for name in _COLUMNS}
        index = cls(space, counts, int(arrays["last"]), **columns)
        index._revisions, index._pairs = set(map(tuple, arrays["revisions"].tolist())), arrays["pairs"]
        index._prototypes = Prototypes(arrays["owners"], Summaries(**part("prototypes", arrays)))
        return index


class _Holder:
    """A library's index, and the lock that gives it to one thread at a time."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.index: VectorIndex | None = None
        self.source = ""
        self.unsaved = False  # whether the cached copy is of no use, or far behind


@contextmanager
def vector_index(*, learning: bool = False) -> Iterator[VectorIndex]:
    """The index, up to date, for this thread alone. Never use it inside a transaction, which may be rolled back.

    With `learning`, which no page should wait for, eigenfaces also learn from the names that have come since.
    """
    held = active_library.get().state(_Holder)
    with held.lock:
        if held.source != (source := stored.source()) or held.index is None:
            held.index = None  # free it before its successor is read
            held.index, held.source = _from_cache(source), source
        if held.index is None or held.index.fitted_on.is_outgrown(
            names=learning and held.index.space.calibration.smoothed
        ):
            held.index = None
            held.index, held.unsaved = VectorIndex.build(), True
        held.index.catch_up()
        yield held.index


def _cache_file() -> Path:
    """It holds .npy arrays one after another, their names first. An .npz file takes several times as long to read."""
    return active_library.get().cache / "index.arrays"


def _from_cache(source: str) -> VectorIndex | None:
    with suppress(OSError, EOFError, KeyError, ValueError), _cache_file().open("rb") as file:
        arrays = {name: np.load(file) for name in np.load(file).tolist()}
        if str(arrays["source"]) == source + stored.fingerprint(int(arrays["last"])):
            return VectorIndex.from_arrays(arrays)
    return None


def _write_cache(index: VectorIndex, source: str) -> None:
    arrays = index.arrays() | {"source": np.array(source + stored.fingerprint(index.last_embedding))}
    with suppress(OSError):  # a full disk costs only time
        _cache_file().parent.mkdir(exist_ok=True)
        with replacing(_cache_file()) as scratch, scratch.open("wb") as file:
            for array in (np.array(list(arrays)), *arrays.values()):
                np.save(file, array, allow_pickle=False)
    if stored.source() != source:  # someone was forgotten meanwhile
        _cache_file().unlink(missing_ok=True)


def note_many_changes() -> None:
    active_library.get().state(_Holder).unsaved = True


def save_if_behind() -> None:
    """Write a large library's cached copy if it is missing or far behind. Scans do this, so that no page has to."""
    held = active_library.get().state(_Holder)
    if (held.unsaved or not _cache_file().exists()) and stored.face_count() >= CACHED_FROM:
        with vector_index() as index:
            _write_cache(index, held.source)
            held.unsaved = False


def preload() -> None:
    """Read a large library's cached copy now, so that the first page that needs it does not wait."""
    if _cache_file().exists():
        with vector_index():
            pass


def unload() -> None:
    """Drop the index from memory and from the cache, as it holds embeddings that the library has deleted for good."""
    held = active_library.get().state(_Holder)
    with held.lock:
        held.index = None
        _cache_file().unlink(missing_ok=True)
