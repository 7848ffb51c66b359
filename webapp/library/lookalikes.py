"""Undecided boxes that look like rejected ones: the same poster, statue or pattern in other photos."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from facecore.arrays import Floats
from facecore.embedders.face_space import unit
from facecore.gradients import patch_histograms
from webapp.errors import UserError
from webapp.library import claims, previews
from webapp.library.faces import vectors_of
from webapp.library.review_queue import PAGE_SIZE, with_photos
from webapp.library.store import Library
from webapp.models import Embedding, Face, db, listed

# An embedding cannot tell a poster from the person on it, so only the crops decide what is the same picture.
SAME_PICTURE = 0.82  # correlation of gradient histograms; 99% of pairs of two portraits of one person stay below
SAME_SUBJECT = 0.6  # cosine of embeddings, well above that of strangers with either embedder
PATCH = 32
NEIGHBOURS = 80  # crops compared without a hint from an embedding; each may cost decoding a photo
ROWS_AT_ONCE = 5000


@dataclass(frozen=True)
class LookAlikes:
    same: list[Face]  # the same picture or pattern
    similar: list[Face]  # the same subject: a statue from another side, but also a real person


def find(library: Library, rejected_ids: list[int]) -> LookAlikes:
    """At most a page of them, the most alike first."""
    rejected = [face for face in with_photos(rejected_ids[:PAGE_SIZE]) if face.verdict == "rejected"]
    resembling = _by_embedding(rejected)
    candidates = with_photos(list(dict.fromkeys(resembling + _near(rejected))))
    likeness = (_patterns(library, candidates) @ _patterns(library, rejected).T).max(axis=1, initial=0)
    same = [candidates[index] for index in np.argsort(-likeness) if likeness[index] >= SAME_PICTURE][:PAGE_SIZE]
    similar = [face for face in candidates[: len(resembling)] if face not in same]
    return LookAlikes(same, similar[: PAGE_SIZE - len(same)])


def _open() -> Any:
    return (Face.shown == 1) & claims.free(Face.photo)


def _by_embedding(rejected: list[Face]) -> list[int]:
    described, wanted = vectors_of([face.id for face in rejected])
    if not described:
        return []
    proposed = (
        Embedding.select(Embedding.face, Embedding.vector).join(Face).where(Face.live == 1, Face.verdict.is_null())
    )
    cursor = db.execute(proposed.where(_open()))
    found: list[tuple[float, int]] = []
    while rows := cursor.fetchmany(ROWS_AT_ONCE):
        vectors = np.frombuffer(b"".join(row[1] for row in rows), "<f4").reshape(len(rows), -1)
        cosines = (vectors @ wanted.T).max(axis=1)
        found += [(cosines[index], rows[index][0]) for index in np.flatnonzero(cosines >= SAME_SUBJECT)]
    return [face_id for _, face_id in sorted(found, reverse=True)[:PAGE_SIZE]]


def _near(rejected: list[Face]) -> list[int]:
    """Undecided boxes from the files read just before and after, which show the same places.

    Doubtful boxes have no embedding, so this is how they are found, and how they find others.
    """
    found: list[int] = []
    for face in rejected:
        each_way = max(1, NEIGHBOURS // (2 * len(rejected)))
        unseen_by_embedding = Face.described == 0 if face.described else True
        undecided = Face.select(Face.id).where(Face.verdict.is_null(), _open(), unseen_by_embedding)
        before = undecided.where(Face.photo <= face.photo_id).order_by(Face.photo.desc())
        after = undecided.where(Face.photo > face.photo_id).order_by(Face.photo)
        found += [row[0] for query in (before, after) for row in db.execute(query.limit(each_way))]
    return found


def _patterns(library: Library, faces: list[Face]) -> Floats:
    """A unit vector for each face's crop, or zeros for a crop that is flat or cannot be had."""
    patches = np.zeros((len(faces) + 1, PATCH, PATCH), np.float32)  # one spare, as a batch cannot be empty
    for index, face in enumerate(faces):
        try:
            crop = Image.open(BytesIO(previews.crop(library, face)))
        except UserError:
            continue
        patches[index] = crop.convert("L").resize((PATCH, PATCH), Image.Resampling.BILINEAR)
    histograms = patch_histograms(patches)[:-1]
    return unit(histograms - histograms.mean(axis=1, keepdims=True))


def still_undecided(face_ids: list[int]) -> list[Face]:
    """Those of an earlier offer that nobody has judged since."""
    undecided = {face.id for face in Face.select(Face.id).where(Face.id.in_(listed(face_ids)), Face.verdict.is_null())}
    return with_photos([face_id for face_id in dict.fromkeys(face_ids) if face_id in undecided][:PAGE_SIZE])
