"""Review: which boxes it shows, the verdicts on them, and the further boxes that look like rejected ones."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import product
from typing import Any

import numpy as np
from peewee import SQL, ModelSelect, Tuple, fn
from PIL import Image

from facecore.arrays import Floats, unit
from facecore.patches import patch_histograms
from webapp.database import listed
from webapp.errors import UserError
from webapp.library.annotating import claims
from webapp.library.catalog import previews, visible
from webapp.library.catalog.faces import reject_within, vectors_of
from webapp.library.core.history import decision
from webapp.library.core.store import Library
from webapp.library.datasets import attributes, proposals
from webapp.library.identities.index import vector_index
from webapp.library.sources.subtrees import subtree
from webapp.models import Directory, Face, File, Folder, Photo
from webapp.words import counted

PAGE_SIZE = 60
DOUBTFUL_SHARE = 20  # of a page, while there are proposals to fill the rest
MOST_FOLDERS = 300
MOST_COUNTED = 1000
WAITING = ("flagged", "doubtful", "proposed")
DECIDED = ("confirmed", "left_out", "rejected")
CONFIRMED = "confirmed"
CONFIRMING = {"verdict": CONFIRMED, "flagged": False}  # the columns to write

# An embedding cannot tell a poster from the person on it, so only the crops decide what is the same picture.
SAME_PICTURE = 0.82  # correlation of gradient histograms; 99% of pairs of two portraits of one person stay below
SAME_SUBJECT = 0.6  # cosine of embeddings, well above that of strangers with either embedder
PATCH = 32
NEAR_PHOTOS = 200
NEIGHBOURS = 60  # doubtful boxes, and as many proposed, among those photos; each may cost decoding one
SHORTLIST = 1000


@dataclass(frozen=True)
class Filters:
    folder: int | None = None  # a directory's id; its subfolders count too
    detector: str | None = None
    min_score: float | None = None
    max_score: float | None = None
    min_size: float | None = None  # the box's height in pixels
    max_size: float | None = None
    set: str | None = None  # the name of a proposal set, to whose scores the least and most then apply
    against: str | None = None  # another set's name, or CONFIRMED: only the faces on which the two disagree
    attribute: str | None = None  # "name=value"
    tiny: int | None = None  # 1: only the tiny faces of large photos, which otherwise do not wait for review

    @property
    def most_counted(self) -> int | None:
        """Each face must be looked up for these filters, so counting them all would take too long."""
        return MOST_COUNTED if self.set or self.attribute else None

    @cached_property
    def conditions(self) -> list[Any]:
        found, score = [Face.shown == 1], Face.score
        if self.set:
            own = proposals.named(self.set)
            other = proposals.named(self.against) if self.against and self.against != CONFIRMED else None
            score = proposals.score_of_face(own)
            found.append(proposals.disagreement(own, other) if self.against else score.is_null(False))
        if self.attribute:
            found.append(attributes.condition(self.attribute))
        if self.folder is not None:
            found.append(_beneath(self.folder))
        if self.tiny:
            found.append(Face.tiny + 0 == 1)
        if self.detector:
            found.append(Face.source == self.detector)
        ranges = (score, self.min_score, self.max_score), (Face.height, self.min_size, self.max_size)
        found += [column >= least for column, least, _ in ranges if least is not None]
        return found + [column <= most for column, _, most in ranges if most is not None]


def _beneath(directory_id: int) -> Any:
    top = Directory.get_or_none(Directory.id == directory_id)
    inside = list(Directory.select(Directory.id).where(subtree(top)).scalars()) if top else []
    if len(inside) == Directory.select().count():
        return True  # which spares a look at every file
    return Face.photo.in_(File.select(File.photo).where(File.directory.in_(listed(inside))))


def folder_choices() -> list[tuple[str, int]]:
    """The path and id of each folder to filter by. Of a very large tree, those nearest the top."""
    query = Directory.select(Folder.path, Directory.path, Directory.id).join(Folder).where(Directory.excluded == 0)
    nearest: Any = query.order_by(fn.length(Directory.path)).limit(MOST_FOLDERS).tuples()
    return sorted((f"{top}/{below}", directory_id) for top, below, directory_id in nearest)


def counts(filters: Filters) -> dict[str, int]:
    """How many boxes are in each of the waiting and decided states."""
    return {state: _in_state(state, filters).limit(filters.most_counted).count() for state in WAITING + DECIDED}


def _in_state(state: str, filters: Filters) -> ModelSelect[Face]:
    unlike_a_status = {
        "flagged": Face.flagged == 1,
        "doubtful": (Face.status == "doubtful") & (Face.left_out == 0),
        "left_out": (Face.status == "doubtful") & (Face.left_out == 1),
    }
    query = Face.select(Face.id).where(unlike_a_status.get(state, Face.status == state), *filters.conditions)
    asks_for_small = filters.tiny or filters.max_size is not None or filters.set
    return query.where(Face.tiny + 0 == 0) if state in ("doubtful", "proposed") and not asks_for_small else query


def tiny_left_out() -> int:
    """How many tiny faces would wait for review; exact below 1,000."""
    waiting = Face.status.concat("").in_(["doubtful", "proposed"]) & (Face.left_out == 0) & (Face.shown + 0 == 1)
    return int(Face.select(Face.id).where(Face.tiny == SQL("1"), waiting).limit(MOST_COUNTED).count())


def next_page(states: Collection[str], filters: Filters, skip: Collection[int] = ()) -> list[Face]:
    """The least certain of the waiting boxes, from photos that are this annotator's from now on.

    Certainty is lowest at the detector's threshold, so a page works outwards from there: down through the
    doubtful boxes and up through the proposed ones.
    """

    def waiting(state: str, *order: Any, where: Any = True) -> list[int]:
        query = _in_state(state, filters).where(where, Face.id.not_in(listed(skip)), claims.free(Face.photo))
        return list(query.order_by(*order).limit(PAGE_SIZE).scalars()) if state in states else []

    # A doubtful box has no crop in the cache, so it cannot be seen while its photo is offline.
    online = fn.EXISTS(Photo.select(Photo.id).where(Photo.id == Face.photo, Photo.availability == "online"))
    while True:
        flagged = waiting("flagged")
        doubtful, proposed = waiting("doubtful", Face.score.desc(), where=online), waiting("proposed", Face.score)
        room = max(DOUBTFUL_SHARE, PAGE_SIZE - len(flagged) - len(proposed))
        faces = visible.faces_by_id((flagged + doubtful[:room] + proposed)[:PAGE_SIZE])
        if claims.claim(face.photo_id for face in faces):
            return faces


def decided_page(state: str, filters: Filters, after: Face | None = None) -> list[Face]:
    """Boxes that have been through review, the likeliest mistakes first, and those without a score last."""
    query, lowest_first = _in_state(state, filters), state == "confirmed"
    found: list[int] = []
    if after is None or after.score is not None:
        scored, place = query.where(Face.score.is_null(False)), Tuple(Face.score, Face.id)
        if after:
            scored = scored.where(place > (after.score, after.id) if lowest_first else place < (after.score, after.id))
        order = (Face.score, Face.id) if lowest_first else (Face.score.desc(), Face.id.desc())
        found += scored.order_by(*order).limit(PAGE_SIZE).scalars()
    start = after.id if after and after.score is None else 0
    unscored = query.where(Face.score.is_null(), Face.id > start).order_by(Face.id)
    return visible.faces_by_id([*found, *unscored.limit(PAGE_SIZE - len(found)).scalars()])


def judge(faces: Collection[int], not_faces: Collection[int], left_out: Collection[int] = ()) -> None:
    """Confirm some boxes, reject others and leave doubtful ones out, as one decision.

    Many doubtful boxes are real faces, too dim or small to want. Leaving one out only stops review from asking
    again: unlike a rejection, it teaches no detector, and a better one may still propose the face.
    """
    if not set(faces).isdisjoint(not_faces):
        raise UserError("A box cannot be both confirmed and rejected.")
    with decision("") as made:
        faces, not_faces, left_out = map(visible.face_ids, (faces, not_faces, left_out))
        restored = Face.select().where(Face.id.in_(listed(faces)), Face.verdict == "rejected").count()
        confirmed = made.update(Face, Face.id.in_(listed(faces)), **CONFIRMING)
        rejected = reject_within(made, not_faces)
        passed = made.update(Face, Face.id.in_(listed(left_out)) & (Face.live + 0 == 0), left_out=True, flagged=False)
        parts = [
            f"{'restored' if restored == confirmed else 'confirmed'} {counted(confirmed, 'face')}" if confirmed else "",
            f"rejected {counted(rejected, 'box', 'boxes')}" if rejected else "",
            f"left out {counted(passed, 'doubtful box', 'doubtful boxes')}" if passed else "",
        ]
        made.label = ", ".join(filter(None, parts)).capitalize()


def confirm(face_ids: Collection[int]) -> None:
    """Also rescues doubtful boxes and restores rejected ones."""
    judge(face_ids, ())


def reject(face_ids: Collection[int]) -> None:
    judge((), face_ids)


@dataclass(frozen=True)
class LookAlikes:
    same: list[Face]  # the same picture or pattern
    similar: list[Face]  # the same subject: a statue from another side, but also a real person


def lookalikes(library: Library, rejected_ids: list[int]) -> LookAlikes:
    """Undecided boxes that show the same poster, statue or pattern: at most a page, the most alike first."""
    rejected = visible.faces_by_id(rejected_ids[:PAGE_SIZE], Face.verdict == "rejected")
    resembling = _by_embedding(rejected)
    candidates = visible.faces_by_id(resembling + _near(rejected))
    likeness = (_patterns(library, candidates) @ _patterns(library, rejected).T).max(axis=1, initial=0)
    same = [candidates[index] for index in np.argsort(-likeness) if likeness[index] >= SAME_PICTURE][:PAGE_SIZE]
    similar = [face for face in candidates[: len(resembling)] if face not in same]
    return LookAlikes(same, similar[: PAGE_SIZE - len(same)])


def _undecided() -> Any:
    return Face.verdict.is_null() & (Face.shown == 1) & claims.free(Face.photo)


def _by_embedding(rejected: list[Face]) -> list[int]:
    described, wanted = vectors_of([face.id for face in rejected])
    if not described:
        return []
    with vector_index() as known:
        rows = known.rows_of(described)
        closeness = (known.embeddings @ known.embeddings[rows[rows >= 0]].T).max(axis=1, initial=-1)
        count = min(SHORTLIST, len(closeness))
        shortlist = known.face_ids[np.argpartition(closeness, -count)[-count:]]
    # The index's space is fitted to the library, so the bar is set on the embeddings as they are stored.
    ids, vectors = vectors_of(visible.face_ids(shortlist.tolist(), _undecided()))
    cosines = (vectors @ wanted.T).max(axis=1) if ids else np.empty(0)
    return [ids[index] for index in np.argsort(-cosines)[:PAGE_SIZE] if cosines[index] >= SAME_SUBJECT]


def _near(rejected: list[Face]) -> list[int]:
    """Undecided boxes from the files read just before and after, which show the same places.

    This finds what embeddings miss: doubtful boxes have none, and those of a mere pattern are erratic.
    """
    photo_ids = sorted({face.photo_id for face in rejected})
    found: list[int] = []
    for photo_id, live in product(photo_ids, (0, 1)):
        near = Face.photo.between(photo_id - NEAR_PHOTOS, photo_id + NEAR_PHOTOS)
        query = Face.select(Face.id).where(near, Face.live == live, _undecided())
        found += query.order_by(fn.ABS(Face.photo - photo_id)).limit(max(1, NEIGHBOURS // len(photo_ids))).scalars()
    return found


def _patterns(library: Library, faces: list[Face]) -> Floats:
    """A unit vector for each face's crop, or zeros for a crop that is flat or cannot be had."""
    patches = np.zeros((len(faces) + 1, PATCH, PATCH), np.float32)  # one spare, as a batch cannot be empty
    for index, face in enumerate(faces):
        try:
            crop = Image.open(BytesIO(previews.crop(library, face)))
        except UserError:
            continue
        patches[index] = np.asarray(crop.convert("L").resize((PATCH, PATCH), Image.Resampling.BILINEAR))
    histograms = patch_histograms(patches)[:-1]
    return unit(histograms - histograms.mean(axis=1, keepdims=True))
