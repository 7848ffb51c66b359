"""Which photos and faces an export holds, and the tally of writing them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from peewee import JOIN, ModelSelect, fn

from facecore.schemes import THREE, Scheme
from webapp.database import db, listed
from webapp.errors import UserError
from webapp.formats.labels import FaceLabel, Landmarks, PhotoLabels, Vocabulary, as_box
from webapp.library import search
from webapp.library.catalog import visible
from webapp.library.datasets import attributes, proposals, schemes
from webapp.library.exchange import frames
from webapp.library.exchange.export_options import ExportOptions
from webapp.library.exchange.photo_names import export_names, image_id
from webapp.models import Face, NotPerson, Person, Photo, ProposalSet
from webapp.words import counted

PAGE = 500  # photos read from the database at a time

Files = Iterator[tuple[str, Any]]  # each file's path in the export, and its bytes or the `Path` to copy them from
Labelled = Iterator[tuple[int, PhotoLabels]]  # with each photo's id
Orientations = Callable[[Collection[int]], dict[int, int]]


class _Row(NamedTuple):
    """The columns of a face that an export needs; far lighter than a model."""

    id: int
    photo: int
    x: float
    y: float
    width: float
    height: float
    points: str | None
    clicked: bool
    landmarks: str | None
    landmark_guesses: str | None
    attributes: str | None
    source: str
    score: float | None
    status: str
    flagged: bool
    person: int | None
    guess: int | None
    name: str | None  # of the person, or else of the guess


@dataclass
class Export:
    query: str = ""
    options: ExportOptions = field(default_factory=ExportOptions)
    photos: int = 0
    videos_written: int = 0  # of the photos
    faces: int = 0
    problems: list[tuple[str, str]] = field(default_factory=list)  # a photo's name, and why it was left out
    notes: list[str] = field(default_factory=list)  # whatever else the user should know, in sentences
    proposed: int = 0  # of the faces
    selected: Any = None  # a condition on Photo, where the user has picked among the search's results
    with_copies: bool = False  # stacked copies come too, each as a photo of its own
    with_rejections: bool = False  # the format has a place for them

    @cached_property
    def search(self) -> search.Search:
        found = search.understand(self.query)
        if self.options.only_searched and not found.people:
            raise UserError("To export only the faces of the people searched for, give a search that names someone.")
        return found

    @property
    def where(self) -> Any:
        return self.search.where if self.selected is None else self.selected

    @cached_property
    def names(self) -> dict[int, str]:
        return export_names()

    @cached_property
    def scheme(self) -> Scheme:
        return schemes.named(self.options.scheme) if self.options.scheme else schemes.current()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        names = tuple(attribute.name for attribute in attributes.listing())
        return Vocabulary(self.scheme.point_names, names, {one.name: one.threshold for one in self._proposal_sets})

    @cached_property
    def _proposal_sets(self) -> list[ProposalSet]:
        return proposals.listing() if self.options.everything else []

    @cached_property
    def _schemes(self) -> dict[str, Scheme]:
        return schemes.by_name()

    def _matching(self) -> ModelSelect[Photo]:
        photos = visible.photos() if self.options.everything else Photo.select().where(Photo.shown == 1)
        found = photos.select(Photo.id).where(self.where)
        if self.with_copies:
            copies = visible.photos().select(Photo.id).where(Photo.copy_of.in_(found), Photo.hidden == 0)
            found = Photo.select(Photo.id).where(Photo.id.in_(found + copies))
        return found.where(Photo.complete == 1 if self.options.complete else True)

    def chosen(self) -> ModelSelect[Photo]:
        return self._matching().where(Photo.duration.is_null())

    def videos(self) -> int:
        """How many the search finds. A box in one frame of a video is no label for its file."""
        return int(self._matching().where(Photo.duration.is_null(False)).count())

    def ids(self) -> list[int]:
        """The chosen photos, by name."""
        names = self.names
        found = [row[0] for row in db.execute(self.chosen())]
        return sorted(found, key=lambda photo_id: names.setdefault(photo_id, f"missing-{photo_id}.jpg"))

    def upright(self, photo_ids: list[int] | None = None, *, doubtful: bool = False) -> Labelled:
        """Labels in the library's own frame, not yet counted. No cursor is left open between photos."""
        photo_ids = self.ids() if photo_ids is None else photo_ids
        for start in range(0, len(photo_ids), PAGE):
            yield from self._page(photo_ids[start : start + PAGE], doubtful)

    def labels(self, photo_ids: list[int] | None = None, frame: Orientations = frames.from_file) -> Labelled:
        """Labels that fit the original files, counted as they are taken."""
        photo_ids = self.ids() if photo_ids is None else photo_ids
        for start in range(0, len(photo_ids), PAGE):
            orientations = frame(page := photo_ids[start : start + PAGE])
            for photo_id, photo in self.upright(page):
                self.count(photo)
                yield photo_id, frames.turned_back(photo, orientations.get(photo_id, 1))

    def count(self, photo: PhotoLabels) -> None:
        self.photos += 1
        for face in photo.faces:
            self.faces += not (face.rejected or face.doubtful)
            self.proposed += face.status == "proposed"

    def note_left_out(self) -> None:
        if not self.with_copies and (copies := Photo.select().where(Photo.copy_of.in_(self.chosen())).count()):
            self.notes.append(f"Left out as copies of other photos in this export: {counted(copies, 'photo')}.")
        if videos := self.videos():
            were = "was" if videos == 1 else "were"
            self.notes.append(f"{counted(videos, 'video')} {were} left out: this export holds photos only.")

    def note_other_schemes(self) -> None:
        lacking = Face.select().where(~schemes.is_placed(self.scheme), Face.photo.in_(self.chosen()))
        for scheme in self._schemes.values():
            if scheme not in (self.scheme, THREE) and (faces := lacking.where(schemes.is_placed(scheme)).count()):
                self.notes.append(
                    f"Left out: the landmarks of {counted(faces, 'face')} in the scheme {scheme.name}. "
                    "Choose that scheme to export them."
                )

    def _page(self, photo_ids: list[int], doubtful: bool) -> Labelled:
        columns = Photo.id, Photo.digest, Photo.width, Photo.height, Photo.complete
        query = Photo.select(*columns, Photo.turn, Photo.turn_source, Photo.hidden)
        photos = {row[0]: row[1:] for row in db.execute(query.where(Photo.id.in_(listed(photo_ids))))}
        rows, refusals = self._rows(photo_ids), self._refusals(photo_ids)
        sets = {one.name: proposals.on_photos(one, photo_ids) for one in self._proposal_sets}
        for photo_id in filter(photos.__contains__, photo_ids):
            digest, width, height, complete, turn, turned_by, hidden = photos[photo_id]
            taken = [row for row in rows[photo_id] if self._takes(row, doubtful)]
            # A photo whose labels lack one of its faces must not say that every face is marked.
            live = (row for row in rows[photo_id] if row.status in ("confirmed", "proposed"))
            complete = bool(complete) and all(not row.flagged and self._takes(row, doubtful) for row in live)
            faces = [self._label(row, refusals.get(row.id, ())) for row in taken]
            photo = PhotoLabels(self.names[photo_id], (width, height), faces, complete=complete, id=image_id(digest))
            if self.options.everything:
                own = {name: _predictions(*found[photo_id]) for name, found in sets.items() if photo_id in found}
                photo = replace(
                    photo, turn=turn, turn_is_guess=turned_by == "faces", hidden=bool(hidden), proposal_sets=own
                )
            yield photo_id, photo

    def _rows(self, photo_ids: list[int]) -> dict[int, list[_Row]]:
        columns = [getattr(Face, name) for name in _Row._fields[:-1]]
        theirs = Person.id == fn.COALESCE(Face.person, Face.guess)
        query = Face.select(*columns, Person.name).join(Person, JOIN.LEFT_OUTER, on=theirs)
        rows = defaultdict(list)
        for row in map(_Row._make, db.execute(query.where(Face.photo.in_(listed(photo_ids))).order_by(Face.id))):
            rows[row.photo].append(row)
        return rows

    def _refusals(self, photo_ids: list[int]) -> dict[int, tuple[str, ...]]:
        found: dict[int, tuple[str, ...]] = defaultdict(tuple)
        if self.options.everything:
            query = NotPerson.select(NotPerson.face, Person.name).join(Person).switch().join(Face).order_by(Person.name)
            for face_id, name in db.execute(query.where(Face.photo.in_(listed(photo_ids)), Person.name.is_null(False))):
                found[face_id] += (name,)
        return found

    def _takes(self, row: _Row, doubtful: bool) -> bool:
        status, options = _status(row), self.options
        if status == "rejected":
            return self.with_rejections and not options.only_searched
        if status == "doubtful":
            return doubtful or options.everything
        whose = row.person or (None if options.confirmed else row.guess)
        return (status == "confirmed" or not options.confirmed) and (
            not options.only_searched or whose in self.search.people
        )

    def _label(self, row: _Row, not_people: tuple[str, ...]) -> FaceLabel:
        status, options = _status(row), self.options
        confirmed, name, cluster = status == "confirmed", row.name, row.person or row.guess
        if status in ("rejected", "doubtful") or (options.confirmed and name and not row.person):
            name = cluster = None
        points = json.loads(row.points) if row.points and (row.clicked or not options.placed_points) else None
        placed = self._landmarks(row.landmarks)
        guessed = {} if options.placed_points else self._landmarks(row.landmark_guesses)
        own = placed.pop(self.scheme.name, None)
        landmarks = own or (None if self.scheme == THREE else guessed.get(self.scheme.name))
        return FaceLabel(
            (row.x, row.y, row.width, row.height),
            name,
            points,
            1.0 if row.score is None else row.score,
            confirmed,
            cluster,
            name_is_guess=bool(name and confirmed and not row.person),
            rejected=status == "rejected",
            doubtful=status == "doubtful",
            source=row.source if options.everything else None,
            landmarks=landmarks,
            points_are_guess=bool(confirmed and points and not row.clicked),
            landmarks_are_guess=bool(confirmed and landmarks and not own),
            other_landmarks=tuple(placed.values()) if options.everything else (),
            group_is_decided=bool(row.person and not name),
            attributes=json.loads(row.attributes) if row.attributes else {},
            not_people=not_people,
        )

    def _landmarks(self, stored: str | None) -> dict[str, Landmarks]:
        return {
            name: Landmarks(self._schemes[name].point_names, tuple(map(tuple, points)))
            for name, points in (json.loads(stored) if stored else {}).items()
            if name in self._schemes
        }


def _status(row: _Row) -> str:
    """A flagged face was confirmed on a picture that has since changed, so it is only a proposal."""
    return "proposed" if row.flagged and row.status == "confirmed" else row.status


def _predictions(boxes: Any, scores: Any) -> list[FaceLabel]:
    pairs = zip(boxes.tolist(), scores.tolist(), strict=True)
    return [FaceLabel(as_box(box), score=score, confirmed=False, predicted=True) for box, score in pairs]
