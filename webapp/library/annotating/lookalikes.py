"""Undecided boxes that look like rejected ones: the same poster, statue or pattern in other photos."""

from dataclasses import dataclass
from io import BytesIO
from itertools import product
from typing import Any

import numpy as np
from peewee import fn
from PIL import Image

from facecore.arrays import Floats, unit
from facecore.patches import patch_histograms
from webapp.database import db, listed
from webapp.errors import UserError
from webapp.library.annotating import claims
from webapp.library.annotating.review_queue import PAGE_SIZE
from webapp.library.catalog import previews, visible
from webapp.library.catalog.faces import vectors_of
from webapp.library.core.store import Library
from webapp.library.identities.index import vector_index
from webapp.models import Face

# An embedding cannot tell a poster from the person on it, so only the crops decide what is the same picture.
SAME_PICTURE = 0.82  # correlation of gradient histograms; 99% of pairs of two portraits of one person stay below
SAME_SUBJECT = 0.6  # cosine of embeddings, well above that of strangers with either embedder
PATCH = 32
NEAR_PHOTOS = 200
NEIGHBOURS = 60  # doubtful boxes, and as many proposed, among those photos; each may cost decoding one
SHORTLIST = 1000


@dataclass(frozen=True)
class LookAlikes:
    same: list[Face]  # the same picture or pattern
    similar: list[Face]  # the same subject: a statue from another side, but also a real person


def find(library: Library, rejected_ids: list[int]) -> LookAlikes:
    """At most a page of them, the most alike first."""
    rejected = [face for face in visible.faces_by_id(rejected_ids[:PAGE_SIZE]) if face.verdict == "rejected"]
    resembling = _by_embedding(rejected)
    candidates = visible.faces_by_id(list(dict.fromkeys(resembling + _near(rejected))))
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
    undecided = Face.select(Face.id).where(Face.id.in_(listed(shortlist)), _undecided())
    # The index's space is fitted to the library, so the bar is set on the embeddings as they are stored.
    ids, vectors = vectors_of([row[0] for row in db.execute(undecided)])
    cosines = (vectors @ wanted.T).max(axis=1) if ids else np.empty(0)
    return [ids[index] for index in np.argsort(-cosines)[:PAGE_SIZE] if cosines[index] >= SAME_SUBJECT]


def _near(rejected: list[Face]) -> list[int]:
    """Undecided boxes from the files read just before and after, which show the same places.

    This finds what embeddings miss: doubtful boxes have none, and those of a mere pattern are erratic.
    """
    photo_ids, found = sorted({face.photo_id for face in rejected}), []
    for photo_id, live in product(photo_ids, (0, 1)):
        near = Face.photo.between(photo_id - NEAR_PHOTOS, photo_id + NEAR_PHOTOS)
        query = (
            Face.select(Face.id).where(near, Face.live == live, _undecided()).order_by(fn.ABS(Face.photo - photo_id))
        )
        found += [row[0] for row in db.execute(query.limit(max(1, NEIGHBOURS // len(photo_ids))))]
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


def still_undecided(face_ids: list[int]) -> list[Face]:
    """Those of an earlier offer that nobody has judged since."""
    undecided = {face.id for face in Face.select(Face.id).where(Face.id.in_(listed(face_ids)), Face.verdict.is_null())}
    return visible.faces_by_id([face_id for face_id in dict.fromkeys(face_ids) if face_id in undecided][:PAGE_SIZE])
